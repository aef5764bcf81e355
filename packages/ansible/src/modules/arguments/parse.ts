// Arguments are split before any template is rendered, so a variable's value cannot inject an argument.
import { HostwaveError } from "#core/errors";
import { stripQuotes } from "#core/text/shell";
import { isDict } from "#jinja/values/conversion";
import { decodeEscapes } from "#jinja/values/escapes";

export type Arguments = Record<string, unknown>;

/** A word, and the white space before it. */
interface Word {
  space: string;
  word: string;
}

/** The options that are recognized among the words of a free-form command. */
const COMMAND_OPTIONS = new Set([
  "chdir",
  "creates",
  "removes",
  "executable",
  "stdin",
  "stdin_add_newline",
  "strip_empty_ends",
  "warn",
]);

// Inside a tag, a quoted string may hold braces, as in `{{ '}}' }}`.
const TAG_BODY = String.raw`(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^'"])*?`;
const TAG_SOURCE = String.raw`\{%[-+]?\s*raw\b.*?endraw\s*[-+]?%\}|\{\{${TAG_BODY}\}\}|\{%${TAG_BODY}%\}|\{\{.*?\}\}`;
const TAG_PATTERN = new RegExp(TAG_SOURCE, "gs");
const TOKEN_PATTERN = new RegExp(String.raw`${TAG_SOURCE}|\\["']|["']|\s+|[^\s"'{\\]+|.`, "gs");

export function throwBadArguments(message: string): never {
  throw new HostwaveError("bad_arguments", message);
}

/** Parses `key=value` words or a JSON object. With `freeForm`, the words that are not options become `cmd`. */
export function parseArguments(text: string, { freeForm = false } = {}): Arguments {
  const json = parseObject(text);
  if (json) return json;
  const entries: [string, string][] = [];
  let line = "";
  for (const { space, word } of tokenizeArguments(text)) {
    const [key, value = ""] = splitKeyValue(word) ?? [];
    if (key && (!freeForm || COMMAND_OPTIONS.has(key))) {
      entries.push([key, stripQuotes(decodeEscapes(value, { octal: false }))]);
      if (space.includes("\n")) line += space;
    } else if (freeForm) line += space + unescapeEquals(word);
    else throwBadArguments(`expected key=value or a JSON object, and found ${JSON.stringify(word)}`);
  }
  if (line.trim()) entries.push(["cmd", line.trimStart() + (/\n+$/.exec(text)?.[0] ?? "")]);
  return Object.fromEntries(entries);
}

/** A key may hold template tags, as in `{{ name }}_port=80`. An equals sign inside a tag does not end it. */
function splitKeyValue(word: string): [key: string, value: string] | undefined {
  const maskedWord = word.replace(TAG_PATTERN, (found) => "_".repeat(found.length));
  const length = /^[\w.-]+(?==)/.exec(maskedWord)?.[0].length;
  return length === undefined ? undefined : [word.slice(0, length), word.slice(length + 1)];
}

function parseObject(text: string): Arguments | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isDict(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Splits at white space that is outside quotes and template tags. */
function tokenizeArguments(text: string): Word[] {
  let current = { space: "", word: "" };
  const words = [current];
  let quote: string | undefined;
  for (const [token] of text.matchAll(TOKEN_PATTERN)) {
    if (!quote && /^[ \t\r\n]/.test(token)) {
      current = { space: token, word: "" };
      words.push(current);
      continue;
    }
    if (token === quote) quote = undefined;
    else if (token === '"' || token === "'") quote ??= token;
    current.word += token;
  }
  if (quote) {
    throwBadArguments(
      `the arguments have an unclosed ${quote}; close it, or give them as JSON or under "cmd"`,
    );
  }
  return joinContinuedLines(words.filter(({ word }) => word));
}

/** A backslash that stands alone at the end of a line joins the next line to it. */
function joinContinuedLines(words: Word[]): Word[] {
  const isContinuation = (index: number): boolean =>
    words[index]?.word === "\\" && Boolean(words[index + 1]?.space.startsWith("\n"));
  return words.flatMap(({ space, word }, index) =>
    isContinuation(index) ? [] : { space: isContinuation(index - 1) ? ` ${space.slice(1)}` : space, word },
  );
}

/** `chdir\=x` is Ansible's way to write a word that would otherwise be an option. */
function unescapeEquals(word: string): string {
  return /(?<!\\)=/.test(word) ? word : word.replaceAll("\\=", "=");
}
