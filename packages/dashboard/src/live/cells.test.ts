import * as fc from "fast-check";
import { expect, test } from "vitest";
import { cellKinds, decodeCells, encodeCells } from "./cells.ts";

const cell = fc.nat(cellKinds.length - 1);

test("cells round-trip, as a full frame or as a delta", async () => {
  await fc.assert(
    fc.property(fc.array(fc.tuple(cell, cell), { maxLength: 200 }), (pairs) => {
      const before = Uint8Array.from(pairs, ([old]) => old);
      const cells = Uint8Array.from(pairs, ([old, changed]) => (changed % 2 ? old : changed));
      expect(decodeCells(encodeCells(cells), cells.length)).toEqual(cells);
      expect(decodeCells(encodeCells(cells, before), cells.length, before)).toEqual(cells);
    }),
    { seed: 6 },
  );
});

test("a small change to a large run is a few bytes", () => {
  const before = new Uint8Array(50_000);
  const cells = before.slice().fill(cellKinds.indexOf("ok"), 4000, 4002);
  expect(encodeCells(cells, before)).toBe("-4000d2-45998");
});
