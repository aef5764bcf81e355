import { setTimeout as sleep } from "node:timers/promises";
import type { TestFleet } from "../../../test/fleet/fleet.ts";
import { waitUntil } from "../../../test/fleet/wait-until.ts";
import { checkGoal, computeMedian, formatSpread, reportFigure } from "../../harness/report.ts";
import { OFFLINE } from "../../simulated/dialer.ts";
import { startSimulatedFleet } from "../../simulated/fleet.ts";

const WAITING = 10_000;
const HEALTHY = 2000;
const ROUNDS = 5;
const IDLE_SECONDS = 10;

/** What hosts cost while they wait for a window, and while they are offline. */
export async function measureWaitingHosts(): Promise<void> {
  const createNames = (prefix: string, count: number): string[] =>
    Array.from({ length: count }, (_, index) => `${prefix}${index}`);
  await using fleet = await startSimulatedFleet({
    hosts: [...createNames(OFFLINE, WAITING), ...createNames("well", HEALTHY)],
  });
  const library = await fleet.connect();
  const launch = (pattern: string, options = {}) =>
    library.launch({ inventory: fleet.inventory, pattern, command: "echo hello", ...options });

  const idle = await measureCommandRate(fleet);
  const hour = (new Date().getUTCHours() + 12) % 24;
  const closed = await launch(`${OFFLINE}*`, { window: `${hour}:00-${hour}:30 UTC` });
  await waitUntil(async () => (await closed.status()).outsideWindow === WAITING);
  reportFigure("Redis commands of an idle fleet", idle, "a second");
  checkGoal(`with ${WAITING} hosts outside their window`, await measureCommandRate(fleet), "a second", {
    atMost: Math.ceil(idle * 1.1),
  });
  await closed.cancel();

  async function timeHealthy(): Promise<number> {
    const run = await launch("well*");
    const { createdAt, finishedAt = "" } = await run.wait();
    return (Date.parse(finishedAt) - Date.parse(createdAt)) / 1000;
  }
  const offlineRun = await launch(`${OFFLINE}*`, { waitOffline: 86_400 });
  await waitUntil(async () => (await offlineRun.status()).offline === WAITING, { timeout: 600_000 });
  await timeHealthy();
  const [alone, beside]: [number[], number[]] = [[], []];
  // A paused run sends no probes, so both measurements can alternate on the same warm worker.
  for (let round = 0; round < ROUNDS; round++) {
    await sleep(2000);
    beside.push(await timeHealthy());
    await offlineRun.pause();
    await sleep(2000);
    alone.push(await timeHealthy());
    await offlineRun.resume();
  }
  console.log(
    `${HEALTHY} hosts: ${formatSpread(alone)} s alone, ${formatSpread(beside)} s beside ${WAITING} offline hosts`,
  );
  checkGoal("slowdown", 100 * (computeMedian(beside) / computeMedian(alone) - 1), "%", { atMost: 10 });
}

async function measureCommandRate({ redis }: TestFleet): Promise<number> {
  await redis.command("CONFIG", "RESETSTAT");
  await sleep(IDLE_SECONDS * 1000);
  const [, commands] =
    /total_commands_processed:(\d+)/.exec(String(await redis.command("INFO", "stats"))) ?? [];
  return Number(commands) / IDLE_SECONDS;
}
