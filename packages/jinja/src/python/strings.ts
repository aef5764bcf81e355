import { splitLines } from "#core/text/words";
import { requireInteger, requireString, toBoolean, toList } from "../values/conversion.ts";
import { defineCallables } from "../values/signature.ts";
import { checkLength, createTuple, Tuple, throwTemplateError } from "../values/types.ts";
import { Bytes, encodeString } from "./bytes.ts";

/**
 * Returns a sequence that is indexed by code point, as in Python. A string without surrogate pairs is
 * returned unchanged.
 */
export function toCodePoints(text: string): string | string[] {
  return /[\uD800-\uDFFF]/.test(text) ? [...text] : text;
}

export function stripChars(text: string, chars: unknown, sides: "both" | "start" | "end" = "both"): string {
  if (chars === null) return { both: text.trim(), start: text.trimStart(), end: text.trimEnd() }[sides];
  const strippedChars = requireString(chars);
  let [start, end] = [0, text.length];
  while (sides !== "end" && start < end && strippedChars.includes(text.charAt(start))) start++;
  while (sides !== "start" && end > start && strippedChars.includes(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

export function splitString(text: string, by: unknown = null, maxSplitCount: unknown = -1): string[] {
  const limit = requireInteger(maxSplitCount) < 0 ? Infinity : requireInteger(maxSplitCount);
  if (by === null) {
    const words = [...text.matchAll(/\S+/g)];
    const rest = words[limit];
    return [...words.slice(0, limit).map(([word]) => word), ...(rest ? [text.slice(rest.index)] : [])];
  }
  const separator = requireString(by) || throwTemplateError("the separator of split cannot be empty");
  const parts = text.split(separator);
  return parts.length > limit ? [...parts.slice(0, limit), parts.slice(limit).join(separator)] : parts;
}

export function replaceSubstring(text: string, old: string, replacement: string, count: unknown): string {
  const limit = count === null || requireInteger(count) < 0 ? Infinity : requireInteger(count);
  let done = 0;
  return text.replaceAll(old, () => (done++ < limit ? replacement : old));
}

export function capitalizeString(text: string): string {
  return text.toLowerCase().replace(/^./su, (first) => first.toUpperCase());
}

export function reverseString(text: string): string {
  return [...text].reverse().join("");
}

/** Pads `text` to `width`. `before` returns how much of the padding goes on the left. */
function padString(
  text: string,
  width: unknown,
  fill: unknown,
  before: (remainingWidth: number) => number,
): string {
  const remainingWidth = checkLength(requireInteger(width) - toCodePoints(text).length);
  return (
    requireString(fill).repeat(before(remainingWidth)) +
    text +
    requireString(fill).repeat(remainingWidth - before(remainingWidth))
  );
}

export function centerString(text: string, width: unknown, fill: unknown = " "): string {
  return padString(
    text,
    width,
    fill,
    (remainingWidth) => Math.floor(remainingWidth / 2) + (remainingWidth & requireInteger(width) & 1),
  );
}

function sliceCodePoints(text: string, start: unknown, end: unknown): string {
  const part = toCodePoints(text).slice(
    requireInteger(start ?? 0),
    end === null ? undefined : requireInteger(end),
  );
  return typeof part === "string" ? part : part.join("");
}

function createFindMethod(method: "indexOf" | "lastIndexOf", fallback: () => number) {
  return (text: string, part: unknown, start: unknown = null, end: unknown = null): number => {
    const within = sliceCodePoints(text, start, end);
    const index = within[method](requireString(part));
    return index === -1
      ? fallback()
      : toCodePoints(sliceCodePoints(text, 0, start ?? 0) + within.slice(0, index)).length;
  };
}

function createAffixTest(method: "startsWith" | "endsWith") {
  return (text: string, ends: unknown, start: unknown = null, end: unknown = null): boolean =>
    (ends instanceof Tuple ? ends : [ends]).some((one) =>
      sliceCodePoints(text, start, end)[method](requireString(one)),
    );
}

function partitionString(text: string, separator: string, index: number, fallback: string[]): Tuple {
  return createTuple(
    index === -1 ? fallback : [text.slice(0, index), separator, text.slice(index + separator.length)],
  );
}

const toTitleCase = (text: string): string => text.replace(/[\p{Lu}\p{Ll}\p{Lt}]+/gu, capitalizeString);
const createPatternTest = (pattern: RegExp) => (text: string) => pattern.test(text);
const throwNotFound = (): never => throwTemplateError("the substring was not found");

export const isLower = (text: string): boolean => text === text.toLowerCase() && /\p{Ll}/u.test(text);
export const isUpper = (text: string): boolean => text === text.toUpperCase() && /\p{Lu}/u.test(text);

export const stringMethods = defineCallables<string>({
  lower: (text) => text.toLowerCase(),
  upper: (text) => text.toUpperCase(),
  casefold: (text) => text.toUpperCase().toLowerCase(),
  swapcase: (text) =>
    text.replace(/./gsu, (char) => (isLower(char) ? char.toUpperCase() : char.toLowerCase())),
  capitalize: capitalizeString,
  title: toTitleCase,
  "strip(chars)": (text, chars = null) => stripChars(text, chars),
  "lstrip(chars)": (text, chars = null) => stripChars(text, chars, "start"),
  "rstrip(chars)": (text, chars = null) => stripChars(text, chars, "end"),
  "split(sep, maxsplit)": splitString,
  "rsplit(sep, maxsplit)": (text, separator = null, maxSplitCount = -1) =>
    splitString(
      reverseString(text),
      separator === null ? null : reverseString(requireString(separator)),
      maxSplitCount,
    )
      .map(reverseString)
      .reverse(),
  "splitlines(keepends)": (text, keepEnds = false) =>
    toBoolean(keepEnds) ? (text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? []).slice() : splitLines(text),
  "partition(sep)": (text, by) =>
    partitionString(text, requireString(by), text.indexOf(requireString(by)), [text, "", ""]),
  "rpartition(sep)": (text, by) =>
    partitionString(text, requireString(by), text.lastIndexOf(requireString(by)), ["", "", text]),
  "replace(old, new, count)": (text, old, replacement, count = -1) =>
    replaceSubstring(text, requireString(old), requireString(replacement), count),
  "join(iterable)": (separator, items) => toList(items).map(requireString).join(separator),
  "startswith(prefix, start, end)": createAffixTest("startsWith"),
  "endswith(suffix, start, end)": createAffixTest("endsWith"),
  "removeprefix(prefix)": (text, prefix) =>
    text.startsWith(requireString(prefix)) ? text.slice(requireString(prefix).length) : text,
  "removesuffix(suffix)": (text, suffix) =>
    text.endsWith(requireString(suffix)) ? text.slice(0, text.length - requireString(suffix).length) : text,
  "find(sub, start, end)": createFindMethod("indexOf", () => -1),
  "rfind(sub, start, end)": createFindMethod("lastIndexOf", () => -1),
  "index(sub, start, end)": createFindMethod("indexOf", throwNotFound),
  "rindex(sub, start, end)": createFindMethod("lastIndexOf", throwNotFound),
  "count(sub, start, end)": (text, part, start = null, end = null) =>
    sliceCodePoints(text, start, end).split(requireString(part)).length + (part === "" ? 1 : -1),
  "zfill(width)": (text, width) =>
    text.replace(/^[-+]?/, `$&${"0".repeat(checkLength(requireInteger(width) - text.length))}`),
  "ljust(width, fillchar)": (text, width, fill = " ") => padString(text, width, fill, () => 0),
  "rjust(width, fillchar)": (text, width, fill = " ") =>
    padString(text, width, fill, (remainingWidth) => remainingWidth),
  "center(width, fillchar)": centerString,
  "expandtabs(tabsize)": (text, size = 8) =>
    text.replace(/([^\t\r\n]*)\t/g, (_, cell: string) =>
      cell.padEnd(
        checkLength(cell.length + requireInteger(size) - (cell.length % requireInteger(size) || 0)),
      ),
    ),
  "encode(encoding, errors)": (text, encoding = "utf-8", errors = "strict") =>
    new Bytes(encodeString(text, encoding, errors)),
  "isdigit isdecimal": createPatternTest(/^\p{Nd}+$/u),
  isnumeric: createPatternTest(/^\p{N}+$/u),
  isalpha: createPatternTest(/^\p{L}+$/u),
  isalnum: createPatternTest(/^[\p{L}\p{N}]+$/u),
  isspace: createPatternTest(/^\s+$/),
  isascii: createPatternTest(/^\p{ASCII}*$/u),
  isidentifier: createPatternTest(/^[\p{ID_Start}_]\p{ID_Continue}*$/u),
  isprintable: createPatternTest(/^(?: |[^\p{C}\p{Z}])*$/u),
  islower: isLower,
  isupper: isUpper,
  istitle: (text) => text === toTitleCase(text) && /\p{Lu}/u.test(text),
});
