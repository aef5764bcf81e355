import type { TestProject } from "../fleet/project.ts";

/** Writes `site.yml` with one play of `tasks` on all hosts. */
export function writePlay(project: TestProject, tasks: object[], keywords: object = {}) {
  return project.write(
    "site.yml",
    JSON.stringify([{ hosts: "all", gather_facts: false, ...keywords, tasks }]),
  );
}

/** Runs a `hostwave` command with `--json`, and returns its exit code and parsed report. */
export async function runJsonCommand(project: TestProject, ...args: string[]) {
  const { code, stdout, stderr } = await project.hostwave([...args, "--json"]);
  if (!stdout) throw new Error(stderr);
  return { code, text: stdout, ...JSON.parse(stdout) };
}

/** Starts `site.yml` detached, and returns the run's id. */
export async function startPlay(project: TestProject, ...flags: string[]) {
  const { code, stdout, stderr } = await project.hostwave(["play", "site.yml", "-d", ...flags]);
  if (code !== 0) throw new Error(stderr);
  return stdout.trim();
}

/** A shell command that blocks until `path` exists. */
export function buildWaitCommand(path: string) {
  return `until [ -e '${path}' ]; do sleep 0.05; done`;
}
