import { HostwaveError } from "../errors.ts";
import type { ModuleResult } from "../model/outcome.ts";

/** One word for a POSIX shell, quoted only where it has to be. */
export function shellQuote(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;
}

/** Splits a command into words by a shell's rules of quoting, and expands nothing. */
export function splitWords(line: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  const parts = /([ \t\r\n]+)|'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\\(.)|([^ \t\r\n'"\\]+)|./gs;
  for (const [, space, single, double, escaped, plain] of line.matchAll(parts)) {
    if (space) {
      if (word !== undefined) words.push(word);
      word = undefined;
      continue;
    }
    if (escaped === "\n") continue;
    const part = single ?? double?.replace(/\\(["\\])/g, "$1") ?? escaped ?? plain;
    if (part === undefined) {
      throw new HostwaveError("bad_arguments", "the command has an unclosed quote or ends in a backslash");
    }
    word = (word ?? "") + part;
  }
  return word === undefined ? words : [...words, word];
}

/** The first word, and the text after it as it was written. */
export function splitFirstWord(line: string): [word: string, rest: string] {
  const [head = ""] = /^\s*(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])*/s.exec(line) ?? [];
  return [splitWords(head)[0] ?? "", line.slice(head.length)];
}

/** Python's `splitlines()`. */
export function splitLines(text: string): string[] {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: Python ends a line at each of these.
  const lines = text.split(/\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]/);
  return lines.at(-1) === "" ? lines.slice(0, -1) : lines;
}

/** For each list from `deriveOutputLines`, the output that it was split from. */
const derivedLines = new WeakMap<object, string>();

/** Like `splitLines`, for a list that is never modified. */
export function deriveOutputLines(output: string): string[] {
  const lines = splitLines(output);
  derivedLines.set(lines, output);
  return lines;
}

/** Whether `lines` is a list that `deriveOutputLines` returned for `output`. It compares no lines. */
export function isDerivedFrom(lines: unknown, output: string): boolean {
  return Array.isArray(lines) && derivedLines.get(lines) === output;
}

/** Adds `stdout_lines` and `stderr_lines`, which would double a result's size if they were stored. */
export function addOutputLines(result: ModuleResult): ModuleResult {
  const { stdout, stderr } = result;
  return {
    ...result,
    ...(typeof stdout === "string" && { stdout_lines: result.stdout_lines ?? deriveOutputLines(stdout) }),
    ...(typeof stderr === "string" && { stderr_lines: result.stderr_lines ?? deriveOutputLines(stderr) }),
  };
}
