import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseYaml } from "./document.ts";
import { parseSimpleYaml } from "./fast-parser.ts";

const common = fc.constantFrom("a", "b", "web[1:2]", "c d", "'e'", '"f: #"', "x#y", "a:b", "é", "1.2.3");
const odd = fc
  .array(fc.constantFrom(..."a1 :#-'\",.~\t\\[]{}&*!|", "no", "<<", "...", "\u00a0", "\u2028"), {
    maxLength: 4,
  })
  .map((parts) => parts.join(""));
const word = fc.oneof({ arbitrary: common, weight: 5 }, odd);
const value = fc.oneof(
  word,
  fc.constantFrom("yes", "010", "~", "{}", "[]", "[a, 1]", "[a,]", "[-1]", "2020-01-01"),
);
const content = fc.oneof(
  word.map((key) => `${key}:`),
  word.map((key) => `${key}:`),
  fc.tuple(word, value).map((pair) => pair.join(": ")),
  value.map((item) => `- ${item}`),
  fc.constantFrom("", "# note", "---", "stray"),
);
const line = fc.tuple(
  fc.constantFrom("", "", "  ", "  ", "   "),
  content,
  fc.constantFrom("", "", " ", " # c"),
);
const documents = fc
  .array(line, { minLength: 1, maxLength: 4 })
  .map((lines) => `top:\n${lines.map((parts) => parts.join("")).join("\n")}\n`);

test("the fast parser and the full parser agree on every document that the fast one accepts", async () => {
  const accepted = (await fc.sample(documents, { seed: 1, numRuns: 10_000 })).filter(parseSimpleYaml);
  expect(accepted.length).toBeGreaterThan(1000);
  for (const text of accepted) {
    // The fast parser rejects a directive, so this forces the full parser.
    const full = parseYaml(`%YAML 1.1\n---\n${text}`, JSON.stringify(text)).value;
    expect(JSON.stringify(parseSimpleYaml(text)), text).toBe(JSON.stringify(full));
  }
});
