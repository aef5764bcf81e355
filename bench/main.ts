// The benchmarks: `npm run bench [CASE...]`. docs/reference/performance.md says what each one measures.
import { spawnSync } from "node:child_process";
import { availableParallelism, cpus, totalmem } from "node:os";
import { measureAffinity } from "./cases/affinity.ts";
import { measureBlackHoles } from "./cases/black-holes.ts";
import { measureCpu } from "./cases/cpu.ts";
import { measureDashboard } from "./cases/dashboard.ts";
import { measureInventory } from "./cases/inventory.ts";
import { measureLatency } from "./cases/latency.ts";
import { measureModules } from "./cases/modules.ts";
import { comparePeers } from "./cases/peers.ts";
import { measureShellPlay } from "./cases/play.ts";
import { measurePolls } from "./cases/polls.ts";
import { measureRole } from "./cases/role.ts";
import { measureGrowth } from "./cases/simulated/growth.ts";
import { measureLongPlay } from "./cases/simulated/long-play.ts";
import { measureMillionHosts } from "./cases/simulated/million.ts";
import { measureRunningJobs } from "./cases/simulated/running-jobs.ts";
import { measureScale } from "./cases/simulated/scale.ts";
import { measureWaitingHosts } from "./cases/simulated/waiting.ts";
import { measureWorkerScaling } from "./cases/simulated/workers.ts";
import { measureStartUp } from "./cases/start-up.ts";
import { isIsolated, runIsolated } from "./harness/namespace.ts";
import { getProgramArguments } from "./harness/programs.ts";

const CASES: Record<string, () => unknown> = {
  peers: comparePeers,
  cpu: measureCpu,
  affinity: measureAffinity,
  polls: measurePolls,
  "running-jobs": measureRunningJobs,
  latency: measureLatency,
  "black-holes": measureBlackHoles,
  waiting: measureWaitingHosts,
  scale: measureScale,
  million: measureMillionHosts,
  "long-play": measureLongPlay,
  workers: measureWorkerScaling,
  grouping: measureGrouping,
  inventory: measureInventory,
  play: measureShellPlay,
  modules: measureModules,
  role: measureRole,
  growth: measureGrowth,
  dashboard: measureDashboard,
  "start-up": measureStartUp,
};

function measureGrouping(): void {
  const { status } = spawnSync(process.execPath, getProgramArguments("grouping.ts"), { stdio: "inherit" });
  if (status !== 0) process.exitCode = 1;
}

async function runCases(names: string[]): Promise<void> {
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  console.log(`${machine}, Node ${process.version}`);
  for (const name of names) {
    console.log(`\n# ${name}`);
    try {
      await CASES[name]?.();
    } catch (error) {
      console.error(error);
      process.exitCode = 1;
    }
  }
}

const requested = process.argv.slice(2);
const unknown = requested.find((name) => !Object.hasOwn(CASES, name));
if (unknown) {
  console.error(`There is no case "${unknown}". The cases are: ${Object.keys(CASES).join(", ")}.`);
  process.exitCode = 1;
} else if (isIsolated()) {
  await runCases(requested.length > 0 ? requested : Object.keys(CASES));
} else {
  process.exitCode = runIsolated([process.execPath, ...getProgramArguments("main.ts"), ...requested]);
}
