import { expect, test } from "vitest";
import { formatDuration, truncateText } from "./text.ts";

test("a duration has at most two units, and never reads 60 of one", () => {
  expect([-1, 0.42, 9.99, 59.7, 185, 3599.8, 7830, 273_600].map(formatDuration)).toEqual([
    ...["0.0s", "0.4s", "10s", "1m00s", "3m05s", "1h00m", "2h10m", "3d04h"],
  ]);
});

test("truncation does not split a character", () => {
  expect([truncateText("😀".repeat(5), 5), truncateText("😀".repeat(6), 5)]).toEqual([
    "😀😀😀😀😀",
    "😀😀...",
  ]);
});
