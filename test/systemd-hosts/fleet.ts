import { randomBytes } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createCleanEnvironment, hostwavePath } from "../fleet/cli.ts";
import type { TestFleet } from "../fleet/fleet.ts";
import { Program, type ProgramOptions } from "../fleet/program.ts";
import { startRedis } from "../fleet/redis.ts";
import { startWorkerProcess } from "../fleet/worker.ts";
import { type SystemdHosts, type SystemdHostsOptions, startSystemdHosts } from "./hosts.ts";

export interface SystemdFleetOptions extends SystemdHostsOptions {
  /** How many worker processes to start with. 1 by default. */
  workers?: number;
  /** Further environment, for every command and worker. */
  env?: NodeJS.ProcessEnv;
}

/** A test fleet on systemd hosts. Its inventory, which Ansible can use too, logs in to them as `ops`. */
export interface SystemdFleet extends SystemdHosts, Omit<TestFleet, "hosts" | "sshd" | "executionLog"> {
  /** Starts any program, such as `ansible` or `ssh`, where it can reach the hosts. */
  startProgram(file: string, args: string[], options?: ProgramOptions): Program;
}

/**
 * Boots hosts, and starts a Redis and workers that can reach them. Disposal ends them all.
 *
 *     await using fleet = await startSystemdFleet({ hosts: 2 });
 *     await fleet.hosts[0].install("cron");
 *     const { code } = await fleet.hostwave(["run", "all", "-b", "--", "crontab -l"]);
 */
export async function startSystemdFleet(options: SystemdFleetOptions = {}): Promise<SystemdFleet> {
  const systemdHosts = await startSystemdHosts(options);
  const { dir, launcher } = systemdHosts;
  const disposables: AsyncDisposable[] = [systemdHosts];
  function addDisposable<T extends AsyncDisposable>(resource: T): T {
    disposables.push(resource);
    return resource;
  }
  async function dispose(): Promise<void> {
    for (const resource of disposables.splice(0).reverse()) await resource[Symbol.asyncDispose]();
  }
  async function write(name: string, content: string | Uint8Array, mode?: number): Promise<string> {
    const path = join(dir, name);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content, { mode });
    return path;
  }

  try {
    // A Unix socket can be reached both from this process's network and from the operator's.
    const socket = join(dir, "redis.sock");
    const redis = addDisposable(await startRedis({ config: { unixsocket: socket } }));
    const url = `redis+unix://${socket}`;
    const secret = randomBytes(32).toString("hex");
    const home = join(dir, "home");
    await mkdir(home);
    const inventory = await write("hosts.ini", formatInventory(systemdHosts));
    const env = {
      ...createCleanEnvironment(home),
      ANSIBLE_INVENTORY: inventory,
      HOSTWAVE_REDIS_URL: url,
      HOSTWAVE_SECRET: secret,
      ...options.env,
    };

    const fleet: SystemdFleet = {
      ...systemdHosts,
      home,
      env,
      inventory,
      redis,
      secret,
      workers: [],
      addDisposable,
      write,
      startProgram(file, args, overrides) {
        const [enter, ...flags] = launcher;
        const settings = { cwd: dir, ...overrides, env: { ...env, ...overrides?.env } };
        return addDisposable(new Program(enter, [...flags, file, ...args], settings));
      },
      spawn: (args, overrides) => fleet.startProgram(process.execPath, [hostwavePath, ...args], overrides),
      hostwave: (args, overrides) => fleet.spawn(args, overrides).finished,
      async startWorker(overrides = {}) {
        const settings = { cwd: dir, launcher, ...overrides, env: { ...env, ...overrides.env } };
        const worker = addDisposable(await startWorkerProcess(settings));
        fleet.workers.push(worker);
        return worker;
      },
      async connect() {
        const { connect } = await import("../../packages/cli/src/library.ts");
        return addDisposable(await connect({ redis: url, secret }));
      },
      [Symbol.asyncDispose]: dispose,
    };
    while (fleet.workers.length < (options.workers ?? 1)) await fleet.startWorker();
    return fleet;
  } catch (error) {
    await dispose();
    throw error;
  }
}

function formatInventory({ hosts, keyFile, knownHosts }: SystemdHosts): string {
  return [
    "[web]",
    ...hosts.map(({ name, address }) => `${name} ansible_host=${address}`),
    "[all:vars]",
    "ansible_user=ops",
    `ansible_ssh_private_key_file=${keyFile}`,
    `ansible_ssh_common_args="-o UserKnownHostsFile=${knownHosts}"`,
    "",
  ].join("\n");
}
