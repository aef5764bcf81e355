import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createUser, isRoot } from "../fleet/users.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { hasNamespaces } from "../host/machine.ts";
import {
  type FaultFleet,
  launchAndLose,
  startFaultFleet,
  TRANSITION_MARKERS,
  waitForRunAge,
} from "./fault-fleet.ts";
import { Relay } from "./relay.ts";

/** Loses a launch's request or reply inside a window, and returns when the window has closed. */
async function launchUntilWindowCloses(fleet: FaultFleet, lost: "request" | "reply") {
  const closes = Date.now() + 20_000;
  const formatTime = (time: number) => new Date(time).toISOString().slice(11, 19);
  const launch = await launchAndLose(fleet, lost, {
    window: `${formatTime(closes - 60_000)}-${formatTime(closes)} UTC`,
  });
  await launch.worker.kill();
  await waitUntil(() => Date.now() > closes);
  return launch;
}

describe.concurrent("a launch whose reply is lost", () => {
  test("is found again over a new connection", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run, toHost } = await launchAndLose(fleet, "reply");
    toHost.cut();
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });

  test("ends unknown if the host then refuses connections, until `refresh` gets its real result", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run, toHost } = await launchAndLose(fleet, "reply", { grace: 1 });
    await toHost.refuse();
    const unknown = { state: "unknown", started: null };
    const { code, stdout } = await fleet.hostwave(["attach", run.id, "--json"]);
    expect([code, JSON.parse(stdout).hosts.web001]).toMatchObject([4, unknown]);
    expect(await run.refresh()).toMatchObject([{ ...unknown, error: { code: "connection_refused" } }]);

    await toHost.listen();
    expect(await run.refresh()).toMatchObject([{ state: "running", started: true }]);
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });

  test.skipIf(!isRoot)(
    "is not started again by a worker that logs in as another user (needs root)",
    async () => {
      await using other = await createUser();
      await using fleet = await startFaultFleet({ hosts: 1, workers: 0, vars: { ansible_user: "" } });
      const { run, worker, toHost } = await launchAndLose(fleet, "reply", {
        workerArgs: ["-u", fleet.sshd.user],
      });
      await worker.kill();
      toHost.cut();
      const otherUserWorker = await fleet.startWorker({ args: ["-u", other.name] });
      expect((await run.wait()).hosts.web001).toMatchObject({
        state: "unknown",
        started: null,
        error: { code: "host_changed", message: expect.stringContaining(`the login is now ${other.name}`) },
      });

      await otherUserWorker.kill("SIGTERM");
      await fleet.startWorker({ args: ["-u", fleet.sshd.user] });
      fleet.finishJobs();
      await run.refresh();
      await fleet.expectRealResults(run);
    },
  );

  test("is not started again once the job directory has been emptied", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run, toHost } = await launchAndLose(fleet, "reply");
    rmSync(fleet.jobDir, { recursive: true });
    toHost.cut();
    const unknown = { state: "unknown", started: null, error: { code: "host_changed" } };
    expect((await run.wait()).hosts.web001).toMatchObject(unknown);
    expect(await run.refresh()).toMatchObject([unknown]);
    expect(fleet.executionLog.starts()).toEqual({ web001: 1 });
  });

  test.skipIf(!hasNamespaces).each(["", "/$JID.log"])(
    "is not started again after a reboot that lost jobs%s (needs namespaces)",
    async (lost) => {
      await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
      const { run, toHost } = await launchAndLose(fleet, "reply");
      const { jid } = await run.host("web001");
      await fleet.reboot(() => rmSync(fleet.jobDir + lost.replace("$JID", jid), { recursive: true }));
      toHost.cut();
      expect((await run.wait()).hosts.web001).toMatchObject({
        state: "unknown",
        started: null,
        error: { code: "host_changed", message: expect.stringContaining("rebooted") },
      });
      expect(fleet.executionLog.starts()).toEqual({ web001: 1 });
    },
  );

  test("keeps its real result when its window closes meanwhile", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run } = await launchUntilWindowCloses(fleet, "reply");
    await fleet.startWorker();
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });

  test("keeps its real result when --start-within runs out meanwhile", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run, toHost } = await launchAndLose(fleet, "reply", { startWithin: 20 });
    await waitForRunAge(run, 20);
    toHost.cut();
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });
});

describe.concurrent("a launch that is delayed in transit", () => {
  test("starts nothing when it arrives after another worker's", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run, worker, toHost } = await launchAndLose(fleet, "request");
    await worker.kill();
    await fleet.startWorker();
    fleet.finishJobs();
    await fleet.expectRealResults(run);
    expect((await run.cleanup()).cleaned).toEqual(["web001"]);
    await toHost.deliverLate();
    await fleet.expectRealResults(run);
  });

  test("starts nothing when it arrives after a cancel", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run, worker, toHost } = await launchAndLose(fleet, "request");
    await worker.kill();
    expect(await run.cancel({ timeout: 0 })).toMatchObject({ cancelled: [], unconfirmed: ["web001"] });
    await fleet.startWorker();
    expect((await run.wait()).hosts.web001).toMatchObject({ state: "cancelled", started: false });
    await toHost.deliverLate();
    expect(fleet.readClaims((await run.host("web001")).jid)).toEqual(["withdrawn"]);
    expect(fleet.executionLog.lines()).toEqual([]);
  });

  test("is not sent again once its window has closed, and starts nothing when it arrives", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run, toHost } = await launchUntilWindowCloses(fleet, "request");
    await fleet.startWorker();
    const host = (await run.wait()).hosts.web001;
    expect(host).toMatchObject({ state: "cancelled", started: false, error: { code: "window_closed" } });
    await toHost.deliverLate();
    expect(fleet.readClaims(host.jid)).toEqual(["withdrawn"]);
    expect(fleet.executionLog.lines()).toEqual([]);
  });

  test("ends unknown while the host is unreachable, and `refresh` then proves that it never started", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run, toHost } = await launchAndLose(fleet, "request", { grace: 0 });
    await toHost.refuse();
    expect((await run.wait()).hosts.web001).toMatchObject({ state: "unknown", started: null });
    await toHost.listen();
    const { code, stdout } = await fleet.hostwave(["refresh", run.id, "--json"]);
    expect([code, JSON.parse(stdout).hosts.web001]).toMatchObject([
      0,
      { state: "cancelled", started: false, error: { code: "never_started" } },
    ]);
    expect(fleet.executionLog.lines()).toEqual([]);
  });

  test("is dropped when no worker has taken it within --start-within", async () => {
    await using fleet = await startFaultFleet({ workers: 0 });
    const run = await fleet.launch({ startWithin: 0.5 });
    await waitForRunAge(run, 0.5);
    await fleet.startWorker();
    for (const host of Object.values((await run.wait()).hosts)) {
      expect(host).toMatchObject({ state: "cancelled", started: false, error: { code: "start_expired" } });
    }
    expect(fleet.sshd.logins()).toBe(0);
  });
});

describe.concurrent("a controller that is killed while it submits", () => {
  async function submitUntilCommit(fleet: FaultFleet) {
    const toRedis = fleet.addDisposable(await Relay.to(fleet.redis.port));
    const committing = toRedis.holdAt(TRANSITION_MARKERS.commit);
    const controller = fleet.spawn([
      "run",
      "all",
      "--redis",
      `redis://127.0.0.1:${toRedis.port}`,
      "--",
      fleet.command,
    ]);
    await committing;
    return { toRedis, controller };
  }

  test("just before the commit leaves no run, and only keys that expire", async () => {
    await using fleet = await startFaultFleet();
    const { controller } = await submitUntilCommit(fleet);
    await controller.kill();
    const staged = (await fleet.redis.command("KEYS", "*:run:*")) as string[];
    expect(staged).not.toEqual([]);
    for (const key of staged) expect(await fleet.redis.command("TTL", key), key).toBeGreaterThan(0);
    expect(await fleet.library.runs()).toEqual([]);
    fleet.finishJobs();
    await fleet.expectRealResults(await fleet.launch());
  });

  test("just after the commit leaves a complete run, although it enqueued nothing", async () => {
    await using fleet = await startFaultFleet();
    const { toRedis, controller } = await submitUntilCommit(fleet);
    // The commit may have to be sent again with its script, so only its own reply is held.
    const committed = toRedis.holdAt('"issuedJobs"', "down");
    toRedis.release("up");
    await committed;
    await controller.kill();
    fleet.finishJobs();
    await fleet.expectRealResults(await fleet.library.getRun("last"));
  });
});
