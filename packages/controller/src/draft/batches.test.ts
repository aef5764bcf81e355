import { expect, test } from "vitest";
import { assignBatches, computeBatchSizes, isAmount, resolveHostCount } from "./batches.ts";

test.for([
  [[1, "10%", "100%"], 200, [1, 20, 179]],
  [[1, 2], 6, [1, 2, 2, 1]],
  [["10%"], 3, [1, 1, 1]],
  [undefined, 7, [7]],
])("batches of %j split %i hosts into %j", ([amounts, total, sizes]) => {
  expect(computeBatchSizes(amounts, total)).toEqual(sizes);
});

test("a percentage rounds down, but not because of binary fractions", () => {
  expect(resolveHostCount("1%", 199, 0)).toBe(1);
  expect(resolveHostCount("1%", 99, 0)).toBe(0);
  expect(resolveHostCount("8.2%", 1500, 0)).toBe(123);
});

test.for([0, -1, 1.5, "0%", "101%", "", "1e3", "5 ", Number.NaN, null])("%j is no limit", (amount) => {
  expect(isAmount(amount, 1)).toBe(false);
});

test("a host that --batch-per keeps out of a batch joins the first one with capacity for it", () => {
  const hosts = ["a1", "a2", "a3", "b1", "c1", "b2"];
  expect(assignBatches([1, 2], hosts, ([rack]) => [`1:${rack}`])).toEqual([
    ["a1"],
    ["a2", "b1"],
    ["a3", "c1"],
    ["b2"],
  ]);
});
