import { describe, expect, test } from "vitest";
import { Relay } from "../faults/relay.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { Program } from "../fleet/program.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { dumpRedis, restoreRedis } from "../formats/dump.ts";
import { ensureReleaseBuild, getReleaseSkipReason } from "./build.ts";
import { startInterruptedRuns } from "./interrupted-runs.ts";

/** The first test of each format builds its release. */
const options = { timeout: 480_000 };

describe.for([1, 2] as const)("after a release of format %i", (format) => {
  const testUpgrade = test.skipIf(getReleaseSkipReason(format));

  testUpgrade(
    "its runs finish with no step started twice, although a worker is killed while it migrates",
    options,
    async () => {
      await using scenario = await startInterruptedRuns(format);
      const { fleet, runs } = scenario;
      for (const args of [["worker"], ["run", "all", "--", "true"], ["resume", runs.paused]]) {
        const stderr = expect.stringMatching(new RegExp(`older hostwave: ${scenario.worker.id}`));
        expect(await fleet.hostwave(args)).toMatchObject({ code: 1, stderr });
      }
      await scenario.worker.kill("SIGTERM");

      // The first worker dies before its first migration is committed, and the second one just after.
      for (const isCommitted of [false, true]) {
        await using relay = await Relay.to(fleet.redis.port);
        const commit = relay.holdAt('"run/replace"');
        const worker = fleet.spawn(["worker"], {
          env: { HOSTWAVE_REDIS_URL: `redis://127.0.0.1:${relay.port}` },
        });
        await commit;
        if (isCommitted) await relay.deliverLate();
        await worker.kill();
      }
      await Promise.all([fleet.startWorker(), fleet.startWorker()]);
      await scenario.releaseJobs();
      await fleet.hostwave(["resume", runs.paused]);
      await scenario.expectCompleted();

      const released = await new Program(process.execPath, [ensureReleaseBuild(format), "worker"], {
        env: fleet.env,
      }).finished;
      expect(released).toMatchObject({ code: 1, stderr: expect.stringContaining("holds format 3") });
    },
  );

  testUpgrade("a restored backup starts no step that the release has run since", options, async () => {
    await using scenario = await startInterruptedRuns(format);
    const { fleet, runs, runReleased } = scenario;
    await scenario.worker.kill("SIGTERM");
    const backup = await dumpRedis(fleet.redis.url);
    const worker = await fleet.startWorker({ program: [ensureReleaseBuild(format), "worker"] });
    await scenario.releaseJobs();
    await runReleased("resume", runs.paused);
    for (const run of Object.values(runs)) await runReleased("attach", run, "--json");
    await worker.kill("SIGTERM");

    for (const run of Object.values(runs)) {
      const results = JSON.parse((await fleet.hostwave(["results", run, "--json"])).stdout);
      expect(results).toMatchObject(JSON.parse(await runReleased("results", run, "--json")));
    }

    await fleet.redis.command("FLUSHALL");
    await restoreRedis(fleet.redis.url, backup);
    await fleet.hostwave(["resume", runs.paused]);
    await fleet.startWorker();
    await scenario.expectCompleted();

    const retry = await fleet.hostwave(["retry", runs.loop, "--state", "ok", "--limit", "web003", "--json"]);
    expect(JSON.parse(retry.stdout).hosts.web003).toMatchObject({ state: "ok", recap: { ok: 9 } });
  });
});

test.skipIf(getReleaseSkipReason(2))(
  "a window, a pending approval, history, tokens and schedules of format 2 carry over",
  options,
  async () => {
    await using fleet = await startTestFleet({ hosts: 2, workers: 0 });
    const command = ensureReleaseBuild(2);
    const runReleased = async (...args) =>
      (
        await new Program(process.execPath, [command, ...args], { cwd: fleet.dir, env: fleet.env }).finished
      ).stdout.trim();
    const job = { inventory: "hosts.ini", pattern: "all", command: fleet.executionLog.append };
    await fleet.write(
      "jobs.yml",
      JSON.stringify({
        jobs: { patch: { ...job, approvers: ["board"] }, nightly: { ...job, schedule: "0 2 29 2 *" } },
      }),
    );
    const worker = await fleet.startWorker({ program: [command, "worker"] });
    await runReleased("jobs", "start", "nightly");
    await runReleased("tokens", "add", "ana", "--role", "operator");
    const unapproved = await runReleased("jobs", "start", "patch", "-d");
    await worker.kill("SIGTERM");
    const opens = new Date(Date.now() + 5000);
    const window = `${opens.toISOString().slice(11, 16)}-${new Date(Date.now() + 3_600_000).toISOString().slice(11, 16)} UTC`;
    const waiting = await runReleased(
      "run",
      "all",
      "-d",
      "--at",
      opens.toISOString(),
      "--window",
      window,
      "--batches",
      "1",
      "--",
      fleet.executionLog.append,
    );

    for (const args of [["history", "web001"], ["audit"], ["tokens"], ["jobs"], ["runs"]]) {
      const expected = JSON.parse(await runReleased(...args, "--json"));
      expect(expected).not.toHaveLength(0);
      expect(JSON.parse((await fleet.hostwave([...args, "--json"])).stdout)).toMatchObject(expected);
    }

    await fleet.startWorker();
    const library = await fleet.connect();
    const { hosts } = await (await library.getRun(waiting)).wait();
    for (const { state, launchedAt } of Object.values(hosts)) {
      expect(state).toBe("ok");
      expect(Date.parse(launchedAt)).toBeGreaterThanOrEqual(opens.getTime());
    }
    expect(fleet.executionLog.lines()).toHaveLength(4);
    const run = await library.getRun(unapproved);
    expect(await run.status()).toMatchObject({ pause: { code: "approval" } });
    await run.approve({ by: "ben" });
    await waitUntil(async () => (await run.status()).counts.ok === 2);
    expect(fleet.executionLog.lines()).toHaveLength(6);
  },
);
