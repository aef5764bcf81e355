import * as fc from "fast-check";
import { expect, test } from "vitest";
import { sanitizeText, toSafeJson } from "./sanitize.ts";

const anyText = fc.string({
  unit: fc.oneof(
    fc.constantFrom(..."\x1b[0m\r\n\x9b\x7f\u202e"),
    fc.string({ unit: "binary", maxLength: 1 }),
  ),
});
const CONTROL_CHARACTER = /[^\P{Cc}\n\t]|\u202e/u;

test("colours are dropped, and every other control character is escaped", () => {
  expect(sanitizeText("\x1b[1;31mred\x1b[0m\r\n\x1b]0;title\x07\x1b[2J50%\r100%\tdéjà")).toBe(
    "red\n\\x1b]0;title\\x07\\x1b[2J50%\\r100%\tdéjà",
  );
});

test("sanitized text has no control characters, and sanitized JSON is lossless", async () => {
  await fc.assert(
    fc.property(anyText, (text) => {
      expect(sanitizeText(text) + toSafeJson(text)).not.toMatch(CONTROL_CHARACTER);
      expect(JSON.parse(toSafeJson(text))).toBe(text);
    }),
    { seed: 3, numRuns: 500 },
  );
});
