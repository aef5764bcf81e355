import { setTimeout as sleep } from "node:timers/promises";
import { waitUntil } from "../../../test/fleet/wait-until.ts";
import { readCpuUsage } from "../../harness/fleet.ts";
import { checkGoal } from "../../harness/report.ts";
import { startSimulatedFleet } from "../../simulated/fleet.ts";

const HOST_COUNT = 100_000;
/** A worker holds a connection for each running job, and a simulated host forgets its jobs when that closes. */
const WORKER_COUNT = 10;
/** Longer than the poll interval of that many jobs, so that every job is polled. */
const MEASURED_SECONDS = 120;

/** Measures what long-running jobs cost Redis at the default poll interval. */
export async function measureRunningJobs(): Promise<void> {
  await using fleet = await startSimulatedFleet({ hosts: HOST_COUNT, workers: WORKER_COUNT });
  const library = await fleet.connect();
  const run = await library.launch({ inventory: fleet.inventory, pattern: "all", command: "sleep 3600" });
  await waitUntil(async () => (await run.status()).counts.running === HOST_COUNT, { timeout: 900_000 });

  const readPollCount = async (): Promise<number> =>
    Number(await fleet.redis.command("HGET", "hostwave:metrics", "polls"));
  const [cpuBefore, pollsBefore] = [readCpuUsage(fleet).redis, await readPollCount()];
  await sleep(MEASURED_SECONDS * 1000);
  const [cpuSeconds, pollCount] = [
    readCpuUsage(fleet).redis - cpuBefore,
    (await readPollCount()) - pollsBefore,
  ];
  checkGoal(`polls of ${HOST_COUNT} running jobs`, pollCount / MEASURED_SECONDS, "a second", {
    atMost: 1000,
  });
  checkGoal("  polls of each job", pollCount / HOST_COUNT, "", { atLeast: 1 });
  checkGoal("  Redis's use of one core", (100 * cpuSeconds) / MEASURED_SECONDS, "%", { atMost: 50 });
}
