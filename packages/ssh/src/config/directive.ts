import { createSettingError } from "../connect-errors.ts";

/** One line of an SSH config, or one `-o`. */
export interface Directive {
  /** The keyword in lower case, with deprecated aliases replaced by the current name. */
  readonly keyword: string;
  /** The keyword as it was written. */
  readonly name: string;
  readonly args: readonly [string, ...string[]];
  /** The raw text after the keyword, for directives whose value is a shell command. */
  readonly text: string;
  readonly location: string;
}

const keywordAliases = new Map([
  ["challengeresponseauthentication", "kbdinteractiveauthentication"],
  ["pubkeyacceptedkeytypes", "pubkeyacceptedalgorithms"],
  ["hostbasedkeytypes", "hostbasedacceptedalgorithms"],
  ["identityfile2", "identityfile"],
  ["smartcarddevice", "pkcs11provider"],
  ["keepalive", "tcpkeepalive"],
]);

export function parseDirective(line: string, location: string): Directive {
  const [, name, text] = /^\s*([a-z][a-z0-9]*)(?:\s*=\s*|\s+|$)(.*)$/i.exec(line.trimEnd()) ?? [];
  // The error omits the line's text, because a run can name any file on the worker as its SSH config.
  if (name === undefined || text === undefined)
    throw createSettingError(location, "expected a keyword and a value.");
  const [first, ...rest] = splitWords(text, location);
  if (first === undefined) throw createSettingError(location, "the keyword has no value.");
  const keyword = name.toLowerCase();
  return {
    keyword: keywordAliases.get(keyword) ?? keyword,
    name,
    args: [first, ...rest],
    text,
    location,
  };
}

/** Creates a directive with `value` as its only argument, without splitting or unquoting it. */
export function createDirective(name: string, value: string, location: string): Directive {
  return { keyword: name.toLowerCase(), name, args: [value], text: quoteWord(value), location };
}

export function quoteWord(word: string): string {
  return /^[^\s"'\\#=]+$/.test(word) ? word : `"${word.replace(/["\\]/g, "\\$&")}"`;
}

function splitWords(text: string, location: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  let quote = "";
  for (let index = 0; index < text.length; index++) {
    const char = text.charAt(index);
    const next = text.charAt(index + 1);
    if (!quote && (char === " " || char === "\t")) {
      if (word !== undefined) words.push(word);
      word = undefined;
      continue;
    }
    if (char === "#" && word === undefined) break;
    word ??= "";
    if (char === "\\" && (/["'\\]/.test(next) || (next === " " && !quote))) word += text.charAt(++index);
    else if (char === quote) quote = "";
    else if (!quote && (char === '"' || char === "'")) quote = char;
    else word += char;
  }
  if (quote) throw createSettingError(location, "a quote is not closed.");
  return word === undefined ? words : [...words, word];
}
