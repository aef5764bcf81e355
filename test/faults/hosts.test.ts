import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { makeKey } from "../fleet/keys.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { hasNamespaces } from "../host/machine.ts";
import { isAlive, startFaultFleet, waitForOutOfContact } from "./fault-fleet.ts";

describe.concurrent("a running job", () => {
  test("consumes no grace period while its worker is suspended", async () => {
    await using fleet = await startFaultFleet({ hosts: 1 });
    const toHost = await fleet.startHostRelay("web001");
    const run = await fleet.launchAndRun({ grace: 20 });
    await toHost.refuse();
    await waitForOutOfContact(run, 1);
    const [worker] = fleet.workers;
    worker?.signal("SIGSTOP");
    await sleep(21_000);
    const readUnresponsiveMillis = async () =>
      JSON.parse(String(await fleet.redis.command("HGET", `hostwave:run:${run.id}:hosts`, 0)))
        .unresponsiveMillis;
    const before = await readUnresponsiveMillis();
    worker?.signal("SIGCONT");
    await waitUntil(async () => (await readUnresponsiveMillis()) !== before);
    expect(await run.host("web001")).toMatchObject({ state: "running", outOfContact: true });

    await toHost.listen();
    fleet.finishJobs();
    await fleet.expectRealResults(run);
  });

  test("is out of contact while sshd is stopped, and has its result once it returns", async () => {
    await using fleet = await startFaultFleet();
    const run = await fleet.launchAndRun({ pollInterval: 3600 });
    await fleet.sshd.stop();
    await waitForOutOfContact(run, 3);
    expect(await run.host("web001")).toMatchObject({ state: "running", outOfContact: true, started: true });
    await fleet.finishJobsOnHosts(run);
    await fleet.sshd.start();
    expect(await fleet.expectRealResults(run)).toMatchObject({ outOfContact: 0 });

    const eventTypes = [];
    for await (const event of run.events())
      if ("host" in event && event.host === "web001") eventTypes.push(event.type);
    expect(eventTypes.filter((type) => type !== "polled")).toEqual([
      "started",
      "out_of_contact",
      "back_in_contact",
      "ok",
    ]);
  });

  test("is unknown once the grace is over, and `refresh` records its real result", async () => {
    await using fleet = await startFaultFleet();
    const run = await fleet.launchAndRun({ grace: 1 });
    await fleet.sshd.stop();
    const { counts, hosts } = await run.wait();
    expect([counts, hosts.web001?.started]).toEqual([{ unknown: 3 }, true]);
    expect((await fleet.hostwave(["refresh", run.id])).code).toBe(4);

    await fleet.finishJobsOnHosts(run);
    await fleet.sshd.start();
    const { code, stdout } = await fleet.hostwave(["refresh", run.id]);
    expect([code, stdout]).toEqual([0, expect.stringContaining("web003 began\nended")]);
    expect((await fleet.expectRealResults(run)).counts).toEqual({ ok: 3 });
  });

  test.each(["ssh2", "openssh"])(
    "on a half-open %s connection is found over a new one",
    async (connection) => {
      await using fleet = await startFaultFleet({ hosts: 1 });
      const toHost = await fleet.startHostRelay("web001");
      const sshExtraArgs = "-o ServerAliveInterval=2";
      const run = await fleet.launchAndRun({ connection, sshExtraArgs, pollInterval: 3600 });
      toHost.hold("up", "down");
      fleet.finishJobs();
      await fleet.expectRealResults(run);
    },
  );

  test("whose exit notification is lost is found by the poll", async () => {
    await using fleet = await startFaultFleet({ hosts: 1 });
    // Exit notifications are written to the stderr of the persistent shell.
    fleet.onLogin("exec 2>>notifications");
    const run = await fleet.launchAndRun({ pollInterval: 1 });
    fleet.finishJobs();
    await fleet.expectRealResults(run);
    await waitUntil(() =>
      readFileSync(join(fleet.sshd.home, "notifications"), "utf8").includes("hostwave-bell"),
    );
  });

  test("is lost once its supervisor was killed and its command has ended, with its output", async () => {
    await using fleet = await startFaultFleet({ hosts: 2 });
    const run = await fleet.launchAndRun({ pollInterval: 0.2 });
    const { supervisor, leader } = fleet.readJobPids((await run.host("web001")).jid);
    process.kill(supervisor, "SIGKILL");
    const { polls } = await run.host("web001");
    await waitUntil(async () => (await run.host("web001")).polls > polls + 1);
    expect(isAlive(leader)).toBe(true);

    fleet.finishJobs();
    expect((await run.wait()).hosts).toMatchObject({
      web001: {
        state: "lost",
        started: true,
        error: { code: "killed" },
        result: { stdout: "web001 began\nended" },
      },
      web002: { state: "ok" },
    });
    expect(fleet.executionLog.starts()).toEqual({ web001: 1, web002: 1 });
  });

  test("is lost when the job directory is deleted, and the next run makes a new one", async () => {
    await using fleet = await startFaultFleet({ hosts: 1 });
    const run = await fleet.launchAndRun({ pollInterval: 0.2 });
    rmSync(fleet.jobDir, { recursive: true });
    const lost = { state: "lost", started: true, error: { code: "job_files_gone" } };
    expect((await run.wait()).hosts.web001).toMatchObject(lost);
    expect(fleet.executionLog.starts()).toEqual({ web001: 1 });
    expect((await (await fleet.launch({ command: "true" })).wait()).counts).toEqual({ ok: 1 });
  });

  test("keeps its lock when the job directory is deleted, until its processes are gone", async () => {
    await using fleet = await startFaultFleet({ hosts: 1 });
    const run = await fleet.launchAndRun({ pollInterval: 0.2, lock: "apt" });
    const next = await fleet.launch({ command: "true", lock: "apt" });
    rmSync(fleet.jobDir, { recursive: true });
    expect((await run.wait()).counts).toEqual({ lost: 1 });
    expect(await next.status()).toMatchObject({ counts: { waiting: 1 }, waitingFor: { [run.id]: 1 } });
    fleet.finishJobs();
    expect((await next.wait()).counts).toEqual({ ok: 1 });
  });

  test.skipIf(!hasNamespaces)(
    "is lost after a reboot, with its output so far (needs namespaces)",
    async () => {
      await using fleet = await startFaultFleet({ hosts: 1 });
      const run = await fleet.launchAndRun();
      const output = join(fleet.jobDir, `${(await run.host("web001")).jid}.out`);
      await waitUntil(() => readFileSync(output, "utf8"));
      await fleet.reboot();
      expect((await run.wait()).hosts.web001).toMatchObject({
        state: "lost",
        started: true,
        error: { code: "rebooted" },
        result: { stdout: "web001 began" },
      });
      expect(fleet.executionLog.starts()).toEqual({ web001: 1 });
    },
  );
});

describe.concurrent("before a launch", () => {
  test("a refused connection is tried again, and is unreachable once the retries are spent", async () => {
    await using fleet = await startFaultFleet({ hosts: 1 });
    await fleet.sshd.stop();
    const retryingRun = await fleet.launch({ connectRetries: 100 });
    const failingRun = await fleet.launch({ connectRetries: 1 });
    const unreachable = { state: "unreachable", started: false, error: { code: "connection_refused" } };
    expect((await failingRun.wait()).hosts.web001).toMatchObject(unreachable);
    await fleet.sshd.start();
    fleet.finishJobs();
    await fleet.expectRealResults(retryingRun);
  });

  test("a refused login is not tried again", async () => {
    await using fleet = await startFaultFleet({ hosts: 1 });
    fleet.setVariables("web001", {
      ansible_ssh_private_key_file: await makeKey(join(fleet.dir, "unauthorized-key")),
    });
    const { hosts } = await (await fleet.launch({ connectRetries: 5 })).wait();
    expect(hosts.web001).toMatchObject({
      state: "unreachable",
      started: false,
      error: { code: "auth_failed" },
    });
    const loginAttempts = await waitUntil(() => fleet.sshd.log().match(/authenticating user/g));
    expect(loginAttempts).toHaveLength(1);
  });

  test("a job directory that cannot be made fails the host as not started", async () => {
    await using fleet = await startFaultFleet({ hosts: 1, vars: { hostwave_job_dir: "/dev/null/jobs" } });
    const { hosts } = await (await fleet.launch()).wait();
    expect(hosts.web001).toMatchObject({
      state: "failed",
      started: false,
      error: { code: "job_dir_unwritable" },
    });
    expect(fleet.executionLog.lines()).toEqual([]);
  });
});
