import { describe, expect, test } from "vitest";
import { waitUntil } from "../fleet/wait-until.ts";
import { isAlive, launchAndLose, startFaultFleet, waitForOutOfContact } from "./fault-fleet.ts";

describe.concurrent("a cancel", () => {
  test("that races the launches reports `started` for exactly the hosts that started, and stops them", async () => {
    await using fleet = await startFaultFleet({ hosts: 20, workers: 2, workerArgs: ["--concurrency", "4"] });
    const seen = new Set<boolean | null>();
    for (const startsBeforeCancel of [0, 1, 5, 10, 20]) {
      const before = fleet.executionLog.lines().length;
      const run = await fleet.launch();
      await waitUntil(() => fleet.executionLog.lines().length - before >= startsBeforeCancel);
      const { cancelled } = await run.cancel({ timeout: 90 });
      expect(cancelled).toHaveLength(20);

      const starts = fleet.executionLog.lines().slice(before);
      expect(new Set(starts).size).toBe(starts.length);
      for (const [name, { started, jid, result }] of Object.entries((await run.wait()).hosts)) {
        seen.add(started);
        // A command can be stopped before its first line, so the claim is more precise than the execution log.
        expect(started, name).toBe(fleet.readClaims(jid)[0] === "run");
        if (starts.includes(name)) expect(started, name).toBe(true);
        if (started) expect([result?.rc, isAlive(fleet.readJobPids(jid).leader)]).toEqual([-15, false]);
      }
    }
    expect(seen).toEqual(new Set([true, false]));
  });

  test("stops a job whose launch was never confirmed", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
    const { run, toHost } = await launchAndLose(fleet, "reply");
    expect((await run.cancel({ pending: true })).cancelled).toEqual([]);
    expect((await run.cancel({ timeout: 0 })).unconfirmed).toEqual(["web001"]);
    toHost.cut();
    const { web001 } = (await run.wait()).hosts;
    expect(web001).toMatchObject({ state: "cancelled", started: true, result: { stdout: "web001 began" } });
    expect(fleet.executionLog.starts()).toEqual({ web001: 1 });
  });

  test("is unconfirmed while a host is down, and applied when it is back, by another worker", async () => {
    await using fleet = await startFaultFleet({ hosts: 2 });
    const toHost = await fleet.startHostRelay("web002");
    const run = await fleet.launchAndRun();
    const { leader } = fleet.readJobPids((await run.host("web002")).jid);
    await toHost.refuse();
    const { code, stdout } = await fleet.hostwave(["cancel", run.id, "--timeout", "1", "--json"]);
    expect([code, JSON.parse(stdout).unconfirmed]).toEqual([4, expect.arrayContaining(["web002"])]);
    await waitUntil(async () => (await run.host("web001")).state === "cancelled");
    await waitForOutOfContact(run, 1);
    expect([(await run.host("web002")).state, isAlive(leader)]).toEqual(["running", true]);

    await fleet.workers[0]?.kill();
    await toHost.listen();
    await fleet.startWorker();
    const { web002 } = (await run.wait()).hosts;
    expect(web002).toMatchObject({ state: "cancelled", started: true, result: { stdout: "web002 began" } });
    expect(isAlive(leader)).toBe(false);
  });

  test("that outlasts the grace leaves the host unknown, and `refresh` applies it", async () => {
    await using fleet = await startFaultFleet({ hosts: 1 });
    const toHost = await fleet.startHostRelay("web001");
    const run = await fleet.launchAndRun({ grace: 0, pollInterval: 3600 });
    const [worker] = fleet.workers;
    worker?.signal("SIGSTOP");
    await toHost.refuse();
    await run.cancel({ timeout: 0 });
    worker?.signal("SIGCONT");
    expect((await run.wait()).hosts.web001).toMatchObject({ state: "unknown", started: true });

    await toHost.listen();
    await run.refresh();
    expect((await run.wait()).hosts.web001).toMatchObject({ state: "cancelled", started: true });
  });

  test("that comes after the job's end leaves its real result", async () => {
    await using fleet = await startFaultFleet({ hosts: 1 });
    const run = await fleet.launchAndRun();
    await fleet.workers[0]?.kill();
    await fleet.finishJobsOnHosts(run);
    await run.cancel({ timeout: 0 });
    await fleet.startWorker();
    await fleet.expectRealResults(run);
  });
});
