import { expect, test } from "vitest";
import { compilePythonRegex, findFirstMatch } from "./regex.ts";

test.for([
  ["(?i:é)x", "Éx ÉX", "Éx"],
  ["(?i)a(?-i:b)", "AB Ab", "Ab"],
  ["(?s-m:a.)b", "a\nb", "a\nb"],
  ["a{,2}?b", "aaab", "aab"],
] as const)("%s searches %j and matches %j", ([pattern, text, expected]) => {
  expect(findFirstMatch(compilePythonRegex(pattern), text)?.[0]).toBe(expected);
});

test.for(["(?>a+)a", "a++a", "a?+a", "a{1,2}+a"])("%s is rejected, because it would backtrack", (pattern) => {
  expect(() => compilePythonRegex(pattern)).toThrow("possessive quantifiers are not supported");
});
