import { setTimeout as sleep } from "node:timers/promises";
import { hostwavePath } from "../../../test/fleet/cli.ts";
import type { TestFleet } from "../../../test/fleet/fleet.ts";
import { Program } from "../../../test/fleet/program.ts";
import { ECHO, getWorkerPids } from "../../harness/fleet.ts";
import { measureCommand, runRepeatedly } from "../../harness/measure.ts";
import { readPeakMegabytes, sumNumbers } from "../../harness/process-usage.ts";
import { checkGoal, computeMedian, reportFigure } from "../../harness/report.ts";
import { startSimulatedFleet } from "../../simulated/fleet.ts";
import {
  checkSlowestCommand,
  findSlowestCommand,
  SLOW_LOG,
  startUsageMeter,
} from "../../simulated/redis-usage.ts";

interface PerHost {
  millis: number;
  redisBytes: number;
}

export async function measureScale(): Promise<void> {
  const small = await runOn(10_000);
  const large = await runOn(100_000, timeStartUp);
  console.log("100000 hosts over 10000, for each host:");
  checkGoal("  time", large.millis / small.millis, "times", { atMost: 1.3 });
  checkGoal("  Redis memory", large.redisBytes / small.redisBytes, "times", { atMost: 1.3 });
}

async function runOn(hosts: number, afterRun?: (fleet: TestFleet) => Promise<void>): Promise<PerHost> {
  console.log(`${hosts} simulated hosts:`);
  await using fleet = await startSimulatedFleet({ hosts, redis: { config: SLOW_LOG } });
  const library = await fleet.connect();
  const readUsage = await startUsageMeter(fleet);

  const submit = await measureCommand(() => fleet.spawn(["run", "all", "--yes", "-d", "--", ECHO]));
  checkGoal("  run -d returns in", submit.seconds, "s", { atMost: 5 });
  checkGoal("  its peak memory", submit.command.megabytes, "MB", { atMost: 300 });

  const run = await library.getRun(submit.stdout.trim());
  let status = await run.status();
  for (; !status.finishedAt; status = await run.status()) await sleep(500);
  if (status.counts.ok !== hosts) throw new Error(`the run ended with ${JSON.stringify(status.counts)}`);
  const perHost = await readUsage(hosts);
  const millis = (Date.parse(status.finishedAt) - Date.parse(status.createdAt)) / hosts;

  reportFigure("  the run", 1000 / millis, "hosts a second");
  reportFigure("  the worker's CPU", 1000 * perHost.workers, "ms a host");
  checkGoal("  the worker's peak memory", sumNumbers(getWorkerPids(fleet).map(readPeakMegabytes)), "MB", {
    atMost: 400,
  });
  reportFigure("  Redis's CPU", 1000 * perHost.redis, "ms a host");
  reportFigure("  Redis's commands, those inside scripts included", perHost.commands, "a host");
  checkGoal("  Redis's memory", perHost.bytes, "bytes a host", { atMost: 1500 });
  checkSlowestCommand(await findSlowestCommand(fleet.redis));
  await afterRun?.(fleet);
  return { millis, redisBytes: perHost.bytes };
}

async function timeStartUp({ env }: TestFleet): Promise<void> {
  const timeCommand = async (...args: string[]): Promise<number> =>
    1000 * (await measureCommand(() => new Program(process.execPath, args, { env }))).seconds;
  const rounds = await runRepeatedly(21, async () => ({
    node: await timeCommand("-e", "0"),
    help: await timeCommand(hostwavePath, "--help"),
    status: await timeCommand(hostwavePath, "status", "last"),
  }));
  const getMedian = (name: keyof (typeof rounds)[0]): number =>
    computeMedian(rounds.map((round) => round[name]));
  reportFigure("  node -e 0", getMedian("node"), "ms");
  checkGoal("  hostwave --help", getMedian("help") / getMedian("node"), "times that", { atMost: 2 });
  checkGoal("  hostwave status", getMedian("status") / getMedian("node"), "times that", { atMost: 5 });
}
