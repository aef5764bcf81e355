import { expect, test } from "vitest";
import { startServer, submitRun } from "../dashboard/server.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { Program } from "../fleet/program.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { ensureReleaseBuild, getReleaseSkipReason } from "../release/build.ts";

const BACKTRACKS = String.raw`word | regex_search('^(\w+\s?)+$')`;
const FILLS_MEMORY = "range(5000) | map('center', 1000000) | map('upper') | list | length";

const buildPlaybook = (tasks, vars = {}) =>
  JSON.stringify([{ hosts: "all", gather_facts: false, strategy: "free", vars, tasks }]);

const buildBacktrackingInput = (hosts) =>
  `{{ 'a' * 60 ~ ('!' if inventory_hostname in ${JSON.stringify(hosts)} else '') }}`;

/** Only one of them may have been given the full time, or the last would fail long after the first. */
function expectStopped(results, hosts) {
  for (const host of hosts) {
    const error = { code: "template_timeout", message: expect.stringContaining(BACKTRACKS) };
    expect(results[host]).toMatchObject({ state: "failed", error });
  }
  expect(hosts.filter((host) => !results[host].error.message.includes("on another host"))).toHaveLength(1);
}

test("a runaway template fails only its own hosts, naming the expression, and other runs go on", async () => {
  await using fleet = await startTestFleet({ hosts: 10 });
  const { executionLog, hosts } = fleet;
  const [exhausts, ...others] = hosts;
  const [hanging, healthy] = [others.slice(0, -1), others.at(-1)];
  const vars = { word: buildBacktrackingInput(hanging) };
  const tasks = [
    { shell: executionLog.append },
    { debug: { msg: `{{ ${BACKTRACKS} }}` } },
    { debug: { msg: `{{ ${FILLS_MEMORY} }}` }, when: `inventory_hostname == '${exhausts}'` },
  ];
  await fleet.write("runaway.yml", buildPlaybook(tasks, vars));
  await fleet.write("other.yml", buildPlaybook([{ debug: { msg: "{{ 6 * 7 }}" } }]));
  const runaway = fleet.hostwave(["play", "runaway.yml", "--json"]);
  await waitUntil(() => executionLog.lines().length === hosts.length);
  expect((await fleet.hostwave(["play", "other.yml"])).code).toBe(0);

  const results = JSON.parse((await runaway).stdout).hosts;
  expect(results[healthy].state).toBe("ok");
  expectStopped(results, hanging);
  // On a busy machine its time may be up before its memory is.
  expect(results[exhausts]).toMatchObject({
    state: "failed",
    error: { message: expect.stringContaining(FILLS_MEMORY) },
  });
  expect(executionLog.lines()).toHaveLength(hosts.length);
  expect(fleet.workers.map((worker) => worker.running)).toEqual([true]);
});

test("a cancel ends hosts whose templates are stuck, and those that wait behind them", async () => {
  await using fleet = await startTestFleet({ hosts: 8 });
  const tasks = [
    { shell: fleet.executionLog.append },
    { debug: { msg: `{{ ${BACKTRACKS} }}` } },
    { shell: fleet.executionLog.append },
  ];
  await fleet.write("site.yml", buildPlaybook(tasks, { word: `${"a".repeat(60)}!` }));
  const run = (await fleet.hostwave(["play", "site.yml", "-d"])).stdout.trim();
  await waitUntil(() => fleet.executionLog.lines().length > 0);
  await fleet.hostwave(["cancel", run]);

  const { hosts } = JSON.parse((await fleet.hostwave(["attach", run, "--json"])).stdout);
  const states = Object.values(hosts).map(({ state }) => state);
  expect(states).toContain("cancelled");
  expect(states.filter((state) => state !== "cancelled" && state !== "failed")).toEqual([]);
  expect(new Set(fleet.executionLog.lines()).size).toBe(fleet.executionLog.lines().length);
});

test("a runaway template in a play that the release stored fails only its own hosts", {
  timeout: 480_000,
}, async ({ skip }) => {
  skip(getReleaseSkipReason() !== undefined, getReleaseSkipReason());
  const released = ensureReleaseBuild();
  await using fleet = await startTestFleet({ hosts: 4, workers: 0 });
  const [hanging, healthy] = [fleet.hosts.slice(0, -1), fleet.hosts.at(-1)];
  const tasks = [{ debug: { msg: `{{ ${BACKTRACKS} }}` } }, { shell: fleet.executionLog.append }];
  await fleet.write("site.yml", buildPlaybook(tasks, { word: buildBacktrackingInput(hanging) }));
  const options = { cwd: fleet.dir, env: fleet.env };
  const { stdout } = await new Program(process.execPath, [released, "play", "site.yml", "-d"], options)
    .finished;
  await fleet.startWorker();

  const results = JSON.parse((await fleet.hostwave(["attach", stdout.trim(), "--json"])).stdout).hosts;
  expectStopped(results, hanging);
  expect(results[healthy].state).toBe("ok");
  expect(fleet.executionLog.lines()).toHaveLength(1);
});

test("the server stops a runaway template that it renders at submit, and the other hosts run", async () => {
  await using fleet = await startTestFleet({ hosts: 4 });
  const [hanging, healthy] = [fleet.hosts.slice(0, -1), fleet.hosts.at(-1)];
  const word = `{% set word = ${buildBacktrackingInput(hanging).slice(2, -2)} %}`;
  const run = await submitRun(await startServer(fleet), {
    module: "shell",
    args: `echo ${word}{{ ${BACKTRACKS} }}`,
  });

  const results = JSON.parse((await fleet.hostwave(["attach", run, "--json"])).stdout).hosts;
  expectStopped(results, hanging);
  expect(results[healthy].state).toBe("ok");
});
