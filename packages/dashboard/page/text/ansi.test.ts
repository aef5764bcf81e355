import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseAnsi } from "./ansi.ts";

const stripStyles = (output: string): string =>
  parseAnsi(output)
    .map(({ text }) => text)
    .join("");

test("colours and emphasis become styles, whichever palette names them", () => {
  expect(parseAnsi("a\x1b[1;31mb\x1b[22;38;5;46mc\x1b[38;2;0;0;250md\x1b[me")).toEqual([
    { text: "a" },
    { text: "b", bold: true, colour: 1 },
    { text: "c", bold: false, colour: 2 },
    { text: "d", bold: false, colour: 4 },
    { text: "e" },
  ]);
});

test("a host cannot hide text, move the cursor or make a link", () => {
  expect(parseAnsi("\x1b[8;48;5;1mhidden")).toEqual([{ text: "hidden" }]);
  expect(stripStyles("bad\x1b[2K\rgood \x1b]8;;https://example.com\x07link\x1b]8;;\x07")).toBe(
    "bad\ngood link",
  );
});

test("no control character or reordering mark gets through", async () => {
  const unit = fc.constantFrom(..."\x1b[]0;m\x07\x00\x9b\u202e\\a\r\n");
  await fc.assert(
    fc.property(fc.string({ unit, maxLength: 30 }), (output) => {
      expect(stripStyles(output).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    }),
    { seed: 6 },
  );
});
