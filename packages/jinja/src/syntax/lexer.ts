// Splits a template into text and tags, and applies Jinja's whitespace control.
import type { Syntax } from "./options.ts";
import { type EndDelimiter, matchAt, TemplateSyntaxError, Tokens } from "./tokens.ts";

export type Chunk =
  { kind: "text"; text: string; line: number } | { kind: "print" | "statement"; tokens: Tokens };

interface Patterns {
  opener: RegExp;
  closers: Record<"print" | "block" | "lineStatement", EndDelimiter>;
  commentEnd: RegExp;
  rawEnd: RegExp;
}

function buildPatterns(syntax: Syntax): Patterns {
  const [blockStart, blockEnd] = [
    RegExp.escape(syntax.blockStartString),
    RegExp.escape(syntax.blockEndString),
  ];
  const printEnd = RegExp.escape(syntax.variableEndString);
  const buildEndPattern = (end: string): string =>
    `(?:\\+${end}|-${end}\\s*|${end}${syntax.trimBlocks ? "\\n?" : ""})`;
  const starts: [name: string, start: string, before?: string][] = [
    ["comment", syntax.commentStartString],
    ["block", syntax.blockStartString],
    ["print", syntax.variableStartString],
    ["lineStatement", syntax.lineStatementPrefix, "^[ \\t\\v]*"],
    ["lineComment", syntax.lineCommentPrefix, "(?:^|(?<=\\S))[^\\S\\n]*"],
  ];
  const openers = starts
    .filter(([, start]) => start)
    .sort((a, b) => b[1].length - a[1].length)
    .map(([name, start, before = ""]) => `${before}${RegExp.escape(start)}(?<${name}>[-+]?)`);
  const raw = `${blockStart}(?<raw>[-+]?)\\s*raw\\s*(?:-${blockEnd}\\s*|${blockEnd})`;
  return {
    opener: new RegExp([raw, ...openers].join("|"), "gm"),
    closers: {
      print: { text: syntax.variableEndString, pattern: new RegExp(`-${printEnd}\\s*|${printEnd}`, "y") },
      block: { text: syntax.blockEndString, pattern: new RegExp(buildEndPattern(blockEnd), "y") },
      lineStatement: { text: "line end", pattern: /\s*(?:\n|$)/y },
    },
    commentEnd: new RegExp(buildEndPattern(RegExp.escape(syntax.commentEndString)), "g"),
    rawEnd: new RegExp(`${blockStart}([-+]?)\\s*endraw\\s*${buildEndPattern(blockEnd)}`, "g"),
  };
}

export function tokenizeTemplate(rawSource: string, syntax: Syntax, firstLine: number): Chunk[] {
  const unix = rawSource.replace(/\r\n?/g, "\n");
  const source = syntax.keepTrailingNewline || !unix.endsWith("\n") ? unix : unix.slice(0, -1);
  const { opener, closers, commentEnd, rawEnd } = buildPatterns(syntax);
  const chunks: Chunk[] = [];
  let [offset, line] = [0, firstLine];

  function moveTo(index: number): void {
    for (; offset < index; offset++) if (source[offset] === "\n") line++;
  }

  /** Emits the text up to `end`. `sign` is the whitespace control character of the tag that follows. */
  function takeText(end: number, sign: string): void {
    let text = source.slice(offset, end);
    if (sign === "-") text = text.trimEnd();
    else if (sign === "" && syntax.lstripBlocks) {
      const lineStart = text.lastIndexOf("\n") + 1;
      const startsLine = lineStart > 0 || offset === 0 || source[offset - 1] === "\n";
      if (startsLine && text.slice(lineStart).trim() === "") text = text.slice(0, lineStart);
    }
    if (text) chunks.push({ kind: "text", text: text.replaceAll("\n", syntax.newlineSequence), line });
    moveTo(end);
  }

  function find(pattern: RegExp, from: number, message: string): RegExpExecArray {
    const match = matchAt(pattern, source, from);
    if (!match) throw new TemplateSyntaxError(message, line);
    return match;
  }

  for (let tag = matchAt(opener, source, 0); tag; tag = matchAt(opener, source, offset)) {
    const [kind, sign] = Object.entries(tag.groups ?? {}).find(([, found]) => found !== undefined) ?? [
      "",
      "",
    ];
    const inside = tag.index + tag[0].length;
    takeText(tag.index, kind === "print" ? sign || "+" : sign);
    if (kind === "raw") {
      const end = find(rawEnd, inside, "{% raw %} has no {% endraw %}");
      moveTo(inside);
      takeText(end.index, end[1] ?? "");
      moveTo(end.index + end[0].length);
    } else if (kind === "comment" || kind === "lineComment") {
      const message = `"${syntax.commentStartString}" opens a comment, and its "${syntax.commentEndString}" is missing`;
      const end = find(kind === "comment" ? commentEnd : /$/gm, inside, message);
      moveTo(end.index + end[0].length);
    } else {
      const tokens = new Tokens(source, inside, line, closers[kind as keyof typeof closers]);
      chunks.push({ kind: kind === "print" ? "print" : "statement", tokens });
      moveTo(tokens.endOffset);
    }
  }
  takeText(source.length, "+");
  return chunks;
}
