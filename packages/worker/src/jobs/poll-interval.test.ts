import { expect, test } from "vitest";
import { getPollIntervalMillis } from "./poll-interval.ts";

test("the default interval keeps any fleet under 1,000 polls a second", () => {
  expect(getPollIntervalMillis({}, { pollInterval: 15 }, 10_000)).toBe(15_000);
  for (const hostCount of [15_000, 100_000, 1_000_000]) {
    const pollsPerSecond = hostCount / (getPollIntervalMillis({}, { pollInterval: 15 }, hostCount) / 1000);
    expect(pollsPerSecond).toBeCloseTo(900, 0);
  }
});

test("an interval from -P or from a task's poll is exact in a large fleet", () => {
  expect(getPollIntervalMillis({}, { pollInterval: 15, isPollIntervalExact: true }, 1e6)).toBe(15_000);
  expect(getPollIntervalMillis({ pollInterval: 2 }, { pollInterval: 15 }, 1e6)).toBe(2000);
});
