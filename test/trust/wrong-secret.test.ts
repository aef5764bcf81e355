import { expect, test } from "vitest";
import { parseRunSummary, startDetachedRun } from "../cli/operator.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { findFreePort } from "../fleet/sshd.ts";
import { waitUntil } from "../fleet/wait-until.ts";

const OTHER = { HOSTWAVE_SECRET: "the-secret-of-another-fleet" };

const readCounts = async (fleet, run, env?) =>
  parseRunSummary(await fleet.hostwave(["attach", run, "--json"], { env })).counts;

test("workers with the wrong secret or none take no work, even when alone, and are named", async () => {
  await using fleet = await startTestFleet({ hosts: 20, workerArgs: ["--concurrency", "2"] });
  const port = await findFreePort();
  const [wrong, none] = await Promise.all([
    fleet.startWorker({ env: OTHER, args: ["--health", `127.0.0.1:${port}`] }),
    fleet.startWorker({ env: { HOSTWAVE_SECRET: "none" } }),
  ]);
  expect(await readCounts(fleet, await startDetachedRun(fleet, ["all", "-m", "ping"]))).toEqual({ ok: 20 });

  const [listed, doctor] = await Promise.all([
    fleet.hostwave(["workers"]),
    fleet.hostwave(["doctor", "all"]),
  ]);
  expect(listed.stdout.match(/^\S+(?= +wrong secret)/gm).sort()).toEqual([wrong.id, none.id].sort());
  expect(doctor.stdout.match(/^problem.*/gm)).toEqual([expect.stringContaining(wrong.id)]);
  expect(wrong.stderr).toContain("takes no work");
  expect((await fetch(`http://127.0.0.1:${port}/readyz`)).status).toBe(503);

  await fleet.workers[0].kill("SIGTERM");
  const run = await startDetachedRun(fleet, ["all", "--", fleet.executionLog.append]);
  const waiting = await waitUntil(async () => {
    const status = parseRunSummary(await fleet.hostwave(["status", run, "--json"]));
    return status.notes.some((note) => note.includes(wrong.id)) && status;
  });
  expect(Object.keys(waiting.counts)).toEqual(["queued"]);
  await fleet.startWorker();
  expect(await readCounts(fleet, run)).toEqual({ ok: 20 });
  expect(fleet.executionLog.lines().sort()).toEqual(fleet.hosts);
});

test("a worker that came first, and is connected to the hosts, leaves them to one that has a run's secret", async () => {
  await using fleet = await startTestFleet({ hosts: 6, workers: 0 });
  await fleet.startWorker({ env: OTHER });
  const first = await fleet.hostwave(["run", "all", "-P", "0.1", "--", "sleep 0.5"], { env: OTHER });
  expect(first.code).toBe(0);

  const right = await fleet.startWorker();
  const { hosts } = parseRunSummary(
    await fleet.hostwave(["run", "all", "--json", "--", fleet.executionLog.append]),
  );
  expect(Object.values(hosts).map(({ state, worker }) => [state, worker])).toEqual(
    fleet.hosts.map(() => ["ok", right.id]),
  );
});
