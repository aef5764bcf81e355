import { chmod, mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createCleanEnvironment, spawnHostwave } from "./cli.ts";
import { createExecutionLog, type ExecutionLog } from "./execution-log.ts";
import { formatInventory, getHostNames, type InventoryOptions } from "./inventory.ts";
import { killProcessesWithHome } from "./processes.ts";
import type { Program, ProgramOptions, ProgramResult } from "./program.ts";
import { type Sshd, type SshdOptions, startSshd } from "./sshd.ts";

export interface TestProjectOptions extends InventoryOptions {
  sshd?: SshdOptions;
  /** Further environment, for every command and worker. */
  env?: NodeJS.ProcessEnv;
}

/** Test hosts, and an operator's directory with their inventory. Without a Redis URL, commands use a local stack. */
export interface TestProject extends AsyncDisposable {
  /** The operator's working directory, removed on disposal. Any user can enter it. */
  readonly dir: string;
  /** The operator's HOME. The hosts' is `sshd.home`. */
  readonly home: string;
  /** A clean environment. It names the inventory, so `-i` may be left out. */
  readonly env: NodeJS.ProcessEnv;
  readonly sshd: Sshd;
  readonly hosts: string[];
  /** The inventory's file. */
  readonly inventory: string;
  readonly executionLog: ExecutionLog;
  /** Writes a file under `dir`, and returns its path. */
  write(name: string, content: string | Uint8Array, mode?: number): Promise<string>;
  /** Runs the built command to completion. `env` is merged into the project's. */
  hostwave(args: string[], options?: ProgramOptions): Promise<ProgramResult>;
  spawn(args: string[], options?: ProgramOptions): Program;
  /** Disposes of `resource` with the project, in reverse order of registration. */
  addDisposable<T extends AsyncDisposable>(resource: T): T;
}

export async function createTestProject(options: TestProjectOptions = {}): Promise<TestProject> {
  const sshd = await startSshd(options.sshd);
  const dir = await realpath(await mkdtemp(join(tmpdir(), "hostwave-site-")));
  const home = join(dir, "home");
  const inventory = join(dir, "hosts.ini");
  await chmod(dir, 0o755);
  await mkdir(home);
  await writeFile(inventory, formatInventory(sshd, options));
  const env = {
    ...createCleanEnvironment(home),
    HOSTWAVE_HOME: join(home, "stack"),
    ANSIBLE_INVENTORY: inventory,
    ...options.env,
  };
  const disposables: AsyncDisposable[] = [];

  const project: TestProject = {
    dir,
    home,
    env,
    sshd,
    hosts: getHostNames(options),
    inventory,
    executionLog: createExecutionLog(join(dir, "execution-log")),
    async write(name, content, mode) {
      const path = join(dir, name);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, content, { mode });
      return path;
    },
    hostwave: (args, programOptions) => project.spawn(args, programOptions).finished,
    spawn: (args, programOptions) =>
      project.addDisposable(
        spawnHostwave(args, { cwd: dir, ...programOptions, env: { ...env, ...programOptions?.env } }),
      ),
    addDisposable(resource) {
      disposables.push(resource);
      return resource;
    },
    async [Symbol.asyncDispose]() {
      const failures: unknown[] = [];
      for (const resource of disposables.splice(0).reverse()) {
        try {
          await resource[Symbol.asyncDispose]();
        } catch (error) {
          failures.push(error);
        }
      }
      await killProcessesWithHome(home);
      // A test may have put its local stack elsewhere in `dir`.
      await killProcessesWithHome(dir);
      await sshd.stop();
      await killProcessesWithHome(sshd.home);
      await sshd[Symbol.asyncDispose]();
      await rm(dir, { recursive: true, force: true, maxRetries: 5 });
      if (failures.length > 0) throw failures[0];
    },
  };
  return project;
}
