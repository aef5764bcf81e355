import { join } from "node:path";
import type { Run } from "#controller/api/fleet";
import { StoreError } from "#store/redis/errors";
import { repositoryRoot } from "../fleet/build.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { HOSTS, type SoakContext } from "./context.ts";
import type { SeededRandom } from "./seeded-random.ts";

export type RunKind = "shell" | "module" | "play";

/** One run on all hosts. Each job's output and exit code are determined by the run and the host. */
export interface SoakRun {
  name: string;
  kind: RunKind;
  run: Run;
  /** How many numbered lines its jobs print after their own. */
  lines: number;
}

const RC = "{{ 3 if soak_index % 10 == 9 else 0 }}";
export const getExpectedExitCode = (index: number): number => (index % 10 === 9 ? 3 : 0);

/** Returns the steps of `play/site.yml` that are jobs on the host at `index`, except the run_once step. */
export function getExpectedSteps(index: number): string[] {
  const included = index % 2 ? ["odd1", "odd2"] : ["even1", "even2"];
  return [
    "first",
    "background",
    "risky",
    ...(getExpectedExitCode(index) ? ["rescue"] : []),
    "always",
    ...included,
    "handler",
  ];
}

export function countRunJobs(kind: RunKind): number {
  return kind === "play"
    ? Array.from({ length: HOSTS }, (_, index) => getExpectedSteps(index)).flat().length + 1
    : HOSTS;
}

/** Submits a run as a CI job would: it retries with one idempotency key until Redis accepts it. */
export async function submitSoakRun(
  context: SoakContext,
  name: string,
  kind: RunKind,
  random: SeededRandom,
): Promise<SoakRun> {
  const { fleet, library, runExclusively } = context;
  const logPath = fleet.executionLog.path;
  const lines = kind === "shell" ? random.pick([0, 0, 0, 500]) : 0;
  const seconds = `{{ soak_index % ${random.pick([1, 3, 8, 20])} }}`;
  const mark = `${name} {{ inventory_hostname }}`;
  const options = {
    inventory: fleet.inventory,
    maxRunning: random.pick([undefined, undefined, "50%"]),
    // With the default of 2, an outage of sshd would rightly leave hosts unreachable, and nothing to check.
    connectRetries: 100,
    idempotencyKey: name,
  };
  const script = [
    `echo "${mark}" >> ${logPath}`,
    `echo "${mark}"`,
    `sleep ${seconds}`,
    lines > 0 ? `seq ${lines}` : ":",
    `exit ${RC}`,
  ];
  const modulePath = join(repositoryRoot, "test/soak/library");
  const play = {
    playbook: join(repositoryRoot, "test/soak/play/site.yml"),
    extraVars: { run_name: name, execution_log: logPath },
    lock: random.pick([undefined, undefined, "soak"]),
  };
  const start = {
    shell: () =>
      library.launch({ ...options, pattern: "all", module: "shell", args: { cmd: script.join("; ") } }),
    module: () =>
      library.launch({
        ...options,
        pattern: "all",
        module: "soak_job",
        modulePath,
        args: { execution_log: logPath, mark, seconds, rc: RC },
      }),
    play: () => library.play({ ...options, ...play }),
  }[kind];
  const submit = (): Promise<Run | undefined> =>
    runExclusively(start).catch((error) => {
      if (error instanceof StoreError) return undefined;
      throw error;
    });
  return { name, kind, lines, run: await waitUntil(submit) };
}
