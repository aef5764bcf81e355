import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { createLatch, parseRunSummary } from "../cli/operator.ts";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";

let fleet: TestFleet;
let logOffset = 0;

beforeAll(async () => {
  const hostVars = (name) => (name === "down" ? { ansible_port: 9 } : { rack: name });
  fleet = await startTestFleet({ hosts: ["down", "a", "b", "c"], hostVars });
});
afterAll(() => fleet[Symbol.asyncDispose]());
beforeEach(() => {
  logOffset = fleet.executionLog.lines().length;
});

const getStartedHosts = () => fleet.executionLog.lines().slice(logOffset);
const createFailingTask = () => ({ shell: `${fleet.executionLog.append}; false` });
const runJson = async (command, ...args) =>
  parseRunSummary(await fleet.hostwave([command, "--json", ...args]));

async function runPlay(keywords, ...flags) {
  await fleet.write("site.yml", JSON.stringify([{ hosts: "all", gather_facts: false, ...keywords }]));
  return runJson("play", "site.yml", "--connect-retries", "0", ...flags);
}

test("a failed canary pauses an ad hoc run with a lock, and resume starts the rest", async () => {
  const paused = await runJson(
    "run",
    "a,b,c",
    "--batches",
    "1,100%",
    "--lock",
    "apt",
    "--",
    createFailingTask().shell,
  );
  expect(paused).toMatchObject({ pause: { code: "batch_failed" }, counts: { failed: 1, waiting: 2 } });
  await fleet.hostwave(["resume", paused.run]);
  expect((await runJson("attach", paused.run)).counts).toEqual({ failed: 3 });
  expect(getStartedHosts().sort()).toEqual(["a", "b", "c"]);
});

test("a failed batch pauses a play under --batch-per, and cancel ends it", async () => {
  const paused = await runPlay(
    { tasks: [createFailingTask()] },
    "--limit",
    "a,b,c",
    "--batch-per",
    "ansible_port=2",
  );
  expect(paused).toMatchObject({ pause: { code: "batch_failed" }, counts: { failed: 2, waiting: 1 } });
  await fleet.hostwave(["cancel", paused.run]);
  expect((await runJson("attach", paused.run)).counts).toEqual({ failed: 2, cancelled: 1 });
});

test("a canary that is unreachable after a set_fact is replaced", async () => {
  const paused = await runPlay(
    { tasks: [{ set_fact: { version: 2 } }, createFailingTask()] },
    "--batches",
    "1,100%",
  );
  expect(paused.counts).toEqual({ unreachable: 1, failed: 1, waiting: 2 });
  expect(getStartedHosts()).toEqual(["a"]);
});

test("a canary on which the play skips every command is replaced", async () => {
  const tasks = [{ debug: { msg: "hello" } }, { ...createFailingTask(), when: "rack != 'a'" }];
  expect((await runPlay({ tasks }, "--limit", "a,b,c", "--batches", "1,100%")).counts).toEqual({
    ok: 1,
    failed: 1,
    waiting: 1,
  });
  expect(getStartedHosts()).toEqual(["b"]);
});

test("a canary that becomes unreachable after it ran a step pauses the play", async () => {
  const tasks = [{ shell: fleet.executionLog.append }, { ping: {}, vars: { ansible_port: 9 } }];
  const paused = await runPlay({ tasks }, "--limit", "a,b,c", "--batches", "1,100%");
  expect(paused).toMatchObject({ pause: { code: "batch_failed" }, counts: { unreachable: 1, waiting: 2 } });
});

test("an offline canary under serial is replaced, although the worker is killed meanwhile", async () => {
  const latch = createLatch(fleet);
  const tasks = [{ shell: `${fleet.executionLog.append}; ${latch.wait}; false` }];
  const { run } = await runPlay({ serial: [1, "100%"], tasks }, "--wait-offline", "1h", "-d");
  await waitUntil(() => getStartedHosts().length > 0);
  await fleet.workers[0].kill();
  await fleet.startWorker();
  await latch.open();
  await waitUntil(async () => (await runJson("status", run)).counts.cancelled === 2);
  expect(getStartedHosts()).toEqual(["a"]);
  await fleet.hostwave(["cancel", run]);
});

test("of several resumes that are submitted at once, only one starts", async () => {
  const { run } = await runPlay({ tasks: [createFailingTask()] }, "--limit", "a");
  const failedRun = await (await fleet.connect()).getRun(run);
  const resumes = await Promise.allSettled([1, 2, 3].map(() => failedRun.retry({ resume: true })));
  const started = resumes.filter(({ status }) => status === "fulfilled");
  expect(started).toHaveLength(1);
  await started[0].value.wait();
  expect(getStartedHosts()).toEqual(["a", "a"]);
});
