import { expect, test } from "vitest";
import { suggestNextSteps } from "./advice.ts";

test("for a run that awaits approval, the advice is to approve it, since a resume is refused", () => {
  const status = { run: "r1", state: "paused", counts: {}, pause: { code: "approval", message: "waits" } };
  const advice = suggestNextSteps(status as never, {});
  expect(advice).toMatch(/hostwave approve r1.*\n.*hostwave reject r1/);
  expect(advice).not.toContain("resume");
});
