// Functions that drive the `hostwave` command in tests.
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { RunStatus, RunSummary } from "#controller/api/reports";
import { hostwavePath } from "../fleet/cli.ts";
import { Program, type ProgramResult } from "../fleet/program.ts";
import type { TestProject } from "../fleet/project.ts";
import { waitUntil } from "../fleet/wait-until.ts";

export function parseRunSummary({ stdout, stderr }: ProgramResult): RunSummary {
  if (!stdout) throw new Error(`Nothing was printed. On stderr: ${stderr}`);
  return JSON.parse(stdout);
}

/** Starts a run with -d, and returns its id. */
export async function startDetachedRun(project: TestProject, args: string[]): Promise<string> {
  const { code, stdout, stderr } = await project.hostwave(["run", "-d", ...args]);
  if (code !== 0) throw new Error(`run -d exited ${code}: ${stderr}`);
  return stdout.trim();
}

export function waitForStatus(
  project: TestProject,
  run: string,
  predicate: (status: RunStatus) => unknown,
): Promise<RunStatus> {
  return waitUntil(async () => {
    const status = parseRunSummary(await project.hostwave(["status", run, "--json"]));
    return Boolean(predicate(status)) && status;
  });
}

let latchCount = 0;

/** Returns a shell command, `wait`, that blocks until the test calls `open`. */
export function createLatch(project: TestProject): { wait: string; open(): Promise<void> } {
  const path = join(project.dir, `latch-${++latchCount}`);
  return { wait: `until [ -e ${path} ]; do sleep 0.1; done`, open: () => writeFile(path, "") };
}

/** util-linux's `script` gives a command a real terminal. */
export const hasTerminal = process.platform === "linux" && existsSync("/usr/bin/script");

/** Starts the command on a terminal. Its screen is `stdout`, and its keyboard `child.stdin`. */
export function spawnOnTerminal(project: TestProject, args: string[], env: NodeJS.ProcessEnv = {}): Program {
  const words = [process.execPath, hostwavePath, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  const line = `stty cols 120 rows 40; exec ${words.join(" ")}`;
  const options = {
    cwd: project.dir,
    env: { ...project.env, TERM: "xterm", SHELL: "/bin/sh", ...env },
    stdin: null,
  };
  return project.addDisposable(new Program("/usr/bin/script", ["-qefc", line, "/dev/null"], options));
}
