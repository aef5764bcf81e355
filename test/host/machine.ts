import { execFileSync, spawnSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { onTestFinished, type TestContext } from "vitest";
import type { Launch } from "#core/model/job";
import { findProcessesWithHome, killProcessesWithHome } from "../fleet/processes.ts";
import { Client, type ClientOptions } from "./client.ts";
import { createProcessConnection } from "./connection.ts";

/** `TEST_SHELLS` names others, such as the path of an old bash. */
export const shells = process.env.TEST_SHELLS?.split(" ") ?? ["dash", "bash", "busybox"];

/** All that a host has on its PATH: what `remote/` may rely on, then what the tests' commands use. */
const TOOLS = "cat date dd df id ls mkdir mkfifo rm setsid sleep tee  cmp env grep head timeout tr".split(
  / +/,
);

export function findProgram(program: string) {
  return (process.env.PATH ?? "")
    .split(":")
    .map((directory) => resolve(directory, program))
    .find(existsSync);
}

export interface MachineOptions {
  without?: string[];
  with?: string[];
  /** Concurrent tests have to pass their own. */
  context?: TestContext;
}

/** A host with a home of its own and a bare PATH, removed with its processes when the test ends. */
export function createMachine(shell: string, options: MachineOptions = {}) {
  const home = mkdtempSync(join(tmpdir(), "hostwave-host-"));
  const bin = join(home, "bin");
  mkdirSync(bin);
  const install = (name: string, program: string) => {
    const path = findProgram(program);
    if (!path) throw new Error(`These tests need ${program}.`);
    symlinkSync(path, join(bin, name));
  };
  install("sh", shell);
  for (const tool of TOOLS.filter((name) => !options.without?.includes(name))) {
    install(tool, shell === "busybox" ? shell : tool);
  }
  for (const tool of options.with ?? []) install(tool, tool);

  const env: NodeJS.ProcessEnv = { HOME: home, PATH: bin };
  const connections: ReturnType<typeof createProcessConnection>[] = [];
  (options.context?.onTestFinished ?? onTestFinished)(async () => {
    for (const connection of connections) connection.close();
    await killProcessesWithHome(home);
    execFileSync("chmod", ["-R", "u+w", home]);
    rmSync(home, { recursive: true, force: true });
  });

  /** `wrapper` is a command that goes on to run its arguments. */
  function createConnection(wrapper: string[] = []) {
    const made = createProcessConnection([...wrapper, join(bin, "sh"), "-s"], { cwd: home, env });
    connections.push(made);
    return made;
  }

  return {
    home,
    bin,
    env,
    createConnection,
    connect: (clientOptions?: ClientOptions) => Client.open(createConnection(), clientOptions),
    /** How many times `echo >>executions` has run. */
    starts: () => (existsSync(join(home, "executions")) ? readFileSync(join(home, "executions")).length : 0),
    /** The processes that are neither part of a session shell's group nor a supervisor that has no job. */
    jobProcesses() {
      const sessionPids = connections.flatMap(({ children }) => children.map(({ pid }) => pid));
      return findProcessesWithHome(home).filter(
        (pid) => !sessionPids.includes(getProcessGroup(pid) ?? sessionPids[0]) && !isIdleSupervisor(pid),
      );
    },
  };
}

function isIdleSupervisor(pid: number) {
  try {
    const isShell = readFileSync(`/proc/${pid}/cmdline`, "utf8").endsWith("sh\0-s\0");
    return isShell && getProcessGroup(pid) === pid && !existsSync(`/proc/${pid}/fd/3`);
  } catch {
    return true;
  }
}

function getProcessGroup(pid: number) {
  try {
    return Number(readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)?.split(" ")[2]);
  } catch {
    return undefined;
  }
}

/** The fields of the first record of that kind in a job's log. */
export function readLogRecord(job: Launch, kind: string) {
  const lines = readFileSync(join(job.dir, `${job.jid}.log`), "utf8").split("\n");
  return (
    lines
      .find((line) => line.startsWith(`${kind} `))
      ?.split(" ")
      .slice(1, -1) ?? []
  );
}

export function readJobPids(job: Launch) {
  const parsePid = (identity = "") => Number.parseInt(identity, 10);
  return {
    supervisor: parsePid(readLogRecord(job, "run")[2]),
    leader: parsePid(readLogRecord(job, "leader")[0]),
  };
}

export function editLog(job: Launch, edit: (log: string) => string) {
  const path = join(job.dir, `${job.jid}.log`);
  writeFileSync(path, edit(readFileSync(path, "utf8")));
}

const unshare = findProgram("unshare");

/** Whether this user can have mounts and clocks that no other process sees. */
export const hasNamespaces = unshare !== undefined && spawnSync(unshare, ["-UrmT", "true"]).status === 0;

/** A wrapper command for `createConnection`, whose shell starts in namespaces of its own after `setUp` has run there. */
export function createNamespaceWrapper(setUp: string, ...flags: string[]) {
  const script = `(PATH='${process.env.PATH}'; ${setUp}) && exec "$@"`;
  return [String(unshare), "-Urm", ...flags, "/bin/sh", "-c", script, "sh"];
}

/** A wrapper command for `createConnection`, whose shells join an isolated one. */
export function joinNamespaceWrapper(pid: number) {
  return [String(findProgram("nsenter")), "-t", String(pid), "-U", "-m", "-w", "--preserve-credentials"];
}
