import { hash } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MAX_REGISTERED_BYTES } from "#ansible/modules/model/action";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { buildWaitCommand, runJsonCommand, startPlay, writePlay } from "./run-tasks.ts";

const LINE_COUNT = 300_000;
const expectedText = Array.from({ length: LINE_COUNT }, (_, index) => index + 1).join("\n");
const printLines = `seq ${LINE_COUNT}`;

function assertComplete(expression: string) {
  return { assert: { that: `${expression} | hash('sha256') == '${hash("sha256", expectedText)}'` } };
}

test("registered output over --max-output is complete, and its report is truncated", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  await fleet.write("library/report", `#!/bin/sh\nprintf '{"text": "%s"}' "$(${printLines} | paste -sd,)"\n`);
  await writePlay(fleet, [
    { shell: `${printLines}; ${printLines} >&2`, register: "direct" },
    assertComplete("direct.stdout"),
    assertComplete("direct.stderr"),
    {
      assert: { that: [`direct.stdout_lines | length == ${LINE_COUNT}`, "'stdout_truncated' not in direct"] },
    },
    { command: printLines, loop: [1, 2], register: "looped" },
    assertComplete("looped.results[1].stdout"),
    { shell: printLines, async: 60, poll: 0, register: "job" },
    {
      async_status: { jid: "{{ job.ansible_job_id }}" },
      register: "polled",
      until: "polled.finished",
      retries: 200,
      delay: 0.1,
    },
    assertComplete("polled.stdout"),
    { report: {}, register: "reported" },
    assertComplete("reported.text.split(',') | join('\n')"),
  ]);
  const { code, hosts } = await runJsonCommand(fleet, "play", "site.yml");
  expect(code, JSON.stringify(hosts.web001.error)).toBe(0);
  const { result } = hosts.web001.steps[0];
  expect(result).toMatchObject({ stdout_truncated: true, stdout_bytes: expectedText.length + 1 });
  expect(result.stdout.length).toBeLessThan(2 ** 20 + 100);
});

test("registered output of exactly the limit survives a killed worker", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  const flag = join(fleet.dir, "flag");
  await writePlay(fleet, [
    { shell: `yes ${"x".repeat(62)} | head -c ${MAX_REGISTERED_BYTES}`, register: "dump" },
    { shell: `${fleet.executionLog.append}; ${buildWaitCommand(flag)}` },
    { assert: { that: `dump.stdout_lines | length == ${Math.ceil(MAX_REGISTERED_BYTES / 63)}` } },
  ]);
  const run = await startPlay(fleet);
  await waitUntil(() => fleet.executionLog.lines().length > 0);
  await fleet.workers[0]?.kill();
  await fleet.write("flag", "");
  await fleet.startWorker();
  const { code, hosts } = await runJsonCommand(fleet, "attach", run);
  expect(code, JSON.stringify(hosts.web001.error)).toBe(0);
});

test("past the limit a registered step fails despite failed_when, and registers no stdout", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  const shell = `yes | head -c ${MAX_REGISTERED_BYTES + 1}`;
  await writePlay(fleet, [
    { shell },
    { shell, register: "dump", failed_when: false, ignore_errors: true },
    { assert: { that: ["dump is failed", "dump.stdout is undefined", "dump.stdout_lines is undefined"] } },
  ]);
  const { hosts } = await runJsonCommand(fleet, "play", "site.yml");
  expect(hosts.web001.steps).toMatchObject([
    { state: "ok" },
    { state: "failed", started: true, error: { code: "output_incomplete" } },
    { state: "ok" },
  ]);
});

test("registered output that is not UTF-8 fails the step instead of being altered", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  const shell = "printf 'caf\\351'";
  await writePlay(fleet, [
    { shell },
    { shell, register: "dump", ignore_errors: true },
    { assert: { that: ["dump is failed", "dump.stdout is undefined", "'not valid UTF-8' in dump.msg"] } },
  ]);
  const { hosts } = await runJsonCommand(fleet, "play", "site.yml");
  expect(hosts.web001.steps.map(({ state }) => state)).toEqual(["ok", "failed", "ok"]);
});
