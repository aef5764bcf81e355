import { InputError } from "#core/files/file-error";
import { splitWords } from "#core/text/words";

/** Matches up to a comment, an unclosed quote or a trailing backslash. */
const WELL_FORMED_PREFIX = /^(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^'"\\#]+)*/s;

/** Splits a host line into words as a shell would, except that `#` starts a comment even inside a word. */
export function splitHostLine(line: string): string[] {
  if (!/['"\\#\t]| {2}/.test(line)) return line.split(" ");
  const [prefix = ""] = WELL_FORMED_PREFIX.exec(line) ?? [];
  const next = line[prefix.length];
  if (next === undefined || next === "#") return splitWords(prefix);
  throw new InputError(
    next === "\\"
      ? "the line ends with a backslash. A host and its variables go on one line."
      : `a ${next} quote is never closed. Close it, or escape it with a backslash.`,
  );
}

/** The trimmed lines of a text, one at a time, since an inventory may have a million. */
export function* iterateLines(text: string): Generator<string> {
  for (const [line] of text.matchAll(/[^\n]*\n?/g)) yield line.trim();
}
