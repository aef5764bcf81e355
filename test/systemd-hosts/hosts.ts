import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { repositoryRoot } from "../fleet/build.ts";
import { makeKey, readPublicKey } from "../fleet/keys.ts";
import { SystemdHost } from "./host.ts";

const getScriptPath = (name: string): string => join(repositoryRoot, "test/systemd-hosts", name);

const probe = spawnSync(getScriptPath("probe.sh"), { encoding: "utf8" });

/** The reason that this machine cannot run systemd hosts, or undefined if it can. Pass it to `describe.skipIf`. */
export const systemdHostsSkipReason = probe.status === 0 ? undefined : probe.stdout.trim();
if (systemdHostsSkipReason) console.warn(`Some tests are skipped: ${systemdHostsSkipReason}.`);

export interface SystemdHostsOptions {
  /** 1 by default. */
  hosts?: number;
  /** Files or directories of this machine, keyed by their read-only mount point on each host. */
  mounts?: Record<string, string>;
}

/** Hosts on an isolated network bridge, with no route in or out. */
export interface SystemdHosts extends AsyncDisposable {
  readonly hosts: [SystemdHost, ...SystemdHost[]];
  /** Is removed on disposal, or when this process dies. */
  readonly dir: string;
  /** Logs in as root, `ops` and `pw`. */
  readonly keyFile: string;
  readonly knownHosts: string;
  /** The command prefix that runs a program in the operator's network namespace, at the address 10.77.0.1. */
  readonly launcher: [string, ...string[]];
}

export async function startSystemdHosts(options: SystemdHostsOptions = {}): Promise<SystemdHosts> {
  const { hosts: count = 1, mounts = {} } = options;
  const layers = (await promisify(execFile)(getScriptPath("image.sh"))).stdout.trim();
  const dir = await mkdtemp(join(tmpdir(), "hostwave-systemd-"));
  const cgroup = join(probe.stdout.trim(), basename(dir));
  const keyFile = await makeKey(join(dir, "id"));
  for (const home of ["root", "home/ops", "home/pw"]) {
    await mkdir(join(dir, "files", home, ".ssh"), { recursive: true });
    await writeFile(join(dir, "files", home, ".ssh/authorized_keys"), `${readPublicKey(keyFile)}\n`);
  }
  const knownHosts = join(dir, "known_hosts");
  const hostKey = readPublicKey(`${layers.split(":")[1]}/etc/ssh/ssh_host_ed25519_key`);
  await writeFile(knownHosts, `10.77.0.*,[10.77.0.*]:* ${hostKey}\n`);

  const binds = Object.entries(mounts).map(([inside, outside]) => `--bind-ro=${outside}:${inside}`);
  // It is detached so that it outlives an interrupted test, sees its stdin close, and cleans up.
  const child = spawn(getScriptPath("boot.sh"), ["run", dir, cgroup, layers, String(count), ...binds], {
    detached: true,
    stdio: ["pipe", "pipe", "inherit"],
    env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` },
  });
  const exited = once(child, "exit");
  async function dispose(): Promise<void> {
    child.stdin.destroy();
    await exited;
  }

  const hosts = Array.from({ length: count }, (_, index) => new SystemdHost(index + 1, cgroup, dir));
  try {
    await Promise.race([once(child.stdout, "data"), exited]);
    if (child.exitCode !== null) throw new Error("The network of the systemd hosts could not be made.");
    await Promise.all(hosts.map((host) => host.waitForBoot()));
  } catch (error) {
    await dispose();
    throw error;
  }
  return {
    hosts: hosts as SystemdHosts["hosts"],
    dir,
    keyFile,
    knownHosts,
    launcher: ["nsenter", `--net=/proc/${readFileSync(join(dir, "pid"), "utf8").trim()}/ns/net`],
    [Symbol.asyncDispose]: dispose,
  };
}
