// The installations of Ansible that `npm test` sets up. Commands in tests see neither, unless given its `env`.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export interface TestAnsible {
  /** Such as `2.20`. Debian's is whichever that release of Debian has. */
  name: string;
  /** The directory of `ansible` and `ansible-playbook`. */
  bin: string;
  /** Whether `ansible.posix`, `community.general` and the rest come with it. */
  hasCollections: boolean;
  /** Makes hostwave use it: `startTestFleet({ env: ansible.env })`. */
  env: { HOSTWAVE_ANSIBLE: string };
}

function findInstallation(name: string, bin: string, hasCollections: boolean): TestAnsible | undefined {
  const program = join(bin, "ansible");
  return existsSync(program) ? { name, bin, hasCollections, env: { HOSTWAVE_ANSIBLE: program } } : undefined;
}

const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");

/** conda-forge's. Undefined where there is no micromamba. */
export const newestAnsible = findInstallation("2.20", join(cache, "hostwave-tests/ansible-2.20/bin"), true);

/** For tests that run on both ends of the range that we support. */
export const allAnsibleInstallations = [
  newestAnsible,
  findInstallation("Debian's", "/usr/bin", false),
].filter((ansible) => ansible !== undefined);

/** Returns the newest installation. */
export function getTestAnsible(): TestAnsible {
  const [ansible] = allAnsibleInstallations;
  if (!ansible) throw new Error("No Ansible is installed for the tests. `npm test` installs it.");
  return ansible;
}
