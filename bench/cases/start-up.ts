import { join, resolve } from "node:path";
import { hostwavePath } from "../../test/fleet/cli.ts";
import type { TestFleet } from "../../test/fleet/fleet.ts";
import { findProcessesWithHome } from "../../test/fleet/processes.ts";
import { Program } from "../../test/fleet/program.ts";
import { ANSIBLE_HELLO, checkHellos, ECHO, startRealFleet, waitForDisconnect } from "../harness/fleet.ts";
import { measureCommand, type Sample } from "../harness/measure.ts";
import { checkGoal, computeMedian, formatSpread } from "../harness/report.ts";

const HOSTS = Number(process.env.BENCH_HOSTS ?? 200);
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
/** A short command is timed this many times in each round, because its time varies more. */
const REPEATS = 8;

type Samples = Map<string, Sample[]>;

/** Times this build and the one in the directory `BENCH_OTHER_BUILD`, alternating their order. */
export async function measureStartUp(): Promise<void> {
  const directory = process.env.BENCH_OTHER_BUILD;
  if (!directory) return console.log("Skipped, since BENCH_OTHER_BUILD does not name a built checkout.");
  const currentBuild = { command: hostwavePath, samples: new Map() as Samples };
  const otherBuild = { command: join(resolve(directory), "dist/hostwave.js"), samples: new Map() as Samples };

  await using fleet = await startRealFleet({ hosts: HOSTS, workers: 0 });
  for (let round = 0; round < ROUNDS; round++) {
    for (const { command, samples } of round % 2 ? [currentBuild, otherBuild] : [otherBuild, currentBuild]) {
      await timeBuild(fleet, command, samples);
    }
  }

  for (const [name, samples] of currentBuild.samples) {
    const others = otherBuild.samples.get(name) ?? [];
    const both = (part: "seconds" | "cpuSeconds") =>
      [samples, others].map((all) => all.map((one) => one[part]));
    const [seconds = [], otherSeconds = []] = both("seconds");
    console.log(`${name}: ${both("seconds").map(formatSpread).join(" against ")} s`);
    console.log(`  CPU: ${both("cpuSeconds").map(formatSpread).join(" against ")} s`);
    checkGoal(
      "  time over the other build's",
      computeMedian(seconds) / computeMedian(otherSeconds),
      "times",
      { atMost: 1.1 },
    );
  }
}

/** Each build has a local stack of its own, so that neither reads what the other stored. */
async function timeBuild(fleet: TestFleet, command: string, samples: Samples): Promise<void> {
  const env = {
    ...fleet.env,
    HOSTWAVE_REDIS_URL: undefined,
    HOSTWAVE_SECRET: undefined,
    HOSTWAVE_HOME: join(fleet.home, command === hostwavePath ? "ours" : "theirs"),
  };
  const start = (...args: string[]): Program => new Program(process.execPath, [command, ...args], { env });
  const time = async (name: string, ...args: string[]): Promise<Sample> => {
    const sample = await measureCommand(
      () => start(...args),
      () => findProcessesWithHome(fleet.home),
    );
    samples.set(name, [...(samples.get(name) ?? []), sample]);
    return sample;
  };

  for (const name of ["a first run, starting the local stack", "a second run"]) {
    checkHellos(await time(name, "run", "all", "--yes", "--", ECHO), ANSIBLE_HELLO, HOSTS);
  }
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    await time("--help", "--help");
    await time("status", "status", "last");
  }
  await start("local", "stop").finished;
  await waitForDisconnect(fleet);
}
