import { expect, test } from "vitest";
import { toExtraVariables } from "./parameters.ts";

test("a value on which the pattern would backtrack for ever is refused", () => {
  const declared = { note: { type: "string", pattern: String.raw`(\w+\s?)+` } } as const;
  expect(toExtraVariables(declared, { note: "two words" })).toHaveProperty("note");
  expect(() => toExtraVariables(declared, { note: `${"a".repeat(60)}!` })).toThrow(
    "must be text that matches",
  );
});
