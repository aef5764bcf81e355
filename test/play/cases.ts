import { mkdir, mkdtemp, readdir, readFile, stat, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import type { Recap } from "#core/model/run";
import { repositoryRoot } from "../fleet/build.ts";
import { findFreePort, type Sshd } from "../fleet/sshd.ts";
import { createUser, type User } from "../fleet/users.ts";

export const playbooksDir = join(repositoryRoot, "test/play/playbooks");
export const recordingsFile = join(repositoryRoot, "test/play/recorded.json");

/** What both `ansible-playbook` and `hostwave play` are given: a playbook and flags. */
export const cases: readonly string[] = [
  "assertions.yml",
  "background.yml",
  "become.yml",
  "blocks.yml",
  "changing-hosts.yml",
  "conditions.yml",
  "delegation.yml",
  "deploy.yml",
  "environment.yml",
  "facts.yml",
  "failed-batch.yml",
  "fatal.yml",
  "files.yml",
  "free.yml",
  "handlers.yml",
  "imports.yml",
  "imports.yml --tags wanted --skip-tags slow",
  "imports.yml --tags site --limit web2",
  "includes.yml",
  "loops.yml",
  "max-fail.yml",
  "max-fail-unreachable.yml",
  "meta.yml",
  "once.yml",
  "once-handlers.yml",
  "output-is-data.yml",
  "reboot.yml",
  "roles.yml",
  "roles.yml --tags site",
  "roles.yml --start-at-task Write*",
  "serial.yml",
  "site.yml",
  "unreachable.yml",
  "until.yml",
  "variables.yml -e release=extra",
  "verdicts.yml",
];

export const needsRoot = (name: string): boolean => name === "become.yml";

/** The recap and the files that a playbook produced. */
export interface PlaybookEffects {
  recap: Record<string, Recap>;
  /** By path, the content, after the mode if the playbook set one. */
  files: Record<string, string>;
}

export interface PreparedCase extends AsyncDisposable {
  args: string[];
  readEffects(stdout: string): Promise<PlaybookEffects>;
}

const GROUPS = { web: ["web1", "web2", "web3", "web4"], db: ["db1"] };

/** Makes an inventory whose hosts each have an empty directory, `dir`, for the files that tasks write. */
export async function prepareCase(sshd: Sshd, name: string): Promise<PreparedCase> {
  const [playbook = "", ...flags] = name.split(" ");
  const root = await mkdtemp(join(sshd.dir, "trial-"));
  const hostsDir = join(root, "hosts");
  const hosts = Object.values(GROUPS).flat();
  await Promise.all(hosts.map((host) => mkdir(join(hostsDir, host), { recursive: true })));

  const formatHostLine = (host: string): string =>
    `${host} ansible_host=${sshd.address(hosts.indexOf(host))} dir=${join(hostsDir, host)}`;
  const closedPort = await findFreePort();
  const inventory = [
    ...["gone", "also-gone"].map((host) => `${host} ansible_host=127.0.0.1 ansible_port=${closedPort}`),
    ...Object.entries(GROUPS).flatMap(([group, members]) => [`[${group}]`, ...members.map(formatHostLine)]),
    ...["[web:vars]", "role=front", "[db:vars]", "role=back"],
    ...["[all:vars]", "layer=inventory", `ansible_port=${sshd.port}`],
    `ansible_ssh_private_key_file=${sshd.keyFile}`,
    `ansible_ssh_common_args=-F /dev/null -o UserKnownHostsFile=${sshd.knownHosts}`,
  ];
  await writeFile(join(root, "inventory"), `${inventory.join("\n")}\n`);

  const users: User[] = [];
  if (needsRoot(name)) {
    users.push(await createUser({ sudo: "ALL=(ALL) NOPASSWD: ALL" }), await createUser());
    flags.push("-e", `login=${users[0]?.name} other=${users[1]?.name}`);
  }
  return {
    args: [join(playbooksDir, playbook), "-i", join(root, "inventory"), ...flags],
    readEffects: async (stdout) => ({ recap: parseRecap(stdout), files: await readFiles(hostsDir) }),
    async [Symbol.asyncDispose]() {
      for (const user of users) await user[Symbol.asyncDispose]();
    },
  };
}

function parseRecap(stdout: string): Record<string, Recap> {
  const lines = stdout.slice(stdout.indexOf("PLAY RECAP")).matchAll(/^(\S+) +: (ok=.*)$/gm);
  return Object.fromEntries(
    [...lines].map(([, host, counts = ""]) => [
      host,
      Object.fromEntries([...counts.matchAll(/(\w+)=(\d+)/g)].map(([, key, count]) => [key, Number(count)])),
    ]),
  );
}

async function readFiles(directory: string): Promise<Record<string, string>> {
  const entries = await readdir(directory, { recursive: true, withFileTypes: true });
  const paths = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  const files: Record<string, string> = {};
  for (const path of paths.sort()) {
    const { mode } = await stat(path);
    // Other files get their mode from the umask of whoever runs this.
    const modePrefix = /\/(site\.conf|motd|report\.sh)$/.test(path) ? `[${(mode & 0o777).toString(8)}] ` : "";
    files[relative(directory, path)] = modePrefix + (await readFile(path, "utf8"));
  }
  return files;
}
