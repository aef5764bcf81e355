import { expect, test } from "vitest";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";

const STEPS = [1, 2, 3, 4, 5];

test("a detached serial play runs each step once on each host, in order, while workers are killed", async () => {
  await using fleet = await startTestFleet({ hosts: 6, workers: 2 });
  const { executionLog, hosts } = fleet;
  const tasks = STEPS.map((step) => ({
    shell: `echo {{ inventory_hostname }} ${step} >> ${executionLog.path}; sleep 0.2`,
  }));
  await fleet.write("site.yml", JSON.stringify([{ hosts: "all", gather_facts: false, serial: 2, tasks }]));
  const started = await fleet.hostwave(["play", "site.yml", "-d"]);
  expect(started.code, started.stderr).toBe(0);

  let seed = 7;
  const nextRandom = (below: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  for (const from of [1, 11, 21]) {
    const lines = from + nextRandom(7);
    await waitUntil(() => executionLog.lines().length >= lines);
    const alive = fleet.workers.filter((worker) => worker.running);
    // The last round leaves no worker alive at all.
    const workersToKill = from === 21 ? alive : alive.slice(nextRandom(2)).slice(0, 1);
    await Promise.all(workersToKill.map((worker) => worker.kill()));
    await Promise.all(workersToKill.map(() => fleet.startWorker()));
  }

  const { code, stdout } = await fleet.hostwave(["attach", started.stdout.trim(), "--json"]);
  expect(code, stdout).toBe(0);
  const entries = executionLog.lines().map((line) => line.split(" ") as [string, string]);
  for (const host of hosts) {
    expect(entries.filter(([name]) => name === host).map(([, step]) => Number(step))).toEqual(STEPS);
    const { recap, steps } = JSON.parse(stdout).hosts[host];
    expect(recap).toEqual({
      ok: 5,
      changed: 5,
      unreachable: 0,
      failed: 0,
      skipped: 0,
      rescued: 0,
      ignored: 0,
    });
    expect(new Set(steps.map(({ jid }: { jid: string }) => jid)).size).toBe(5);
  }
  const stages = entries.map(([host, step]) => Math.floor(hosts.indexOf(host) / 2) * 10 + Number(step));
  expect(stages).toEqual(stages.toSorted((a, b) => a - b));
});
