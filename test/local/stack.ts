import { readFileSync } from "node:fs";
import { expect } from "vitest";
import type { ProgramOptions } from "../fleet/program.ts";
import type { TestProject } from "../fleet/project.ts";

/** Runs a command with `--json`, which must succeed. */
export async function runJsonCommand(
  project: TestProject,
  [command, ...args]: string[],
  options?: ProgramOptions,
) {
  const words = command === "local" ? [command, ...args, "--json"] : [command, "--json", ...args];
  const { code, stdout, stderr } = await project.hostwave(words, options);
  expect(code, stdout + stderr).toBe(0);
  return JSON.parse(stdout);
}

export const readStackStatus = (project: TestProject) => runJsonCommand(project, ["local", "status"]);

/** Returns a job that logs its start, blocks until `open` is called, and then prints "through". */
export function createBlockedJob(project: TestProject) {
  return {
    command: `${project.executionLog.append}; until [ -e '${project.dir}/latch' ]; do sleep 0.1; done; echo through`,
    open: () => project.write("latch", ""),
  };
}

/** A zombie counts as gone, since a container's first process may never reap it. */
export function isAlive(pid: number): boolean {
  try {
    return !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}
