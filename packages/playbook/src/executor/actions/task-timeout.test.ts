import { expect, test } from "vitest";
import { buildOkOutcome, buildOutcome, simulatePlays } from "../../../../../test/play/simulate.ts";

/** Runs `task` with `timeout: 20`, then a command that shows its result. Returns the jobs' lines. */
async function runWithTimeout(
  task: object,
  respond?: Parameters<typeof simulatePlays>[1],
): Promise<string[]> {
  const tasks = [
    { ...task, timeout: 20, register: "waited", ignore_errors: true },
    { shell: "result {{ waited is failed }} {{ waited.timedout.period | default('none') }}" },
  ];
  return (await simulatePlays({ tasks }, respond)).ran;
}

test("timeout bounds all the tries of wait_for_connection, and its delay", async () => {
  const timeLimits: unknown[] = [];
  const lines = await runWithTimeout({ wait_for_connection: { delay: 4, sleep: 6 } }, (line, _host, job) => {
    if (line !== "ping") return buildOkOutcome();
    timeLimits.push(job.timeLimit);
    return buildOutcome("unreachable", false);
  });
  expect(timeLimits).toEqual([16, 10, 4]);
  expect(lines.at(-1)).toBe("a: result True 20");
});

test("timeout bounds a reboot whose boot id never changes", async () => {
  const lines = await runWithTimeout({ reboot: { reboot_command: "restart" } }, () =>
    buildOkOutcome({ stdout: "same" }),
  );
  expect(lines.filter((line) => line.endsWith("restart"))).toHaveLength(1);
  expect(lines.at(-1)).toBe("a: result True 20");
});

test.for([
  [{ pause: { seconds: 30 } }, ["a: result True 20"]],
  [{ pause: { seconds: 10 } }, ["a: result False none"]],
  [{ wait_for_connection: { delay: 30 } }, ["a: result True 20"]],
  [{ wait_for_connection: { delay: 10 } }, ["a: ping", "a: result False none"]],
] as const)("timeout ends the delay of %j only if that is longer", async ([task, expected]) => {
  expect(await runWithTimeout(task)).toEqual(expected);
});
