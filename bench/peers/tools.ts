// The other tools, each running `echo hello` on a fleet's hosts.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { repositoryRoot } from "../../test/fleet/build.ts";
import type { TestFleet } from "../../test/fleet/fleet.ts";
import { findProcessesWithHome, killProcessesWithHome } from "../../test/fleet/processes.ts";
import { Program } from "../../test/fleet/program.ts";
import type { TestProject } from "../../test/fleet/project.ts";
import { checkHellos, ECHO } from "../harness/fleet.ts";
import { measureCommand, type Sample } from "../harness/measure.ts";
import { readCpuSeconds, readPeakMegabytes } from "../harness/process-usage.ts";
import { getProgramArguments } from "../harness/programs.ts";

/** The number of concurrent hosts, which equals a worker's default concurrency. */
const CONCURRENCY = "64";
export const ANSIBLE_HOSTS = 50;
const HELLO = /^(\S+): hello$/gm;
const PARALLEL_SSH = join(repositoryRoot, "bench/peers/parallel_ssh.py");

export type Cost = Pick<Sample, "seconds" | "cpuSeconds" | "megabytes">;

export interface Peer {
  name: string;
  /** A command that succeeds where the tool is installed. */
  probe: [string, ...string[]];
  run(fleet: TestFleet): Promise<Cost>;
}

/** Logs that the tool is skipped if it is not installed. */
export function isInstalled({ name, probe }: Peer): boolean {
  const installed = spawnSync(probe[0], probe.slice(1)).status === 0;
  if (!installed) console.log(`${name}: skipped, since "${probe.join(" ")}" fails`);
  return installed;
}

const getAddresses = ({ hosts, sshd }: TestFleet): string[] => hosts.map((_, index) => sshd.address(index));

function buildLibraryArguments(fleet: TestFleet): string[] {
  const { port, user, keyFile } = fleet.sshd;
  return [CONCURRENCY, String(port), user, keyFile, ECHO, ...getAddresses(fleet)];
}

function buildSshArguments({ sshd }: TestFleet): string {
  return `-p ${sshd.port} -i ${sshd.keyFile} -o UserKnownHostsFile=${sshd.knownHosts}`;
}

async function measureTool(fleet: TestFleet, file: string, args: string[], env = {}): Promise<Cost> {
  const sample = await measureCommand(
    () => new Program(file, args, { env: { ...fleet.env, ...env }, stdin: "\n" }),
  );
  return checkHellos(sample, HELLO, fleet.hosts.length);
}

export const bareSsh2: Peer = {
  name: "bare ssh2",
  probe: [process.execPath, "--version"],
  run: (fleet) =>
    measureTool(fleet, process.execPath, [
      ...getProgramArguments("peers/ssh2.ts"),
      ...buildLibraryArguments(fleet),
    ]),
};

export const parallelSsh: Peer = {
  name: "parallel-ssh",
  probe: ["python3", "-c", "import pssh"],
  run: (fleet) => measureTool(fleet, "python3", [PARALLEL_SSH, ...buildLibraryArguments(fleet)]),
};

export const parallelSshPersistent: Peer = {
  name: "parallel-ssh library, connections held",
  probe: parallelSsh.probe,
  async run(fleet) {
    await using program = new Program("python3", [PARALLEL_SSH, ...buildLibraryArguments(fleet)], {
      env: fleet.env,
      stdin: null,
    });
    program.child.stdin.write("\n");
    await program.waitFor("round 1 done");
    const before = {
      time: performance.now(),
      cpu: readCpuSeconds(program.pid),
      printed: program.stdout.length,
    };
    let ended = before.time;
    program.child.stdout.on("data", () => {
      ended = performance.now();
    });
    program.child.stdin.write("\n");
    await program.waitFor("round 2 done");
    checkHellos({ stdout: program.stdout.slice(before.printed) }, HELLO, fleet.hosts.length);
    return {
      seconds: (ended - before.time) / 1000,
      cpuSeconds: readCpuSeconds(program.pid) - before.cpu,
      megabytes: readPeakMegabytes(program.pid),
    };
  },
};

export const clush: Peer = {
  name: "clush",
  probe: ["clush", "--version"],
  run: (fleet) =>
    measureTool(fleet, "clush", [
      "-S",
      "-n",
      "-f",
      CONCURRENCY,
      "-o",
      buildSshArguments(fleet),
      "-w",
      String(getAddresses(fleet)),
      ECHO,
    ]),
};

export const pdsh: Peer = {
  name: "pdsh",
  probe: ["pdsh", "-V"],
  run: (fleet) =>
    measureTool(
      fleet,
      "pdsh",
      ["-S", "-R", "ssh", "-f", CONCURRENCY, "-w", String(getAddresses(fleet)), ECHO],
      {
        PDSH_SSH_ARGS_APPEND: buildSshArguments(fleet),
      },
    ),
};

export function buildAnsibleEnvironment({
  env,
  dir,
  sshd,
}: TestProject): NodeJS.ProcessEnv & { HOME: string } {
  return {
    ...env,
    HOME: join(dir, "ansible"),
    ANSIBLE_PIPELINING: "1",
    ANSIBLE_PYTHON_INTERPRETER: "/usr/bin/python3",
    ANSIBLE_REMOTE_TMP: join(sshd.home, "ansible"),
    ANSIBLE_ASYNC_DIR: join(sshd.home, "ansible-async"),
  };
}

export const ansible: Peer = {
  name: "ansible -B 60 -P 1",
  probe: ["ansible", "--version"],
  async run(fleet) {
    const env = buildAnsibleEnvironment(fleet);
    const args = [
      `web[0:${ANSIBLE_HOSTS - 1}]`,
      "-f",
      String(ANSIBLE_HOSTS),
      "-B",
      "60",
      "-P",
      "1",
      "-a",
      ECHO,
    ];
    // Ansible's ControlPersist masters outlive it, and would let the next round skip its handshakes.
    const sample = await measureCommand(
      () => new Program("ansible", args, { env }),
      () => findProcessesWithHome(env.HOME),
    );
    await killProcessesWithHome(env.HOME);
    await killProcessesWithHome(fleet.sshd.home);
    return checkHellos(sample, /^(\S+) \| CHANGED => \{[^}]*"stdout": "hello"/gm, ANSIBLE_HOSTS);
  },
};
