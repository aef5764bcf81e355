import { afterAll, beforeAll, expect, test } from "vitest";
import { type Fleet, startWorker } from "../../packages/cli/src/library.ts";
import { createLatch } from "../cli/operator.ts";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { findFreePort } from "../fleet/sshd.ts";
import { waitUntil } from "../fleet/wait-until.ts";

let testFleet: TestFleet;
let fleet: Fleet;

beforeAll(async () => {
  const closedPort = await findFreePort();
  testFleet = await startTestFleet({
    workers: 0,
    hostVars: (name) => (name === "web003" ? { ansible_port: closedPort } : {}),
  });
  fleet = await testFleet.connect();
  testFleet.addDisposable(
    await startWorker({ redis: testFleet.redis.url, secret: testFleet.secret, logLevel: "silent" }),
  );
});
afterAll(() => testFleet[Symbol.asyncDispose]());

const launchRun = (options) =>
  fleet.launch({ inventory: testFleet.inventory, pattern: "all", connectRetries: 0, ...options });

async function collectEvents(run, options) {
  const events = [];
  for await (const event of run.events(options)) events.push(event);
  return events;
}

test("poll reports an ended or unreachable host once, and a running one each time", async () => {
  const latch = createLatch(testFleet);
  const run = await launchRun({ command: `[ $HOSTWAVE_HOST = web001 ] || ${latch.wait}` });
  const poll = async () => Object.values(await run.poll()).map(Object.keys);
  await waitUntil(() => run.status().then(({ counts }) => counts.ok && counts.running && counts.unreachable));

  expect(await poll()).toEqual([["web001"], ["web003"], ["web002"]]);
  expect(await poll()).toEqual([[], [], ["web002"]]);
  await latch.open();
  await run.wait();
  expect(await poll()).toEqual([["web002"], [], []]);
});

test("a wait that times out does not affect the run, and a poll does not count as a change", async () => {
  const latch = createLatch(testFleet);
  const run = await launchRun({ pattern: "web001", command: latch.wait, pollInterval: 0.05 });

  await expect(run.wait({ timeout: 0.05 })).rejects.toMatchObject({ code: "wait_timeout" });
  await expect(run.wait({ signal: AbortSignal.abort("enough") })).rejects.toBe("enough");
  await waitUntil(async () => (await run.host("web001")).polls >= 3);
  expect(await run.status()).toMatchObject({ state: "running", changed: 0 });
  await latch.open();
  expect(await run.wait()).toMatchObject({ state: "finished", counts: { ok: 1 }, changed: 1 });
});

test("events resume from any cursor, on a handle in another fleet", async () => {
  const run = await launchRun({ command: "[ $HOSTWAVE_HOST = web001 ]" });
  await run.wait();
  const events = await collectEvents(run);
  const getEventTypes = (name) => events.filter(({ host }) => host === name).map(({ type }) => type);
  expect(testFleet.hosts.map((name) => getEventTypes(name).filter((type) => type !== "polled"))).toEqual([
    ["started", "ok"],
    ["started", "failed"],
    ["unreachable"],
  ]);
  expect(events.at(-1)).toMatchObject({ type: "run_finished", counts: { ok: 1, failed: 1, unreachable: 1 } });

  const same = await (await testFleet.connect()).getRun(run.id.slice(0, 8));
  for (const [index, { cursor }] of events.entries()) {
    expect(await collectEvents(same, { cursor })).toEqual(events.slice(index + 1));
  }
  await expect(collectEvents(same, { cursor: "soon" })).rejects.toMatchObject({ code: "bad_cursor" });
});

test("racing submissions with one key make one run, and another task with that key makes none", async () => {
  const options = { pattern: "web001", command: testFleet.executionLog.append, idempotencyKey: "build-17" };
  const before = (await fleet.runs()).length;

  const runs = await Promise.all(Array.from({ length: 8 }, () => launchRun(options)));
  expect(new Set(runs.map(({ id }) => id)).size).toBe(1);
  for (const change of [{ command: "true" }, { pattern: "web002" }]) {
    await expect(launchRun({ ...options, ...change })).rejects.toMatchObject({
      code: "idempotency_conflict",
    });
  }
  await runs[0].wait();
  expect(testFleet.executionLog.lines()).toEqual(["web001"]);
  expect(await fleet.runs()).toHaveLength(before + 1);
});

test.for([
  [{ maxRunning: 0 }, "--max-running"],
  [{ maxRunning: "101%" }, "--max-running"],
  [{ maxRuning: 1 }, "maxRuning"],
  [{ batches: [] }, "--batches"],
  [{ batchPause: 1 }, "--batches"],
  [{ maxFail: 0 }, "--max-fail"],
  [{ maxRunningPer: { rack: 1 } }, "rack"],
  [{ timeLimit: Number.NaN }, "-B"],
  [{ module: "shell" }, "not both"],
])("%j is refused before anything is stored", async ([options, expectedText]) => {
  const keys = await testFleet.redis.command("KEYS", "hostwave:run:*");
  await expect(launchRun({ command: "true", ...options })).rejects.toMatchObject({
    code: "bad_usage",
    message: expect.stringContaining(expectedText),
  });
  expect(await testFleet.redis.command("KEYS", "hostwave:run:*")).toHaveLength(keys.length);
});

test("a control action on a finished run throws run_finished, and changes nothing", async () => {
  const run = await launchRun({ pattern: "web001", command: "true" });
  const summary = await run.wait();
  for (const action of ["pause", "resume", "cancel"]) {
    await expect(run[action]()).rejects.toMatchObject({ code: "run_finished" });
  }
  expect(await run.results()).toEqual(summary);
});

test("a dry run gives each host's batch and command, and stores nothing", async () => {
  const before = await fleet.runs();
  const options = { inventory: testFleet.inventory, pattern: "all", args: "echo {{ inventory_hostname }}" };
  const { hosts, batches } = await fleet.dryRun({ ...options, batches: [1, "100%"] });
  expect(batches).toEqual([1, 2]);
  expect(hosts.at(-1)).toMatchObject({ host: "web003", batch: 2, command: "echo web003" });
  expect(await fleet.runs()).toHaveLength(before.length);
});
