import { spawnSync } from "node:child_process";
import { getTestAnsible } from "../fleet/ansible.ts";
import { cleanEnv } from "./project.ts";

/** Runs a program with no settings of the user's. Ansible refuses the non-blocking stdin of a test runner. */
export function runInDirectory(cwd, program, args) {
  return spawnSync(program, args, {
    cwd,
    env: cleanEnv(cwd, { PATH: `${getTestAnsible().bin}:${process.env.PATH}` }),
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
  });
}
