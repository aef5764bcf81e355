import { getWorkerPids } from "../../harness/fleet.ts";
import { measureCommand } from "../../harness/measure.ts";
import { readPeakMegabytes, sumNumbers } from "../../harness/process-usage.ts";
import { checkGoal, formatNumber, reportFigure } from "../../harness/report.ts";
import { startSimulatedFleet } from "../../simulated/fleet.ts";
import {
  checkSlowestCommand,
  findSlowestCommand,
  SLOW_LOG,
  startUsageMeter,
} from "../../simulated/redis-usage.ts";

const STEPS = 20;

/** Each step runs a job, registers its result and, from the second on, reads the result before it. */
const TASKS = Array.from({ length: STEPS }, (_, step) => ({
  shell: `echo {{ inventory_hostname }} ${step === 0 ? "" : `{{ out${step - 1}.rc }}`}`,
  register: `out${step}`,
}));

export async function measureLongPlay(): Promise<void> {
  const [small, large] = [await measureMillisPerStep(1000), await measureMillisPerStep(10_000)];
  checkGoal("a host's step among 10000 hosts, over one among 1000", large / small, "times", { atMost: 1.3 });
}

async function measureMillisPerStep(hosts: number): Promise<number> {
  console.log(`${STEPS} steps on ${hosts} simulated hosts:`);
  await using fleet = await startSimulatedFleet({ hosts, redis: { config: SLOW_LOG } });
  const play = [{ hosts: "all", gather_facts: false, tasks: TASKS }];
  const playbook = await fleet.write("site.yml", JSON.stringify(play));
  const readUsage = await startUsageMeter(fleet);
  const { seconds, stdout, command } = await measureCommand(() => fleet.spawn(["play", playbook, "--yes"]));
  const { workers, redis, commands } = await readUsage(hosts * STEPS);
  const done = stdout.split(` ok=${STEPS} `).length - 1;
  if (done !== hosts) throw new Error(`${done} of ${hosts} hosts took every step:\n${stdout.slice(-1000)}`);

  const millis = (1000 * seconds) / (hosts * STEPS);
  reportFigure(`  the play, of ${formatNumber(seconds)} s`, millis, "ms a host's step");
  reportFigure("  the command's CPU", (1000 * command.cpuSeconds) / (hosts * STEPS), "ms a step");
  reportFigure("  the worker's CPU", 1000 * workers, "ms a step");
  reportFigure("  the worker's peak memory", sumNumbers(getWorkerPids(fleet).map(readPeakMegabytes)), "MB");
  reportFigure("  Redis's CPU", 1000 * redis, "ms a step");
  reportFigure("  Redis's commands, those inside scripts included", commands, "a step");
  checkSlowestCommand(await findSlowestCommand(fleet.redis));
  return millis;
}
