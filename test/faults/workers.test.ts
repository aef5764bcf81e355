import { describe, expect, test } from "vitest";
import { hostwavePath } from "../fleet/cli.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import type { WorkerProcess } from "../fleet/worker.ts";
import { isAlive, launchAndLose, startFaultFleet, TRANSITION_MARKERS } from "./fault-fleet.ts";
import { Relay } from "./relay.ts";

describe.concurrent("a worker", () => {
  test("suspended past the heartbeat timeout loses its hosts, changes nothing when it resumes, and works again", async () => {
    await using fleet = await startFaultFleet({ hosts: 4 });
    const [frozen] = fleet.workers;
    const run = await fleet.launchAndRun({ pollInterval: 0.5 });
    frozen?.signal("SIGSTOP");
    const other = await fleet.startWorker();
    fleet.finishJobs();
    const before = await fleet.expectRealResults(run);

    await other.kill();
    frozen?.signal("SIGCONT");
    const next = await (await fleet.launch({ command: "true" })).wait();
    expect(next.counts).toEqual({ ok: 4 });
    expect((await fleet.expectRealResults(run)).hosts).toEqual(before.hosts);
  });

  test("suspended past its queue lock just before a launch does not start the command again", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { worker, toRedis } = await fleet.startRelayedWorker();
    const sending = toRedis.holdAt(TRANSITION_MARKERS.send);
    const run = await fleet.launch();
    await sending;
    worker.signal("SIGSTOP");
    toRedis.release("up");
    await waitUntil(async () => (await run.host("web001")).started === null);
    const locks = (await fleet.redis.command("KEYS", "*:queue:*:lock")) as string[];
    expect(locks).toHaveLength(1);

    await fleet.startWorker();
    fleet.finishJobs();
    await fleet.expectRealResults(run);
    await waitUntil(async () => (await fleet.redis.command("EXISTS", ...locks)) === 0);
    worker.signal("SIGCONT");
    await waitUntil(
      async () => (await fleet.library.workers()).find(({ id }) => id === worker.id)?.busy === 0,
    );
    await fleet.expectRealResults(run);
  });

  test("whose connections to Redis are half open reconnects and continues", async () => {
    await using fleet = await startFaultFleet({ workers: 0 });
    const { toRedis } = await fleet.startRelayedWorker();
    const run = await fleet.launchAndRun({ pollInterval: 1 });
    toRedis.hold("up", "down");
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });

  test("whose own queue was left paused, by an interrupted removal, continues to work", async () => {
    await using fleet = await startFaultFleet();
    const run = await fleet.launchAndRun({ pollInterval: 0.5 });
    const [meta = ""] = (await fleet.redis.command("KEYS", "*:queue:worker.*:meta")) as string[];
    expect(await fleet.redis.command("HSET", meta, "paused", 1)).toBe(1);
    fleet.finishJobs();
    await fleet.expectRealResults(run);
    // It has the hosts' connections, so their next launches come by that queue.
    const next = await (await fleet.launch({ command: "true" })).wait();
    expect(next.counts).toEqual({ ok: next.total });
  });

  test("keeps one queue job for a running host through all its polls, and none once it has ended", async () => {
    await using fleet = await startFaultFleet({ hosts: 1 });
    const run = await fleet.launchAndRun({ pollInterval: 0.5 });
    const key = `hostwave:queue:worker.${fleet.workers[0]?.id}:delayed`;
    const readDelayedJobs = async () =>
      (await fleet.redis.command("ZRANGE", key, 0, -1, "WITHSCORES")) as string[];
    const waitForDueTimeAfter = (time: number) =>
      waitUntil(async () => {
        const found = await readDelayedJobs();
        return Number(found[1]) > time && found;
      });
    const [id, due] = await waitForDueTimeAfter(0);
    const { polls } = await run.host("web001");
    expect(await waitForDueTimeAfter(Number(due))).toEqual([id, expect.any(String)]);
    await waitUntil(async () => (await run.host("web001")).polls > polls);

    fleet.finishJobs();
    await fleet.expectRealResults(run);
    await waitUntil(async () => (await readDelayedJobs()).length === 0);
  });

  test("killed after the host started the command and before Redis knows does not start it again", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { worker, toRedis } = await fleet.startRelayedWorker();
    const recording = toRedis.holdAt(TRANSITION_MARKERS.running);
    const run = await fleet.launch();
    await recording;
    await waitUntil(() => fleet.executionLog.lines().length === 1);
    await worker.kill();
    expect(await run.host("web001")).toMatchObject({ state: "launching", started: null });

    await fleet.startWorker();
    await waitUntil(async () => (await run.host("web001")).state === "running");
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });

  test("killed before it stores a result leaves that on the host for the next worker", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { worker, toRedis } = await fleet.startRelayedWorker();
    const run = await fleet.launchAndRun();
    const recording = toRedis.holdAt(TRANSITION_MARKERS.end);
    fleet.finishJobs();
    await recording;
    await worker.kill();
    await fleet.startWorker();
    await fleet.expectRealResults(run);
  });

  test("killed after marking a job sent, whose launch never arrived, is followed by one that starts it", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run, worker, toHost } = await launchAndLose(fleet, "request");
    await worker.kill();
    toHost.cut();
    expect(fleet.executionLog.lines()).toEqual([]);
    await fleet.startWorker();
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });

  test("stalling three times over the same job does not make it fail", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const run = await fleet.launch();
    for (let stall = 0; stall < 3; stall++) {
      const toRedis = fleet.addDisposable(await Relay.to(fleet.redis.port));
      const recording = toRedis.holdAt(TRANSITION_MARKERS.running);
      const worker = fleet.spawn(["worker", "--redis", `redis://127.0.0.1:${toRedis.port}`]);
      await recording;
      await worker.kill();
    }
    expect(await run.host("web001")).toMatchObject({ state: "launching" });
    await fleet.startWorker();
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });

  test("started after all others were killed collects their results and launches the rest", async () => {
    await using fleet = await startFaultFleet({ hosts: 8, workers: 2 });
    const run = await fleet.launch({ maxRunning: 5 });
    await waitUntil(async () => (await run.status()).counts.running === 5);
    await Promise.all(fleet.workers.map((worker) => worker.kill()));
    const pids = Object.values((await run.results({ states: ["running"] })).hosts).map(
      ({ jid }) => fleet.readJobPids(jid).supervisor,
    );
    fleet.finishJobs();
    await waitUntil(() => !pids.some(isAlive));
    expect((await run.status()).counts).toEqual({ running: 5, waiting: 3 });

    await fleet.startWorker();
    await fleet.expectRealResults(run);
    for (const { id } of fleet.workers.slice(0, 2)) {
      await waitUntil(async () => String(await fleet.redis.command("KEYS", `*worker?${id}*`)) === "");
    }
  });

  test.each(["SIGINT", "SIGTERM"] as const)("releases its hosts on %s, and exits cleanly", async (signal) => {
    await using fleet = await startFaultFleet();
    const run = await fleet.launchAndRun({ pollInterval: 3600 });
    const { code, stderr } = await (fleet.workers[0] as WorkerProcess).kill(signal);
    expect(code).toBe(0);
    expect(
      stderr
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).msg),
    ).toEqual(["worker ready", "worker stopped"]);
    // It deregistered itself, with no heartbeat timeout.
    expect(await fleet.library.workers()).toEqual([]);
    expect(await fleet.redis.command("KEYS", "*:worker:*")).toEqual([]);

    await fleet.startWorker();
    await waitUntil(async () => Object.values((await run.results()).hosts).every(({ polls }) => polls > 0));
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });

  test("whose clock is an hour off launches, polls, and takes over from one that is off the other way", async () => {
    await using fleet = await startFaultFleet({ workers: 0 });
    const startSkewed = (hours: number) => {
      const skew = `const Real = Date, now = () => Real.now() + ${hours} * 3600e3;
        globalThis.Date = class extends Real {
          static now = now;
          constructor(...given) { super(...(given.length ? given : [now()])); }
        };`;
      const preload = `data:text/javascript,${encodeURIComponent(skew)}`;
      return fleet.startWorker({ program: ["--import", preload, hostwavePath, "worker"] });
    };
    const ahead = await startSkewed(1);
    expect(ahead.logs()[0]?.time).toBeGreaterThan(Date.now() + 3000e3);
    const run = await fleet.launchAndRun({ pollInterval: 0.2, startWithin: 600, timeLimit: 600 });
    const waitForPolls = async () => {
      const { polls } = await run.host("web001");
      await waitUntil(async () => (await run.host("web001")).polls > polls + 2);
    };
    await waitForPolls();
    await startSkewed(-1);
    await ahead.kill();
    await waitForPolls();
    fleet.finishJobs();
    const { hosts } = await fleet.expectRealResults(run);
    expect(Math.abs(Date.parse(hosts.web001?.endedAt ?? "") - Date.now())).toBeLessThan(600e3);
  });

  test("stops cleanly in the middle of a launch, with Redis down", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run, worker, toHost } = await launchAndLose(fleet, "reply");
    await fleet.redis.kill();
    const { code, stderr } = await worker.kill("SIGTERM");
    expect(code).toBe(0);
    expect(stderr).not.toMatch(/^[^{\n]|"stack"/m);

    toHost.cut();
    await fleet.redis.start();
    await fleet.startWorker();
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });
});
