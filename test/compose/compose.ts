import { execFileSync, spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { repositoryRoot } from "../fleet/build.ts";

/** The command line that starts Docker Compose, if it is installed. `npm test` tries to install it in .cache. */
export const composeCommand = [
  [join(repositoryRoot, ".cache/compose/bin/docker-compose")],
  ["docker", "compose"],
  ["docker-compose"],
].find(([file, ...args]) => {
  // Version 1 cannot read the file, and calls itself "docker-compose".
  return spawnSync(file, [...args, "version"], { encoding: "utf8" }).stdout?.startsWith("Docker Compose");
});

/** Copies the files that Compose reads into `directory`, excluding the developer's .env and keys. */
export function copyProject(directory: string): void {
  for (const name of ["docker-compose.yml", "Dockerfile", "deploy/make-env.sh", "deploy/demo"]) {
    cpSync(join(repositoryRoot, name), join(directory, name), { recursive: true });
  }
}

/** Returns the project's resolved Compose configuration. This needs no Docker engine. */
export function readComposeConfig(cwd: string, ...flags: string[]) {
  const [file, ...args] = [...composeCommand, ...flags, "config", "--format", "json"];
  const env = { PATH: process.env.PATH, HOME: process.env.HOME };
  return JSON.parse(execFileSync(file, args, { cwd, env, encoding: "utf8", stdio: "pipe" }));
}
