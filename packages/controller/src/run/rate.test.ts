import { expect, test } from "vitest";
import { estimateRate } from "./rate.ts";

const start = 1_000_000;
const progress = {
  total: 100,
  counts: { ok: 75, running: 25 },
  firstLaunchAt: start,
  latestEndAfter: 60_000,
  pausedFor: 0,
  policy: {},
};

test("the time left counts down between one host's end and the next, and leaves out pauses", () => {
  expect(estimateRate(progress, start + 60_000)).toEqual({ rate: 1.25, secondsLeft: 20 });
  expect(estimateRate(progress, start + 75_000)).toEqual({ rate: 1, secondsLeft: 5 });
  expect(estimateRate({ ...progress, pausedFor: 15_000 }, start + 75_000).secondsLeft).toBe(20);
});

test("there is no estimate once the remaining hosts have outlasted it", () => {
  expect(estimateRate(progress, start + 150_000)).toEqual({ rate: 0.5 });
});
