// Translates Python's regular expressions to JavaScript's.
import { LRUCache } from "lru-cache";
import { getErrorMessage } from "#core/errors";
import { runInterruptibly } from "../limits/limits.ts";
import { throwTemplateError } from "../values/types.ts";

const WORD = "\\p{L}\\p{N}_";
const [START, END] = ["(?<![^])", "(?![^])"];
const TOKEN =
  /\\(?:x[\da-f]{2}|u[\da-f]{4}|0[0-7]{0,2}|[0-7]{3}|\d\d?|.)|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?(?:P<|P=\w+\)|#[^)]*\)|[aimsux]*(?:-[imsx]+)?:|<?[=!]|>)|(?:[*+?]|\{(?:\d+,?\d*|,\d*)\})[?+]?|./gisu;

/** An escape that means the same inside and outside a set, in the strict spelling of JavaScript's `u` flag. */
function translateEscape(token: string, flags: string): string {
  const body = token.slice(1);
  if (/^(0|[0-7]{3})/.test(body)) return `\\u{${Number.parseInt(body, 8).toString(16)}}`;
  if (body === "a") return "\\x07";
  if (!flags.includes("a") && /^d$/i.test(body)) return body === "d" ? "\\p{Nd}" : "\\P{Nd}";
  if (/^([bBdDfnrsStvwW]|[xu].+|\d+)$/.test(body)) return token;
  if (/^[a-z]/i.test(body)) throw new SyntaxError(`bad escape ${token}`);
  return `\\u{${body.codePointAt(0)?.toString(16)}}`;
}

function translateCharacterSet(token: string, flags: string): string {
  const [, negation, members = ""] = /^\[(\^?)(.*)\]$/s.exec(token) ?? [];
  const translated = members.replace(/\\[wdsWDS]-?|\\(?:x..|u....|[0-7]{1,3}|.)|[[\]]/gsu, (part) => {
    if (part.length === 1) return `\\${part}`;
    // A dash after a class is a dash, not a range.
    const [, kind, dash] = /^(\\[wdsWDS])(-?)$/.exec(part) ?? [];
    if (!kind) return translateEscape(part, flags);
    return (
      (kind === "\\w" && !flags.includes("a") ? WORD : translateEscape(kind, flags)) + (dash ? "\\-" : "")
    );
  });
  return `[${negation}${translated}]`;
}

function translateToken(token: string, flags: string): string {
  const word = flags.includes("a") ? "\\w" : `[${WORD}]`;
  const boundary = `(?<=${word})(?!${word})|(?<!${word})(?=${word})`;
  const known = {
    "^": flags.includes("m") ? "(?<![^\\n])" : START,
    $: flags.includes("m") ? "(?![^\\n])" : `(?=\\n?${END})`,
    ".": flags.includes("s") ? "[^]" : "[^\\n]",
    "\\A": START,
    "\\Z": END,
    "\\z": END,
    "\\w": word,
    "\\W": flags.includes("a") ? "\\W" : `[^${WORD}]`,
    "\\b": `(?:${boundary})`,
    "\\B": `(?!${boundary})`,
    "(?P<": "(?<",
  }[token];
  if (known) return known;
  if (token.startsWith("\\")) return translateEscape(token, flags);
  if (token.startsWith("(?P=")) return `\\k<${token.slice(4, -1)}>`;
  if (token.startsWith("(?#")) return "";
  // Of the scoped flags, only `i` is left to JavaScript. The others change how tokens are translated.
  if (/^\(\?[a-z-]*:/.test(token)) return token.replace(/[amsux]/g, "").replace("-:", ":");
  if (/^\[./s.test(token)) return translateCharacterSet(token, flags);
  if (/^[{}\]]$/.test(token)) return `\\${token}`;
  if (token === "(?>" || /^[*+?{].*\+$/.test(token))
    throw new SyntaxError("atomic groups and possessive quantifiers are not supported");
  return token.replace("{,", "{0,");
}

function translatePattern(pattern: string, outerFlags: string): string {
  const groups = [outerFlags];
  let [source, inComment, inName] = ["", false, false];
  for (const [token] of pattern.matchAll(TOKEN)) {
    const flags = groups.at(-1) ?? outerFlags;
    if (flags.includes("x") && (inComment || /^[\s#]$/.test(token))) {
      inComment = token === "#" || (inComment && token !== "\n");
      continue;
    }
    source += inName ? token : translateToken(token, flags);
    inName = token === "(?P<" || (inName && token !== ">");
    if (token === ")") groups.pop();
    else if (token.startsWith("(") && !token.endsWith(")")) {
      const [, on = "", off = ""] = /^\(\?([a-z]*)-?([a-z]*):/.exec(token) ?? [];
      groups.push([...(flags + on)].filter((flag) => !off.includes(flag)).join(""));
    }
  }
  return source;
}

export interface RegexOptions {
  ignoreCase?: boolean;
  multiline?: boolean;
  /** The function of Python's `re` module whose anchoring to use. */
  anchor?: "search" | "match" | "fullmatch";
}

let cache: LRUCache<string, RegExp> | undefined;

/**
 * Compiles `pattern`, with a cache. The result is global and shared, so match it with `findFirstMatch` or
 * `findAllMatches`.
 */
export function compilePythonRegex(
  pattern: string,
  { ignoreCase, multiline, anchor = "search" }: RegexOptions = {},
): RegExp {
  const [inline = ""] = /^(?:\(\?[aimsux]+\))*/.exec(pattern) ?? [];
  const flags = `${inline.replace(/\W/g, "")}${ignoreCase ? "i" : ""}${multiline ? "m" : ""}`;
  const key = `${anchor} ${flags} ${pattern}`;
  cache ??= new LRUCache({ max: 500 });
  let regex = cache.get(key);
  try {
    if (!regex) {
      const body = translatePattern(pattern.slice(inline.length), flags);
      const source = anchor === "search" ? body : `^(?:${body})${anchor === "fullmatch" ? "$" : ""}`;
      regex = new RegExp(source, flags.includes("i") ? "giu" : "gu");
      cache.set(key, regex);
    }
  } catch (error) {
    return throwTemplateError(
      `"${pattern}" is not a regular expression: ${getErrorMessage(error).replace(/^.*: /s, "").toLowerCase()}`,
    );
  }
  return regex;
}

export function findFirstMatch(regex: RegExp, text: string): RegExpExecArray | null {
  regex.lastIndex = 0;
  return runInterruptibly(() => regex.exec(text));
}

export function findAllMatches(regex: RegExp, text: string): RegExpExecArray[] {
  regex.lastIndex = 0;
  return runInterruptibly(() => [...text.matchAll(regex)]);
}
