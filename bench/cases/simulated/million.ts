import type { TestFleet } from "../../../test/fleet/fleet.ts";
import { getWorkerPids, runEcho } from "../../harness/fleet.ts";
import { measureCommand, type Sample } from "../../harness/measure.ts";
import { readPeakMegabytes, sumNumbers } from "../../harness/process-usage.ts";
import { checkGoal, formatNumber, reportFigure } from "../../harness/report.ts";
import { startSimulatedFleet } from "../../simulated/fleet.ts";
import {
  checkSlowestCommand,
  findSlowestCommand,
  SLOW_LOG,
  startUsageMeter,
} from "../../simulated/redis-usage.ts";

const HOSTS = Number(process.env.BENCH_HOSTS ?? 1_000_000);
const COMMAND_MEGABYTES = 500;
const READERS = [["status"], ["results"], ["results", "--fold"], ["results", "--limit", "web[0]"]];

/** One attached `hostwave run` on the most hosts that a run may have, beside one on a tenth of them. */
export async function measureMillionHosts(): Promise<void> {
  const small = await runOn(HOSTS / 10);
  const large = await runOn(HOSTS, timeReaders);
  console.log(`${HOSTS} hosts over ${HOSTS / 10}, for each host:`);
  checkGoal("  time", large.seconds / small.seconds / 10, "times", { atMost: 1.3 });
  checkGoal("  CPU", large.cpuSeconds / small.cpuSeconds / 10, "times", { atMost: 1.3 });
}

async function runOn(hosts: number, afterRun?: (fleet: TestFleet) => Promise<void>): Promise<Sample> {
  console.log(`${hosts} simulated hosts:`);
  await using fleet = await startSimulatedFleet({ hosts, redis: { config: SLOW_LOG } });
  const readUsage = await startUsageMeter(fleet);
  const run = await runEcho(fleet);
  const { workers, redis, bytes } = await readUsage(hosts);

  const shares = Object.entries({ command: run.command.cpuSeconds / hosts, worker: workers, Redis: redis })
    .map(([part, seconds]) => `${part} ${formatNumber(1000 * seconds)}`)
    .join(", ");
  reportFigure(`  the run, of ${formatNumber(run.seconds)} s`, (1000 * run.seconds) / hosts, "ms a host");
  reportFigure("  CPU", (1000 * run.cpuSeconds) / hosts, `ms a host (${shares})`);
  checkGoal("  the command's peak memory", run.command.megabytes, "MB", { atMost: COMMAND_MEGABYTES });
  checkGoal("  the worker's peak memory", sumNumbers(getWorkerPids(fleet).map(readPeakMegabytes)), "MB", {
    atMost: 400,
  });
  reportFigure("  Redis's memory", bytes, "bytes a host");
  checkSlowestCommand(await findSlowestCommand(fleet.redis));
  await afterRun?.(fleet);
  return run;
}

async function timeReaders(fleet: TestFleet): Promise<void> {
  for (const args of READERS) {
    const { seconds, command } = await measureCommand(() => fleet.spawn([...args, "last"]));
    checkGoal(`  ${args.join(" ")}, in ${formatNumber(seconds)} s`, command.megabytes, "MB", {
      atMost: COMMAND_MEGABYTES,
    });
  }
}
