// The soak: `npm run soak -- [--seed TEXT] [--jobs N] [--rate N] [--gap N]`. docs/reference/performance.md describes it.
import { randomBytes } from "node:crypto";
import { loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { getTestAnsible } from "../fleet/ansible.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { auditResults } from "./audit.ts";
import {
  createSoakContext,
  HOSTS,
  measureResourceUsage,
  type ResourceUsage,
  type SoakContext,
} from "./context.ts";
import { FAULTS } from "./faults.ts";
import { countRunJobs, type RunKind, type SoakRun, submitSoakRun } from "./load.ts";
import { printReport, type SoakReport } from "./report.ts";
import { SeededRandom } from "./seeded-random.ts";

/** How long the last runs may take after the faults have stopped. Any later result counts as missing. */
const COMPLETION_TIMEOUT_MILLIS = 180_000;
/** The maximum time that a worker takes to evict the hosts that were reassigned while it was frozen. */
const EVICTION_MILLIS = 60_000;
/** Above this backlog, submission pauses. Otherwise a slow machine would measure only its queueing delay. */
const MAX_BACKLOG = 200;

interface Load {
  jobs: number;
  /** Jobs a second. */
  rate: number;
  /** The longest time between two faults, in seconds. */
  gap: number;
}

const startedAt = performance.now();
const getElapsedSeconds = (): number => Math.round((performance.now() - startedAt) / 1000);

/** Plays get a third of the jobs, and every tenth run uses a Python module. */
async function submitLoad(
  context: SoakContext,
  { jobs, rate }: Load,
  random: SeededRandom,
): Promise<SoakRun[]> {
  const soakRuns: SoakRun[] = [];
  const first = performance.now();
  const open = new Set<SoakRun>();
  while (countJobs(soakRuns) < jobs) {
    while ((await countBacklog(open)) > MAX_BACKLOG) await sleep(500);
    await sleep(Math.max(0, first + (1000 * countJobs(soakRuns)) / rate - performance.now()));
    // Launches are routed to open connections, and would all reach the long-lived worker. Redis may be down.
    if (soakRuns.length % 5 === 0)
      await context.fleet.redis.command("DEL", "hostwave:routes").catch(() => {});
    const kind =
      countJobs(soakRuns, "play") <= countJobs(soakRuns) / 3
        ? "play"
        : soakRuns.length % 10 === 1
          ? "module"
          : "shell";
    const soakRun = await submitSoakRun(context, `run_name${soakRuns.length}`, kind, random);
    soakRuns.push(soakRun);
    open.add(soakRun);
  }
  return soakRuns;
}

/** Returns the number of hosts that are due to launch, and removes finished runs from the set. */
async function countBacklog(open: Set<SoakRun>): Promise<number> {
  let hosts = 0;
  for (const soakRun of open) {
    // Redis may be down.
    const status = await soakRun.run.status().catch(() => undefined);
    if (status?.state === "finished") open.delete(soakRun);
    hosts += (status?.counts.queued ?? 0) + (status?.counts.launching ?? 0);
  }
  return hosts;
}

function countJobs(soakRuns: SoakRun[], only?: RunKind): number {
  return soakRuns.reduce((sum, { kind }) => sum + (kind === (only ?? kind) ? countRunJobs(kind) : 0), 0);
}

async function injectFaults(
  context: SoakContext,
  { gap }: Load,
  random: SeededRandom,
  stop: AbortSignal,
): Promise<SoakReport["faults"]> {
  const faults: SoakReport["faults"] = [];
  for (const [name, fault] of random.shuffleRepeatedly(Object.entries(FAULTS))) {
    await sleep(random.nextInteger(500, Math.round(gap * 1000)));
    if (stop.aborted) break;
    console.error(`${getElapsedSeconds()} s, ${context.fleet.executionLog.lines().length} started: ${name}`);
    const takeover = (await fault(context, random)) ?? undefined;
    if (takeover)
      console.error(`  polled again within ${takeover} s, at a load of ${loadavg()[0]?.toFixed(1)}`);
    faults.push({ name, takeover });
  }
  await waitUntil(() => context.frozen.size === 0);
  return faults;
}

/** Measures the long-lived worker's resource usage when it is the only worker, idle, and connected to every host. */
async function measureIdleWorker({ fleet, library, longLivedWorker }: SoakContext): Promise<ResourceUsage> {
  await Promise.all(
    fleet.workers.filter((each) => each !== longLivedWorker).map((each) => each.kill("SIGTERM")),
  );
  // Several kinds of run, so that lazily loaded code is included in the first measurement too.
  for (const command of ["true", "sleep 1", "seq 500", "false", "true"]) {
    const run = await library.launch({ inventory: fleet.inventory, pattern: "all", command });
    await run.wait({ timeout: COMPLETION_TIMEOUT_MILLIS / 1000 });
  }
  return measureResourceUsage(longLivedWorker);
}

async function runSoak(seed: string, load: Load): Promise<SoakReport> {
  // A rollback cuts the append-only file short, so that must not be rewritten at just any time.
  const redis = { config: { "auto-aof-rewrite-percentage": 0 } };
  await using fleet = await startTestFleet({ hosts: HOSTS, workers: 0, redis });
  const context = await createSoakContext(fleet);
  // The first play and the first module load code, which is no leak.
  for (const kind of ["play", "module"] as const) {
    const { run } = await submitSoakRun(context, `first-${kind}`, kind, new SeededRandom(seed));
    await run.wait({ timeout: COMPLETION_TIMEOUT_MILLIS / 1000 });
  }
  const before = await measureIdleWorker(context);
  await Promise.all([fleet.startWorker(), fleet.startWorker()]);

  const loaded = new AbortController();
  const [soakRuns, faults] = await Promise.all([
    submitLoad(context, load, new SeededRandom(`${seed} load`)).finally(() => loaded.abort()),
    injectFaults(context, load, new SeededRandom(`${seed} faults`), loaded.signal),
  ]);
  const eviction = sleep(EVICTION_MILLIS);
  const signal = AbortSignal.timeout(COMPLETION_TIMEOUT_MILLIS);
  for (const { run } of soakRuns) await run.wait({ signal, until: "finished" }).catch(() => {});

  const found = await auditResults(context, soakRuns);
  const workerErrors = fleet.workers.flatMap(
    ({ stderr }) => stderr.match(/^([^{\n].*|.*"stack".*)$/gm) ?? [],
  );
  await eviction;
  const after = await measureIdleWorker(context);
  const jobs = {
    all: countJobs(soakRuns),
    play: countJobs(soakRuns, "play"),
    module: countJobs(soakRuns, "module"),
  };
  return { ...found, seed, jobs, faults, workerErrors, before, after, seconds: getElapsedSeconds() };
}

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { seed: text, jobs: text, rate: text, gap: text } });
const { seed = randomBytes(3).toString("hex") } = values;
const load = {
  jobs: Number(values.jobs ?? 10_000),
  rate: Number(values.rate ?? 50),
  gap: Number(values.gap ?? 2.5),
};
if (!(load.jobs > 0 && load.rate > 0 && load.gap >= 0.5)) {
  console.error(
    "--jobs and --rate, in jobs a second, must be numbers above 0, and --gap at least 0.5 seconds.",
  );
  process.exit(5);
}
Object.assign(process.env, getTestAnsible().env);
console.error(`seed ${seed}`);
process.exitCode = printReport(await runSoak(seed, load)) ? 0 : 1;
