import { existsSync, mkdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { trySetupCommand } from "../step.js";
import { isInstalled } from "./programs.js";

/** It is outside the checkout because it is large, and every clone can share it. */
const directory = join(
  process.env.XDG_CACHE_HOME || join(homedir(), ".cache"),
  "hostwave-tests/ansible-2.20",
);

/** Returns the path of the program `name`, if it is installed. `test/fleet/ansible.ts` uses the same directory. */
export function findCondaProgram(name) {
  const path = join(directory, "bin", name);
  return existsSync(path) ? path : undefined;
}

/**
 * Installs the newest Ansible that we support, with its collections, and the linters for Python.
 * Without micromamba the tests use Debian's ansible-core alone, and say what they skip.
 */
export function tryInstallAnsible() {
  if (["ansible", "ruff", "mypy"].every(findCondaProgram) || !isInstalled("micromamba")) return;
  console.error(`Installing Ansible, Ruff and mypy from conda-forge into ${directory}.`);
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(dirname(directory), { recursive: true });
  const from = ["--override-channels", "-c", "conda-forge"];
  const packages = ["ansible=13", "ansible-core=2.20", "ruff=0.16", "mypy=1.20"];
  // Compiling the collections would take minutes, and most of them are never imported here.
  if (!trySetupCommand(["micromamba", "create", "-qy", "--no-pyc", "-p", directory, ...from, ...packages])) {
    rmSync(directory, { recursive: true, force: true });
  }
}
