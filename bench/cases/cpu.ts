import type { TestFleet } from "../../test/fleet/fleet.ts";
import { readCpuUsage, runEcho, startRealFleet, stopWorkers, waitForDisconnect } from "../harness/fleet.ts";
import { runRepeatedly } from "../harness/measure.ts";
import { checkGoal, computeMedian, formatNumber, reportFigure } from "../harness/report.ts";
import { bareSsh2 } from "../peers/tools.ts";

const HOSTS = 1000;
const ROUNDS = 3;

const toMillisPerHost = (seconds: number): number => (1000 * seconds) / HOSTS;

export async function measureCpu(): Promise<void> {
  await using fleet = await startRealFleet({ hosts: HOSTS, workers: 0 });
  const rounds = await runRepeatedly(ROUNDS, async () => {
    const baseline = toMillisPerHost((await bareSsh2.run(fleet)).cpuSeconds);
    reportFigure("bare ssh2", baseline, "ms a host");
    await waitForDisconnect(fleet);
    await fleet.startWorker();
    const first = await measureRunCost(fleet, "no connection open");
    const again = await runRepeatedly(2, () => measureRunCost(fleet, "connections open"));
    await stopWorkers(fleet);
    return { baseline, first, again };
  });

  const ratio =
    computeMedian(rounds.map(({ first }) => first)) / computeMedian(rounds.map(({ baseline }) => baseline));
  checkGoal("a first run over bare ssh2", ratio, "times", { atMost: 1.5 });
  checkGoal("with connections open", computeMedian(rounds.flatMap(({ again }) => again)), "ms a host", {
    atMost: 2,
  });
}

async function measureRunCost(fleet: TestFleet, name: string): Promise<number> {
  const before = readCpuUsage(fleet);
  const { cpuSeconds, command } = await runEcho(fleet);
  const after = readCpuUsage(fleet);
  const parts = {
    command: command.cpuSeconds,
    worker: after.workers - before.workers,
    Redis: after.redis - before.redis,
  };
  const shares = Object.entries(parts).map(
    ([part, seconds]) => `${part} ${formatNumber(toMillisPerHost(seconds))}`,
  );
  reportFigure(name, toMillisPerHost(cpuSeconds), `ms a host (${shares.join(", ")})`);
  return toMillisPerHost(cpuSeconds);
}
