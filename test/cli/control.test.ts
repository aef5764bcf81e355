import { writeFileSync } from "node:fs";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { createLatch, parseRunSummary, startDetachedRun, waitForStatus } from "./operator.ts";

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startTestFleet({ hosts: 3 });
});
beforeEach(() => writeFileSync(fleet.executionLog.path, ""));
afterAll(() => fleet[Symbol.asyncDispose]());

const waitForStarts = (hosts: number) => waitUntil(() => fleet.executionLog.lines().length === hosts);

test("Ctrl-C pauses the hosts not yet launched, leaves the running job alone, and suggests the next commands", async () => {
  const latch = createLatch(fleet);
  const run = fleet.spawn(["run", "all", "-f", "1", "--", `${fleet.executionLog.append}; ${latch.wait}`]);
  await waitForStarts(1);
  const { code, stderr } = await run.kill("SIGINT");
  expect(code).toBe(99);
  for (const verb of ["resume", "attach", "cancel"])
    expect(stderr).toMatch(new RegExp(`hostwave ${verb} \\w+`));

  await latch.open();
  const paused = await fleet.hostwave(["attach", "last", "--json"]);
  expect(parseRunSummary(paused)).toMatchObject({ state: "paused", counts: { ok: 1 } });
  expect([paused.code, fleet.executionLog.lines().length]).toEqual([6, 1]);

  await fleet.hostwave(["resume", "last"]);
  expect((await fleet.hostwave(["attach", "last"])).code).toBe(0);
  expect(fleet.executionLog.starts()).toEqual({ web001: 1, web002: 1, web003: 1 });
});

test("neither a closed terminal nor Ctrl-C in attach changes the run", async () => {
  const latch = createLatch(fleet);
  const run = fleet.spawn(["run", "all", "-f", "1", "--", `${fleet.executionLog.append}; ${latch.wait}`]);
  await waitForStarts(1);
  await run.kill("SIGHUP");
  const attach = fleet.spawn(["attach", "last", "-v"]);
  await attach.waitFor("started on");
  expect((await attach.kill("SIGINT")).code).toBe(99);

  await latch.open();
  expect(parseRunSummary(await fleet.hostwave(["attach", "last", "--json"])).counts).toEqual({ ok: 3 });
});

test("a failing canary pauses the run with exit 6; cancel --pending ends it, and retry takes the rest", async () => {
  const job = `${fleet.executionLog.append}; [ $HOSTWAVE_HOST != web001 ]`;
  const { code, stderr } = await fleet.hostwave([
    "run",
    "all",
    "--batches",
    "1,100%",
    "--max-fail",
    "0",
    "--",
    job,
  ]);
  expect(stderr).toMatch(/is paused: .*\n.*hostwave resume [\s\S]*hostwave cancel \w+ --pending/);
  expect([code, fleet.executionLog.lines()]).toEqual([6, ["web001"]]);

  expect((await fleet.hostwave(["cancel", "last", "--pending"])).stdout).toBe(
    "Cancelled 2 hosts: web[002-003]\n",
  );
  const late = await fleet.hostwave(["pause", "last"]);
  expect(late).toMatchObject({ code: 1, stderr: expect.stringContaining("finished") });

  const retried = parseRunSummary(await fleet.hostwave(["retry", "last", "--state", "cancelled", "--json"]));
  expect(retried).toMatchObject({ counts: { ok: 2 }, retryOf: expect.any(String) });
  expect(fleet.executionLog.starts()).toEqual({ web001: 1, web002: 1, web003: 1 });

  const again = await fleet.hostwave(["retry", retried.retryOf, "--state", "cancelled"]);
  expect(again).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(`retried before, as ${retried.run}`),
  });
});

test("status shows the slowest hosts' last lines and who holds a lock; cancel reports what it stopped", async () => {
  const holder = await startDetachedRun(fleet, [
    "all",
    "--lock",
    "apt",
    "--",
    `echo unpacking; ${fleet.executionLog.append}; sleep 600`,
  ]);
  await waitForStarts(3);
  const waiter = await startDetachedRun(fleet, ["web001", "--lock", "apt", "-a", "true"]);
  await waitUntil(async () =>
    /Slowest +web00\d .* unpacking/.test((await fleet.hostwave(["status", holder])).stdout),
  );
  expect((await fleet.hostwave(["status", waiter])).stdout).toContain(`Waiting for run ${holder}`);

  expect((await fleet.hostwave(["cancel", holder, "-l", "web003"])).stdout).toBe(
    "Cancelled 1 host: web003\n",
  );
  expect((await fleet.hostwave(["cancel", holder])).stdout).toBe("Cancelled 2 hosts: web[001-002]\n");
  expect((await fleet.hostwave(["attach", waiter])).code).toBe(0);
  expect((await fleet.hostwave(["cleanup", holder])).stdout).toBe("Cleaned 3 hosts: web[001-003]\n");
});

test("--dry-run shows batches and rendered commands, and needs no Redis", async () => {
  const args = ["run", "all", "--dry-run", "--batches", "1,100%", "-a", "touch {{ inventory_hostname }}"];
  const { code, stdout } = await fleet.hostwave(args, {
    env: { HOSTWAVE_REDIS_URL: `redis+unix://${fleet.dir}/none` },
  });
  expect(stdout).toMatch(/^Batch 1 of 2, 1 host:\n {2}web001 \| .*touch web001\nBatch 2 of 2, 2 hosts:\n/);
  expect(code).toBe(0);
});

test("the same idempotency key gives the same run", async () => {
  const args = ["web001", "--idempotency-key", "deploy-7", "--", fleet.executionLog.append];
  const run = await startDetachedRun(fleet, args);
  expect(parseRunSummary(await fleet.hostwave(["run", "--json", ...args])).run).toBe(run);
  expect(fleet.executionLog.lines()).toEqual(["web001"]);
});

test("a zone with no worker is reported with the command that starts one; that worker can be resized and drained", async () => {
  const run = fleet.spawn(["run", "web001", "-e", "hostwave_zone=dc1", "-m", "ping"]);
  await run.waitFor(/No worker .* zone dc1.*hostwave worker --zone dc1/);
  const worker = await fleet.startWorker({ args: ["--zone", "dc1", "--concurrency", "4"] });
  expect((await run.finished).code).toBe(0);

  await fleet.hostwave(["workers", "resize", worker.id, "9"]);
  await waitUntil(async () => / dc1 +\d\/9 /.test((await fleet.hostwave(["workers"])).stdout));
  await fleet.hostwave(["workers", "drain", worker.id]);
  expect((await worker.finished).code).toBe(0);
});

test("give-up releases an unresponsive host, and refresh later records its real result", async () => {
  const latch = createLatch(fleet);
  const job = `${fleet.executionLog.append}; ${latch.wait}; echo done`;
  const run = await startDetachedRun(fleet, [
    "web001",
    "--grace",
    "1",
    "-P",
    "0.2",
    "--lock",
    "db",
    "--",
    job,
  ]);
  await waitForStatus(fleet, run, ({ counts }) => counts.running);
  await fleet.sshd.stop();
  const unresponsive = await fleet.hostwave(["attach", run]);
  expect(unresponsive).toMatchObject({ code: 4, stderr: expect.stringContaining(`hostwave refresh ${run}`) });
  expect((await fleet.hostwave(["give-up", run])).stdout).toBe("Gave up on 1 host: web001\n");

  await latch.open();
  await fleet.sshd.start();
  await fleet.hostwave(["refresh", run]);
  expect((await fleet.hostwave(["attach", run, "--fold"])).stdout).toMatch(
    /^web001 \(1 host\) \| CHANGED \| rc=0 >>\ndone\n/,
  );
});

test("a worker exits cleanly on SIGTERM, and a run then says that none is alive", async () => {
  const stopped = await fleet.workers[0]?.kill("SIGTERM");
  expect(stopped).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/^\s+at /m) });
  const { code, stderr } = await fleet.hostwave(["run", "web001", "-d", "-m", "ping"]);
  expect(stderr).toMatch(/No worker is alive.*hostwave worker\n/);
  expect(code).toBe(0);
});
