import { expect, test } from "vitest";
import { getRunExitCode } from "./exit-code.ts";

test.each([
  [{ ok: 1, skipped: 1 }, 0],
  [{ ok: 1, failed: 1 }, 2],
  [{ timed_out: 1 }, 2],
  [{ cancelled: 1 }, 2],
  [{ lost: 1 }, 2],
  [{ failed: 1, unreachable: 1 }, 4],
  [{ lost: 1, unknown: 1 }, 4],
])("a finished run with %j exits %i", (counts, code) => {
  expect(getRunExitCode({ state: "finished", counts })).toBe(code);
});

test.each(["running", "paused"] as const)("a %s run exits 6, whatever has failed so far", (state) => {
  expect(getRunExitCode({ state, counts: { failed: 1, unreachable: 1, waiting: 1 } })).toBe(6);
});
