import { expect, test } from "vitest";
import { createLatch, parseRunSummary } from "../cli/operator.ts";
import { checkpointRedis, readRedisStat } from "../faults/redis-faults.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";

const writePlaybook = (fleet, tasks) =>
  fleet.write("site.yml", JSON.stringify([{ hosts: "all", gather_facts: false, tasks }]));
const buildLogCommand = (fleet, word) => `echo "$HOSTWAVE_HOST ${word}" >> ${fleet.executionLog.path}`;

async function startPlay(fleet, tasks, options = {}) {
  return (await fleet.connect()).play({
    playbook: await writePlaybook(fleet, tasks),
    inventory: fleet.inventory,
    ...options,
  });
}

test.concurrent("--batch-per keeps a rack from being drained at once, and a pause says which hosts are half done", async () => {
  await using fleet = await startTestFleet({ hosts: 4, hostVars: (_, index) => ({ rack: index >> 1 }) });
  const latch = createLatch(fleet);
  const playbook = await writePlaybook(fleet, [
    { name: "Drain", shell: `${buildLogCommand(fleet, "drain")}; ${latch.wait}` },
    { name: "Undrain", shell: buildLogCommand(fleet, "undrain") },
  ]);
  const warned = await fleet.hostwave(["play", playbook, "--max-running-per", "rack=1", "--check"]);
  expect(warned.stderr).toContain("use --batch-per rack=1");

  const run = (await fleet.hostwave(["play", playbook, "--batch-per", "rack=1", "-d"])).stdout.trim();
  const waitUntilSettled = async () => parseRunSummary(await fleet.hostwave(["attach", run, "--json"]));
  await waitUntil(() => fleet.executionLog.lines().length === 2);
  await fleet.hostwave(["pause", run]);
  await latch.open();
  await waitUntilSettled();
  expect((await fleet.hostwave(["status", run])).stdout).toMatch(
    /^Half done +web\S*001,\S*003\S*: waiting at "Undrain"$/m,
  );

  await fleet.hostwave(["pause", run, "--after-batch"]);
  await fleet.hostwave(["resume", run]);
  const paused = await waitUntilSettled();
  expect(paused).toMatchObject({ state: "paused", counts: { ok: 2, waiting: 2 } });
  expect(paused.halfDone).toBeUndefined();
});

test.concurrent("hosts that add_host adds share the limits of --batch-per with each other and with the inventory's", async () => {
  await using fleet = await startTestFleet({ hosts: 1, hostVars: () => ({ rack: "old" }) });
  await fleet.write("group_vars/racked.yml", "rack: new");
  const added = [
    { name: "a", rack: "old" },
    { name: "b", rack: "new" },
    { name: "c", groups: "racked" },
    { name: "d", rack: "other" },
  ];
  const plays = [
    { tasks: added.map((host) => ({ add_host: host })) },
    { tasks: [{ debug: { msg: "{{ ansible_play_batch | join(' ') }}" } }] },
  ].map((startPlay) => ({ hosts: "all", gather_facts: false, ...startPlay }));
  const playbook = await fleet.write("site.yml", JSON.stringify(plays));
  const { hosts } = parseRunSummary(
    await fleet.hostwave(["play", playbook, "--batch-per", "rack=1", "--json"]),
  );
  const getBatch = (name) => hosts[name].steps.at(-1).result.msg;
  expect([getBatch("b"), getBatch("a")]).toEqual([`${fleet.hosts[0]} b d`, "a c"]);
});

test.concurrent("after a poll: 0 step, the first host that fails pauses the run", async () => {
  await using fleet = await startTestFleet({ hosts: 3 });
  const tasks = [
    { shell: "sleep 0.5", async: 60, poll: 0 },
    { shell: `${buildLogCommand(fleet, "bad")}; false` },
  ];
  const run = await startPlay(fleet, tasks, { maxRunning: 1, maxFail: 0 });
  expect(await run.wait()).toMatchObject({ pause: { code: "max_fail" }, counts: { failed: 1, waiting: 2 } });
  expect(fleet.executionLog.lines()).toEqual(["web001 bad"]);
});

test.concurrent("when Redis is rolled back to a point during an until loop, no later step runs again", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  const latch = createLatch(fleet);
  const run = await startPlay(fleet, [
    { shell: latch.wait, async: 600, poll: 0, register: "job" },
    {
      async_status: { jid: "{{ job.ansible_job_id }}" },
      register: "it",
      until: "it.finished",
      retries: 9999,
      delay: 0,
    },
    { name: "migrate", shell: `${buildLogCommand(fleet, "migrate")}; echo migrate` },
    { name: "last", shell: `${buildLogCommand(fleet, "last")}; echo last` },
  ]);
  const countAttempts = async () => (await run.host("web001")).steps?.length ?? 0;
  await waitUntil(async () => (await countAttempts()) > 2);
  const rollBack = await checkpointRedis(fleet.redis);
  const marked = await countAttempts();
  await waitUntil(async () => (await countAttempts()) > marked + 2);
  await latch.open();
  await run.wait();
  await rollBack();

  const { steps } = (await run.wait()).hosts.web001;
  expect(steps.slice(-2).map(({ step, result }) => [step.name, result.stdout])).toEqual([
    ["migrate", "migrate"],
    ["last", "last"],
  ]);
  expect(fleet.executionLog.lines()).toEqual(["web001 migrate", "web001 last"]);
});

test.concurrent("a step that kills three workers as they evaluate it fails its host with workers_died", async () => {
  await using fleet = await startTestFleet({ hosts: 1, workers: 4, workerArgs: ["--allow-local"] });
  const run = await startPlay(fleet, [{ debug: { msg: "{{ lookup('pipe', 'kill -9 $PPID') }}" } }]);
  expect((await run.wait()).hosts.web001).toMatchObject({ state: "failed", error: { code: "workers_died" } });
  expect(fleet.workers.filter(({ running }) => running)).toHaveLength(1);
});

test("ten times the items of a debug loop cost a follower at most thirteen times the bytes", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  const bytes = [];
  for (const items of [100, 1000]) {
    const run = await startPlay(fleet, [
      { debug: { msg: "{{ item }}" }, loop: `{{ range(${items}) | list }}` },
    ]);
    await run.wait();
    const before = await readRedisStat(fleet.redis, "total_net_output_bytes");
    let steps = 0;
    for await (const { type } of run.events()) steps += Number(type === "step");
    expect(steps).toBeGreaterThanOrEqual(items);
    bytes.push((await readRedisStat(fleet.redis, "total_net_output_bytes")) - before);
  }
  expect(bytes[1] / bytes[0]).toBeLessThan(13);
  expect(bytes[1]).toBeLessThan(2e6);
});
