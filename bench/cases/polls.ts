import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "#controller/api/fleet";
import { waitUntil } from "../../test/fleet/wait-until.ts";
import { getWorkerPids, readCpuUsage, startRealFleet } from "../harness/fleet.ts";
import { readLastProcessId } from "../harness/namespace.ts";
import { readPeakMegabytes, sumNumbers } from "../harness/process-usage.ts";
import { checkGoal, formatNumber } from "../harness/report.ts";

const HOSTS = 1000;
const POLL_SECONDS = 5;
const WATCHED_ROUNDS = 4;

/**
 * Measures the interval in which every job has started and none has ended, when polling is the only activity.
 */
export async function measurePolls(): Promise<void> {
  await using fleet = await startRealFleet({ hosts: HOSTS });
  const library = await fleet.connect();
  const run = await library.launch({
    inventory: fleet.inventory,
    pattern: "all",
    command: "sleep 90",
    pollInterval: POLL_SECONDS,
  });
  const allRunning = async (): Promise<boolean> => (await run.status()).counts.running === HOSTS;
  await waitUntil(allRunning);
  await sleep(POLL_SECONDS * 1000);

  const before = { polls: await countPolls(run), ...readCpuUsage(fleet), processId: readLastProcessId() };
  await sleep(WATCHED_ROUNDS * POLL_SECONDS * 1000);
  const after = { ...readCpuUsage(fleet), processId: readLastProcessId(), polls: await countPolls(run) };
  if (!(await allRunning()))
    throw new Error("the launches took so long that jobs ended while polls were timed");

  const count = after.polls - before.polls;
  const millis = (part: "workers" | "redis"): number => (1000 * (after[part] - before[part])) / count;
  const shares = `worker ${formatNumber(millis("workers"))}, Redis ${formatNumber(millis("redis"))}`;
  checkGoal(`CPU of each of ${count} polls (${shares})`, millis("workers") + millis("redis"), "ms", {
    atMost: 1,
  });
  checkGoal("Redis's share of that", millis("redis"), "ms", { atMost: 0.15 });
  checkGoal("processes started meanwhile", after.processId - before.processId, "", { atMost: 0 });

  const { counts } = await run.wait();
  if (counts.ok !== HOSTS) throw new Error(`the run ended with ${JSON.stringify(counts)}`);
  checkGoal("handshakes", fleet.sshd.logins() / HOSTS, "a host", { atMost: 1 });
  checkGoal("the worker's peak memory", sumNumbers(getWorkerPids(fleet).map(readPeakMegabytes)), "MB", {
    atMost: 300,
  });
}

async function countPolls(run: Run): Promise<number> {
  let count = 0;
  for await (const host of run.hosts({ brief: true })) count += host.polls;
  return count;
}
