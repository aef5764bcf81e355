import { shellQuote, splitLines } from "#core/text/words";
import type { Plugin } from "../environment/context.ts";
import { formatPercentStyle } from "../python/format.ts";
import {
  capitalizeString,
  centerString,
  replaceSubstring,
  splitString,
  stripChars,
} from "../python/strings.ts";
import { requireInteger, requireString, toBoolean, toText } from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import { defineCallables, getOwnEntry } from "../values/signature.ts";
import { checkLength, createTuple, throwTemplateError } from "../values/types.ts";

const COMMENT_STYLES: Record<string, { beginning?: string; decoration: string; end?: string }> = {
  plain: { decoration: "# " },
  erlang: { decoration: "% " },
  c: { decoration: "// " },
  cblock: { beginning: "/*", decoration: " * ", end: " */" },
  xml: { beginning: "<!--", decoration: " - ", end: "-->" },
};

const comment: Plugin = (value, { positional: [input], named }) => {
  const name = toText(input ?? named.style ?? "plain");
  const style =
    getOwnEntry(COMMENT_STYLES, name) ??
    throwTemplateError(`the styles of comment are ${Object.keys(COMMENT_STYLES).join(", ")}`);
  const option = (key: string, fallback = ""): string => toText(named[key] ?? fallback);
  const [decoration, newline] = [option("decoration", style.decoration), option("newline", "\n")];
  const indentation = (key: string): string[] =>
    Array(checkLength(Number(option(`${key}_count`, "1")))).fill(option(key, decoration.trimEnd()));
  const lines = requireString(value).split(newline);
  return [
    ...[option("beginning", style.beginning), ...indentation("prefix")]
      .filter(Boolean)
      .map((line) => (line === newline ? "" : line)),
    ...lines.map((line, index) =>
      line === "" && index < lines.length - 1 ? decoration.trimEnd() : decoration + line,
    ),
    ...indentation("postfix"),
    ...[option("end", style.end)].filter(Boolean),
  ].join(newline);
};

/** Python's `textwrap.wrap`. */
function wrapText(text: string, width: number, breakLongWords: boolean, breakOnHyphens: boolean): string[] {
  if (width <= 0) throwTemplateError("the width of wordwrap must be above zero");
  const boundary = breakOnHyphens ? /(\s+)|(?<=\p{L}{2}-|\p{L}-\p{L}-)(?=\p{L}-?\p{L})/u : /(\s+)/;
  const chunks = text.split(boundary).filter(Boolean).reverse();
  const lines: string[] = [];
  while (chunks.length > 0) {
    if (lines.length > 0 && chunks.at(-1)?.trim() === "") chunks.pop();
    let line = "";
    while (chunks.length > 0 && line.length + (chunks.at(-1) as string).length <= width) line += chunks.pop();
    const next = chunks.at(-1) ?? "";
    if (next.length > width && breakLongWords) {
      const remainingWidth = width - line.length;
      const hyphen = breakOnHyphens ? next.slice(0, remainingWidth).lastIndexOf("-") : -1;
      const cut = hyphen > 0 ? hyphen + 1 : remainingWidth;
      line += next.slice(0, cut);
      chunks[chunks.length - 1] = next.slice(cut);
    } else if (next.length > width && line === "") line += chunks.pop();
    if (line.trim()) lines.push(line.trimEnd());
  }
  return lines;
}

export const textFilters: Record<string, Plugin> = {
  comment,
  format: (value, { positional, named }) =>
    formatPercentStyle(
      toText(value),
      Object.keys(named).length > 0 ? PyDict.of(named) : createTuple(positional),
    ),
  ...defineCallables({
    "string safe": toText,
    quote: (value) => shellQuote(toText(value ?? "")),
    lower: (value) => toText(value).toLowerCase(),
    upper: (value) => toText(value).toUpperCase(),
    capitalize: (value) => capitalizeString(toText(value)),
    title: (value) => toText(value).replace(/[^-\s({[<]+/g, capitalizeString),
    "center(width)": (value, width = 80) => centerString(toText(value), width),
    "trim(chars)": (value, chars = null) => stripChars(toText(value), chars),
    "split(sep, maxsplit)": (value, separator = null, maxSplitCount = -1) =>
      splitString(requireString(value), separator, maxSplitCount),
    "replace(old, new, count)": (value, old, replacement, count = null) =>
      replaceSubstring(toText(value), toText(old), toText(replacement), count),
    wordcount: (value) => toText(value).match(/[\p{L}\p{N}_]+/gu)?.length ?? 0,
    "wordwrap(width, break_long_words, wrapstring, break_on_hyphens)": (
      value,
      width = 79,
      long = true,
      by = null,
      hyphens = true,
    ) =>
      splitLines(requireString(value))
        .map((line) =>
          wrapText(line, requireInteger(width), toBoolean(long), toBoolean(hyphens)).join(
            requireString(by ?? "\n"),
          ),
        )
        .join(requireString(by ?? "\n")),
    "indent(width, first, blank)": (value, width = 4, first = false, blank = false) => {
      const indentation = typeof width === "string" ? width : " ".repeat(checkLength(requireInteger(width)));
      const shouldIndent = (line: string, index: number): boolean =>
        index === 0 ? toBoolean(first) : line !== "" || toBoolean(blank);
      return splitLines(`${requireString(value)}\n`)
        .map((line, index) => (shouldIndent(line, index) ? indentation + line : line))
        .join("\n");
    },
    "truncate(length, killwords, end, leeway)": (
      value,
      length = 255,
      killwords = false,
      end = "...",
      leeway = null,
    ) => {
      const [letters, remainingWidth] = [
        [...requireString(value)],
        requireInteger(length) - requireString(end).length,
      ];
      if (remainingWidth < 0) throwTemplateError("truncate's length is shorter than its end");
      if (letters.length <= requireInteger(length) + requireInteger(leeway ?? 5)) return value;
      const truncated = letters.slice(0, remainingWidth).join("");
      return (toBoolean(killwords) ? truncated : truncated.replace(/ [^ ]*$/, "")) + requireString(end);
    },
  }),
};
