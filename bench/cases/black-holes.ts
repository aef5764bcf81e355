import { createInterface } from "node:readline";
import type { TestFleet } from "../../test/fleet/fleet.ts";
import { ECHO, startRealFleet, stopWorkers } from "../harness/fleet.ts";
import { getBlackHoleAddress } from "../harness/namespace.ts";
import { checkGoal, reportFigure } from "../harness/report.ts";

const HOSTS = 1000;
const BLACK_HOLE_PERIOD = 10;
const HEALTHY = HOSTS - HOSTS / BLACK_HOLE_PERIOD;

export async function measureBlackHoles(): Promise<void> {
  const hosts = Array.from(
    { length: HOSTS },
    (_, index) => `${index % BLACK_HOLE_PERIOD ? "well" : "hole"}${index}`,
  );
  await using fleet = await startRealFleet({
    hosts,
    workers: 0,
    hostVars: (name, index): Record<string, string> =>
      name.startsWith("hole") ? { ansible_host: getBlackHoleAddress(index / BLACK_HOLE_PERIOD) } : {},
  });
  const alone = await timeHealthy(fleet, "well*");
  reportFigure(`${HEALTHY} healthy hosts alone`, alone, "s");
  const mixed = await timeHealthy(fleet, "all");
  reportFigure(`among ${HOSTS - HEALTHY} black holes`, mixed, "s");
  checkGoal("the one over the other", mixed / alone, "times", { atMost: 1.2 });
}

/** Seconds until the last healthy host's result is printed, by a new worker. */
async function timeHealthy(fleet: TestFleet, pattern: string): Promise<number> {
  await stopWorkers(fleet);
  await fleet.startWorker();
  const startMillis = performance.now();
  await using program = fleet.spawn(["run", pattern, "--yes", "--", ECHO]);
  let responseCount = 0;
  for await (const line of createInterface(program.child.stdout)) {
    if (line === "hello" && ++responseCount === HEALTHY) return (performance.now() - startMillis) / 1000;
  }
  throw new Error(`only ${responseCount} hosts answered:\n${program.stderr}`);
}
