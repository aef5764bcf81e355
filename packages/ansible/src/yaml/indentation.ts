// Repairs unambiguous indentation that the `yaml` library rejects. Line numbers are preserved.
import { CST, Lexer } from "yaml";

const QUOTED = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*(?:''[^']*)*'`;
const WHOLLY_QUOTED = new RegExp(`^(?:${QUOTED})$`, "s");
const MAX_REPAIRS = 1000;

/** YAML forbids indenting with tabs. They are converted only if the tab width does not affect the nesting. */
export function convertTabsToSpaces(text: string): string {
  if (!/^\t/m.test(text)) return text;
  const expand = (source: string, width: number): string =>
    source.replace(/^\t+/gm, (tabs) => " ".repeat(width * tabs.length));
  const indents = [...new Set(text.match(/^\t* *(?=[^\s#])/gm))];
  if (!indents.some((indent) => indent.includes(" "))) return expand(text, 2);
  const ranks = (width: number): string => {
    const columns = indents.map((indent) => expand(indent, width).length);
    return columns.map((column) => columns.filter((other) => other < column).length).join();
  };
  return ranks(4) === ranks(8) ? expand(text, 4) : text;
}

/**
 * Indents the continuation lines of quoted and bracketed values, which Ansible accepts at any indentation.
 */
export function indentContinuations(original: string): string {
  let text = original;
  for (let repairs = 0, last = -1; repairs < MAX_REPAIRS; repairs++) {
    const start = findFirstTruncatedValue(text);
    const end = start > last ? findValueEnd(text, start) : undefined;
    if (end === undefined) break;
    const indent = " ".repeat(start - text.lastIndexOf("\n", start));
    text = text.slice(0, start) + text.slice(start, end).replaceAll("\n", `\n${indent}`) + text.slice(end);
    last = start;
  }
  return text;
}

/** Returns the offset of the first quoted or bracketed value that the lexer ended prematurely, or -1. */
export function findFirstTruncatedValue(text: string): number {
  let [offset, start, depth] = [0, 0, 0];
  let isContent = false;
  for (const token of new Lexer().lex(text)) {
    const type: string | null = isContent ? null : CST.tokenType(token);
    isContent = type === "scalar";
    if (depth === 0) start = offset;
    if (type === "flow-error-end" || (type?.endsWith("quoted-scalar") && !WHOLLY_QUOTED.test(token)))
      return start;
    if (type === "flow-map-start" || type === "flow-seq-start") depth += 1;
    if (type === "flow-map-end" || type === "flow-seq-end") depth -= 1;
    if (type !== "scalar" && type !== "doc-mode") offset += token.length;
  }
  return -1;
}

function findValueEnd(text: string, start: number): number | undefined {
  const tokens = new RegExp(String.raw`(?<=^|[\s[{,:])(?:${QUOTED})|(?<=\s)#[^\n]*|([[{])|([\]}])`, "gs");
  let depth = 0;
  for (const { 0: token, 1: opens, 2: closes, index } of text.slice(start).matchAll(tokens)) {
    depth += opens ? 1 : closes ? -1 : 0;
    if (depth <= 0) return start + index + token.length;
  }
  return undefined;
}
