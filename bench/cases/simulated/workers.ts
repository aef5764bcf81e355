import { availableParallelism } from "node:os";
import { ECHO, readCpuUsage } from "../../harness/fleet.ts";
import { checkGoal, formatNumber } from "../../harness/report.ts";
import { startSimulatedFleet } from "../../simulated/fleet.ts";

const LATENCY_MILLIS = 100;
const SLOTS = 32;
const HOSTS_PER_SLOT = 10;

/**
 * The host count is proportional to the worker count, so with linear scaling every run takes the same time.
 */
export async function measureWorkerScaling(): Promise<void> {
  let singleWorkerRate: number | undefined;
  for (const count of [1, 2, 4, 8]) {
    const { rate, load } = await runWith(count);
    singleWorkerRate ??= rate;
    const label = `${count} of ${SLOTS} slots, simulated: ${formatNumber(rate)} hosts a second, cores ${Math.round(100 * load)}% busy`;
    checkGoal(label, (100 * rate) / (count * singleWorkerRate), "% of linear", { atLeast: 85 });
  }
}

async function runWith(count: number): Promise<{ rate: number; load: number }> {
  const hosts = count * SLOTS * HOSTS_PER_SLOT;
  await using fleet = await startSimulatedFleet({
    hosts,
    workers: count,
    latency: LATENCY_MILLIS,
    workerArgs: ["--concurrency", String(SLOTS)],
  });
  const library = await fleet.connect();
  const before = readCpuUsage(fleet);
  const run = await library.launch({ inventory: fleet.inventory, pattern: "all", command: ECHO });
  const { counts, createdAt, finishedAt = "" } = await run.wait();
  const after = readCpuUsage(fleet);
  if (counts.ok !== hosts) throw new Error(`the run ended with ${JSON.stringify(counts)}`);
  const seconds = (Date.parse(finishedAt) - Date.parse(createdAt)) / 1000;
  const cpuSeconds = after.workers - before.workers + after.redis - before.redis;
  return { rate: hosts / seconds, load: cpuSeconds / seconds / availableParallelism() };
}
