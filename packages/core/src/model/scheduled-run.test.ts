import { expect, test } from "vitest";
import { deriveScheduledRunId, getRemainingResubmitMillis } from "./scheduled-run.ts";

test("only a run whose scheduled time is recent may be stored again", () => {
  expect(getRemainingResubmitMillis(deriveScheduledRunId("patch", Date.now() - 60_000))).toBeGreaterThan(
    240_000,
  );
  expect(getRemainingResubmitMillis(deriveScheduledRunId("patch", Date.now() - 86_400_000))).toBeUndefined();
  expect(getRemainingResubmitMillis("szzzzzzzzzzz")).toBeUndefined();
});
