import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { HEARTBEAT_TIMEOUT_MILLIS } from "#store/workers/worker-registry";
import { waitUntil } from "../fleet/wait-until.ts";
import { startFaultFleet, TRANSITION_MARKERS } from "./fault-fleet.ts";
import { checkpointRedis, dropQueues, fillRedis, readRedisStat } from "./redis-faults.ts";
import { startSentinel } from "./sentinel.ts";

describe.concurrent("when Redis", () => {
  test("is down for longer than the heartbeat timeout, each worker keeps its hosts", async () => {
    await using fleet = await startFaultFleet({ hosts: 8, workers: 3, workerArgs: ["--concurrency", "1"] });
    const run = await fleet.launchAndRun({ pollInterval: 0.5 });
    await fleet.redis.kill();
    await sleep(HEARTBEAT_TIMEOUT_MILLIS + 1000);
    await fleet.redis.start();
    const restartedAt = Date.now();
    const polledSince = (time: number) => async () =>
      Object.values((await run.results()).hosts).every(({ polledAt = "" }) => Date.parse(polledAt) > time);
    await waitUntil(polledSince(restartedAt + 5000));
    fleet.finishJobs();
    await fleet.expectRealResults(run);
    expect(fleet.sshd.logins()).toBe(8);
  });

  test("loses its queue jobs, launches and polls are both reissued", async () => {
    await using fleet = await startFaultFleet({ hosts: ["a1", "a2", "b1", "b2"] });
    const [worker] = fleet.workers;
    const polling = await fleet.launchAndRun({ pattern: "a1,a2", pollInterval: 1 });
    worker?.signal("SIGSTOP");
    const launching = await fleet.launch({ pattern: "b*" });
    await waitUntil(async () => String(await fleet.redis.command("KEYS", `*:queue:*${launching.id}-1-*`)));
    expect(await dropQueues(fleet.redis)).toBeGreaterThan(0);
    worker?.signal("SIGCONT");
    fleet.finishJobs();
    expect((await polling.wait()).counts).toEqual({ ok: 2 });
    expect((await launching.wait()).counts).toEqual({ ok: 2 });
    expect(fleet.executionLog.starts()).toEqual({ a1: 1, a2: 1, b1: 1, b2: 1 });
  });

  test("is rolled back to before any launch, ended jobs are read again and none starts twice", async () => {
    await using fleet = await startFaultFleet({ hosts: 4, workers: 0 });
    const run = await fleet.launch();
    const rollBack = await checkpointRedis(fleet.redis);
    const worker = await fleet.startWorker();
    fleet.finishJobs();
    await fleet.expectRealResults(run);

    worker.signal("SIGSTOP");
    await rollBack();
    expect((await run.status()).counts).toEqual({ queued: 4 });
    worker.signal("SIGCONT");
    await fleet.expectRealResults(run);
  });

  test("is rolled back under a worker that is polling, the worker finds its jobs again", async () => {
    await using fleet = await startFaultFleet({ hosts: 4, workers: 0 });
    const run = await fleet.launch({ pollInterval: 0.5 });
    const rollBack = await checkpointRedis(fleet.redis);
    await fleet.startWorker();
    await waitUntil(async () => (await run.status()).counts.running === 4);
    await rollBack();
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });

  test("loses an output just before the result that references it, the output is collected again", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { toRedis } = await fleet.startRelayedWorker();
    const run = await fleet.launchAndRun({ command: `${fleet.command}; seq 1000`, pollInterval: 1 });
    const rollBack = await checkpointRedis(fleet.redis);
    const recording = toRedis.holdAt(TRANSITION_MARKERS.end);
    fleet.finishJobs();
    await recording;
    await rollBack();
    const { hosts } = await run.wait();
    expect(hosts.web001?.result?.stdout_lines).toHaveLength(1002);
    expect(fleet.executionLog.starts()).toEqual({ web001: 1 });
  });

  test("is out of memory, a new run is rejected entirely, and a live one continues once memory is free", async () => {
    await using fleet = await startFaultFleet({ hosts: 4 });
    const run = await fleet.launch({ maxRunning: 2, pollInterval: 0.5 });
    await waitUntil(async () => (await run.status()).counts.running === 2);
    const removeMemoryLimit = await fillRedis(fleet.redis);
    fleet.finishJobs();
    const refused = await fleet.hostwave(["run", "all", "--", fleet.executionLog.append]);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("is out of memory") });
    await waitUntil(() => fleet.workers[0]?.logs().some(({ msg }) => /memory|OOM/.test(msg)));

    await removeMemoryLimit();
    await fleet.expectRealResults(run);
    expect(await fleet.library.runs()).toHaveLength(1);
  });

  test("is out of memory, workers limit their retries, and still remove expired runs", async () => {
    await using fleet = await startFaultFleet({ hosts: 30, workerArgs: ["--concurrency", "1"] });
    await (await fleet.launch({ pattern: "web001", command: "true", keep: 5 })).wait();
    await fleet.launch();
    await waitUntil(() => fleet.executionLog.lines().length > 0);
    await fillRedis(fleet.redis);
    const startedAt = performance.now();
    await waitUntil(async () => (await fleet.library.runs()).length === 1);
    const seconds = (performance.now() - startedAt) / 1000;
    expect(await readRedisStat(fleet.redis, "errorstat_OOM")).toBeLessThan(50 * (seconds + 1));
    expect(await fleet.library.workers()).toHaveLength(1);
  });

  test("is out of memory, a run can still be paused and cancelled", async () => {
    await using fleet = await startFaultFleet();
    const run = await fleet.launch({ maxRunning: 1 });
    await waitUntil(() => fleet.executionLog.lines().length === 1);
    const removeMemoryLimit = await fillRedis(fleet.redis);
    await run.pause();
    expect((await run.cancel({ timeout: 0 })).cancelled).toEqual(["web002", "web003"]);
    await removeMemoryLimit();
    expect((await run.wait()).counts).toEqual({ cancelled: 3 });
    expect(fleet.executionLog.starts()).toEqual({ web001: 1 });
  });

  test("is killed and restarted, the run and the command that follows it continue", async () => {
    await using fleet = await startFaultFleet({ hosts: 6, workers: 2 });
    const follower = fleet.spawn(["run", "all", "--max-running", "3", "-o", "--", fleet.command]);
    await waitUntil(() => fleet.executionLog.lines().length === 3);
    const run = await fleet.library.getRun("last");
    await waitUntil(async () => (await run.status()).counts.running === 3);
    const { hosts } = await run.results({ states: ["running"] });
    await fleet.redis.kill();
    fleet.finishJobs();
    await waitUntil(() => Object.values(hosts).every(({ jid }) => fleet.hasEnded(jid)));
    await fleet.redis.start();

    const { code, stdout } = await follower.finished;
    expect(code).toBe(0);
    expect(stdout.match(/^web\d+(?= \| CHANGED)/gm)?.sort()).toEqual(fleet.hosts);
    await fleet.expectRealResults(run);
  });

  test("fails over under Sentinel, the run and the command that follows it continue", async () => {
    await using fleet = await startFaultFleet({ hosts: 6, workers: 0 });
    const { url, replica } = fleet.addDisposable(await startSentinel(fleet.redis));
    const env = { HOSTWAVE_REDIS_URL: url };
    await fleet.startWorker({ env });
    const follower = fleet.spawn(
      ["run", "all", "--max-running", "3", "--json", "-P", "1", "--", fleet.command],
      {
        env,
      },
    );
    await waitUntil(() => fleet.executionLog.lines().length === 3);
    await fleet.redis.kill();
    fleet.finishJobs();

    const { code, stdout, stderr } = await follower.finished;
    expect(code, stderr).toBe(0);
    const { hosts } = JSON.parse(stdout);
    for (const host of fleet.hosts) expect(hosts[host].result.stdout).toBe(`${host} began\nended`);
    expect(fleet.executionLog.lines().sort()).toEqual(fleet.hosts);
    expect(await replica.command("ROLE")).toContain("master");
  });

  test("has a replica that does not confirm, nothing launches until it does", async () => {
    await using fleet = await startFaultFleet({ hosts: 20, workers: 0 });
    const { url, replica } = fleet.addDisposable(await startSentinel(fleet.redis));
    const run = await fleet.launch();
    replica.process.signal("SIGSTOP");
    const worker = await fleet.startWorker({ env: { HOSTWAVE_REDIS_URL: url } });
    // One WAIT per host in sequence would delay the worker's heartbeats beyond the timeout.
    await waitUntil(() => worker.logs().filter(({ msg }) => msg.includes("no replica")).length >= 20);
    expect(await readRedisStat(fleet.redis, "cmdstat_wait")).toBeLessThan(20);
    expect(fleet.executionLog.lines()).toEqual([]);

    replica.process.signal("SIGCONT");
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });
});
