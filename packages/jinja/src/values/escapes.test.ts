import { expect, test } from "vitest";
import { decodeByteEscapes } from "./escapes.ts";

test.for([
  ["\\xff\\351\\t", "ffe909"],
  ["é", "c3a9"],
  ["\\u00e9", "5c7530306539"],
] as const)("as a delimiter of assemble, %s is the bytes %s", ([text, expected]) => {
  expect(decodeByteEscapes(text).toString("hex")).toBe(expected);
});
