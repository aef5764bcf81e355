import type { Plugin } from "../environment/context.ts";
import { compilePythonRegex, findAllMatches, findFirstMatch, type RegexOptions } from "../python/regex.ts";
import { requireInteger, requireString, toBoolean, toText } from "../values/conversion.ts";
import { decodeEscapes } from "../values/escapes.ts";
import { defineCallables } from "../values/signature.ts";
import { createTuple, throwTemplateError } from "../values/types.ts";

function compilePattern(
  pattern: unknown,
  ignoreCase: unknown,
  multiline: unknown,
  anchor?: RegexOptions["anchor"],
): RegExp {
  return compilePythonRegex(requireString(pattern), {
    ignoreCase: toBoolean(ignoreCase),
    multiline: toBoolean(multiline),
    anchor,
  });
}

function getGroup(match: RegExpMatchArray, name: string): string | undefined {
  if (/^\d+$/.test(name) && Number(name) < match.length) return match[Number(name)];
  return match.groups && name in match.groups
    ? match.groups[name]
    : throwTemplateError(`the pattern has no group ${name}`);
}

function expandReplacement(replacement: string, match: RegExpMatchArray): string {
  return replacement.replace(
    /\\(?:g<(\w+)>|0[0-7]{0,2}|[0-7]{3}|(\d\d?)|.)/g,
    (fullMatch, name?: string, number?: string) => {
      const group = name ?? number;
      if (group) return getGroup(match, group) ?? "";
      if (/^\\[^abfnrtv\W\d_]/.test(fullMatch))
        throwTemplateError(`the replacement has a bad escape, ${fullMatch}`);
      return /^\\["']/.test(fullMatch) ? fullMatch : decodeEscapes(fullMatch);
    },
  );
}

function replaceMatches(
  value: unknown,
  pattern: unknown = "",
  replacement: unknown = "",
  ignoreCase: unknown = false,
  multiline: unknown = false,
  count: unknown = 0,
  mandatoryCount: unknown = 0,
): string {
  const [text, template] = [toText(value), requireString(replacement)];
  const matchesPattern = findAllMatches(compilePattern(pattern, ignoreCase, multiline), text).slice(
    0,
    requireInteger(count) || undefined,
  );
  if (toBoolean(mandatoryCount) && matchesPattern.length !== mandatoryCount) {
    throwTemplateError(
      `the pattern should match ${toText(mandatoryCount)} times, and matches ${matchesPattern.length} times`,
    );
  }
  let [result, index] = ["", 0];
  for (const match of matchesPattern) {
    result += text.slice(index, match.index) + expandReplacement(template, match);
    index = match.index + match[0].length;
  }
  return result + text.slice(index);
}

export const regexFilters: Record<string, Plugin> = {
  regex_search: (value, { positional: [pattern, ...groups], named }) => {
    const names = groups.map((group) =>
      /^\\(?:g<(\S+)>|(\d+))/.exec(requireString(group))?.findLast(Boolean),
    );
    if (names.includes(undefined))
      throwTemplateError("after its pattern, regex_search takes groups such as '\\1' or '\\g<name>'");
    const match = findFirstMatch(
      compilePattern(pattern ?? named.regex, named.ignorecase, named.multiline),
      toText(value),
    );
    if (!match || names.length === 0) return match?.[0] ?? null;
    return names.map((name) => getGroup(match, name as string) ?? null);
  },
  ...defineCallables({
    "regex_replace(pattern, replacement, ignorecase, multiline, count, mandatory_count)": replaceMatches,
    "regex_findall(regex, multiline, ignorecase)": (value, pattern, multiline = false, ignoreCase = false) =>
      findAllMatches(compilePattern(pattern, ignoreCase, multiline), toText(value)).map(
        ([fullMatch, ...groups]) => {
          const texts = groups.map((group) => group ?? "");
          return texts.length > 1 ? createTuple(texts) : (texts[0] ?? fullMatch);
        },
      ),
    "regex_escape(re_type)": (value, type = "python") => {
      const special = { python: /[()[\]{}?*+\-|^$\\.&~# \t\n\r\v\f]/g, posix_basic: /[\].[^$*\\]/g }[
        toText(type)
      ];
      return toText(value).replace(
        special ?? throwTemplateError("re_type must be python or posix_basic"),
        "\\$&",
      );
    },
  }),
};

function matchesPattern(
  value: unknown,
  pattern: unknown = "",
  ignoreCase: unknown = false,
  multiline: unknown = false,
  matchType: unknown = "search",
): boolean {
  if (matchType !== "search" && matchType !== "match" && matchType !== "fullmatch")
    throwTemplateError("match_type must be search, match or fullmatch");
  return findFirstMatch(compilePattern(pattern, ignoreCase, multiline, matchType), toText(value)) !== null;
}

export const regexTests = defineCallables({
  "match(pattern, ignorecase, multiline)": (value, pattern = "", ignoreCase = false, multiline = false) =>
    matchesPattern(value, pattern, ignoreCase, multiline, "match"),
  "search(pattern, ignorecase, multiline)": matchesPattern,
  "regex(pattern, ignorecase, multiline, match_type)": matchesPattern,
});
