import { createInterface } from "node:readline";
import { runEcho, startRealFleet } from "../harness/fleet.ts";
import { checkGoal, computeMedian, formatSpread } from "../harness/report.ts";

const HOSTS = 20;

/** The jobs end one at a time, and each prints the current time as it exits. */
export async function measureLatency(): Promise<void> {
  await using fleet = await startRealFleet({
    hosts: HOSTS,
    hostVars: (_, index) => ({ nap: (1500 + 230 * index) / 1000 }),
  });
  await runEcho(fleet);
  for (const interval of ["1", "15", "300"]) {
    const program = fleet.spawn([
      "run",
      "all",
      "-P",
      interval,
      "-m",
      "shell",
      "-a",
      "sleep {{ nap }}; exec date +%s%3N",
    ]);
    const delays: number[] = [];
    for await (const line of createInterface(program.child.stdout)) {
      if (/^\d+$/.test(line)) delays.push(Date.now() - Number(line));
    }
    if (delays.length !== HOSTS) throw new Error(`${delays.length} hosts told the time:\n${program.stderr}`);
    console.log(`-P ${interval}, from a job's end to its line on stdout: ${formatSpread(delays)} ms`);
    checkGoal("  the median", computeMedian(delays), "ms", { atMost: 50 });
  }
}
