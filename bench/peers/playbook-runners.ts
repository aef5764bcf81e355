// The tools that run playbooks, and a comparison of their times on the same hosts.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { getTestAnsible } from "../../test/fleet/ansible.ts";
import { killProcessesWithHome } from "../../test/fleet/processes.ts";
import { Program, type ProgramResult } from "../../test/fleet/program.ts";
import type { TestProject } from "../../test/fleet/project.ts";
import { waitForDisconnect } from "../harness/fleet.ts";
import { computeMedian, formatSpread } from "../harness/report.ts";
import { buildAnsibleEnvironment } from "./tools.ts";

export interface PlaybookRunner {
  name: string;
  play(playbook: string): Promise<ProgramResult>;
  /** Ends its connections and processes, so that its next play is a first one. */
  disconnect(): Promise<void>;
}

export function createHostwaveRunner(project: TestProject): PlaybookRunner {
  return {
    name: "hostwave",
    play: (playbook) => project.hostwave(["play", playbook]),
    async disconnect() {
      await project.hostwave(["local", "stop"]);
      for (const directory of [".cache", "stack"])
        rmSync(join(project.home, directory), { recursive: true, force: true });
      await waitForDisconnect(project);
    },
  };
}

export function createAnsibleRunner(
  project: TestProject,
  name = "ansible-playbook",
  settings = {},
): PlaybookRunner {
  const env = {
    ...buildAnsibleEnvironment(project),
    ANSIBLE_FORKS: String(project.hosts.length),
    ...settings,
  };
  mkdirSync(env.HOME, { recursive: true });
  return {
    name,
    play: (playbook) =>
      new Program(join(getTestAnsible().bin, "ansible-playbook"), [playbook], { env }).finished,
    async disconnect() {
      // Its ControlPersist masters outlive it.
      await killProcessesWithHome(env.HOME);
      await waitForDisconnect(project);
    },
  };
}

/** Returns undefined, and logs that Mitogen is skipped, if `BENCH_MITOGEN` is unset. */
export function createMitogenRunner(project: TestProject): PlaybookRunner | undefined {
  const directory = process.env.BENCH_MITOGEN;
  if (!directory)
    return void console.log("Mitogen: skipped, since BENCH_MITOGEN does not name its directory");
  return createAnsibleRunner(project, "Mitogen", {
    ANSIBLE_STRATEGY_PLUGINS: join(directory, "ansible_mitogen/plugins/strategy"),
    ANSIBLE_STRATEGY: "mitogen_linear",
  });
}

export interface ComparisonOptions {
  playbook: string;
  rounds: number;
  /** The runners that run the playbook a second time in each round, immediately after the first. */
  playTwice?: PlaybookRunner[];
  /** Undoes on the hosts what a play did. */
  reset?(): void;
  /** Whether the play that has just ended did its work. */
  isDone(stdout: string): boolean;
}

/** Returns how many times faster `runner` was than `other`, by median time. */
export type GetSpeedup = (runner: PlaybookRunner, other: PlaybookRunner, play?: "first" | "again") => number;

/** Times each runner in every round, and prints the results. */
export async function compareRunners(
  runners: PlaybookRunner[],
  { playbook, rounds, playTwice = [], reset, isDone }: ComparisonOptions,
): Promise<GetSpeedup> {
  async function timePlay(runner: PlaybookRunner): Promise<number> {
    const startMillis = performance.now();
    const { code, stdout, stderr } = await runner.play(playbook);
    const seconds = (performance.now() - startMillis) / 1000;
    if (code !== 0 || !isDone(stdout))
      throw new Error(`${runner.name} failed:\n${stdout.slice(-2000)}${stderr}`);
    return seconds;
  }

  const times = new Map(runners.map((runner) => [runner, { first: [] as number[], again: [] as number[] }]));
  for (let round = 0; round < rounds; round++) {
    for (const [runner, { first, again }] of times) {
      reset?.();
      first.push(await timePlay(runner));
      if (playTwice.includes(runner)) again.push(await timePlay(runner));
      await runner.disconnect();
    }
  }
  for (const [{ name }, { first, again }] of times)
    console.log(
      `${name}: ${formatSpread(first)} s${again.length > 0 ? `, and again ${formatSpread(again)} s` : ""}`,
    );
  return (runner, other, play = "first") =>
    computeMedian(times.get(other)?.[play] ?? []) / computeMedian(times.get(runner)?.[play] ?? []);
}
