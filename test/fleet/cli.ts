import { join } from "node:path";
import { repositoryRoot } from "./build.ts";
import { Program, type ProgramOptions, type ProgramResult } from "./program.ts";

/** The built command. */
export const hostwavePath = join(repositoryRoot, "dist/hostwave.js");

/**
 * Returns an environment without the developer's settings, agent, colours or Ansible. Without `home`, HOME is a
 * directory that cannot be created, so that nothing can fall back to the real one.
 */
export function createCleanEnvironment(home = "/dev/null/home"): NodeJS.ProcessEnv {
  const { PATH, USER, LOGNAME, TMPDIR } = process.env;
  return { PATH, USER, LOGNAME, TMPDIR, HOME: home, LANG: "C.UTF-8", HOSTWAVE_ANSIBLE: "none" };
}

/** Starts the built command. `env` is merged into a clean environment. */
export function spawnHostwave(args: string[], options: ProgramOptions = {}): Program {
  const env = { ...createCleanEnvironment(), ...options.env };
  return new Program(process.execPath, [hostwavePath, ...args], { ...options, env });
}

/** Runs the built command to its end. */
export function runHostwave(args: string[], options?: ProgramOptions): Promise<ProgramResult> {
  return spawnHostwave(args, options).finished;
}
