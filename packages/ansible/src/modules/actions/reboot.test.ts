import { expect, test } from "vitest";
import type { Outcome } from "#core/model/outcome";
import { buildFailedOutcome, buildOkOutcome, simulatePlays } from "../../../../../test/play/simulate.ts";
import { ArgumentReader } from "../arguments/reader.ts";
import { beginReboot, handleRebootOutcome, type RebootJob } from "./reboot.ts";

/** Returns what follows `outcomes`, each of which is paired with its time in seconds. */
function advanceReboot(args: Record<string, unknown>, outcomes: [number, Outcome][]) {
  return outcomes.reduce<RebootJob | Outcome>(
    (job, [seconds, outcome]) => handleRebootOutcome((job as RebootJob).reboot, outcome, seconds * 1000),
    beginReboot(new ArgumentReader(args)),
  );
}

const REBOOTED_AT_90: [number, Outcome][] = [
  [0, buildOkOutcome({ stdout: "old" })],
  [0, buildOkOutcome()],
  [90, buildOkOutcome({ stdout: "new" })],
];

test("test_command gets the full reboot_timeout, however long the boot took", () => {
  const args = { reboot_timeout: 100, test_command: "probe" };
  expect(advanceReboot(args, [...REBOOTED_AT_90, [189, buildFailedOutcome()]])).toMatchObject({
    line: "probe",
    timeLimit: 100,
  });
  expect(advanceReboot(args, [...REBOOTED_AT_90, [190, buildFailedOutcome()]])).toMatchObject({
    error: { code: "reboot_timeout" },
    result: { changed: false, rebooted: true },
  });
});

test("elapsed includes post_reboot_delay", () => {
  expect(advanceReboot({ post_reboot_delay: 30 }, [...REBOOTED_AT_90, [95, buildOkOutcome()]])).toMatchObject(
    {
      result: { elapsed: 95 },
    },
  );
});

test("connect_timeout applies while waiting for the host to restart", async () => {
  const timeouts: unknown[] = [];
  await simulatePlays({ tasks: [{ reboot: { connect_timeout: 77 } }] }, (_line, _host, job) =>
    buildOkOutcome({ stdout: String(timeouts.push(job.destination.connection.timeout)) }),
  );
  expect(timeouts.map((timeout) => timeout === 77)).toEqual([false, false, true, false]);
});

test("raw and reboot run without the task's environment, which shell gets", async () => {
  const values: unknown[] = [];
  const tasks = [{ shell: "true" }, { raw: "true" }, { reboot: {} }];
  await simulatePlays({ environment: { COLOR: "red" }, tasks }, (_line, _host, job) =>
    buildOkOutcome({ stdout: String(values.push(job.environment?.COLOR)) }),
  );
  expect(values).toEqual(["red", ...Array(5).fill(undefined)]);
});
