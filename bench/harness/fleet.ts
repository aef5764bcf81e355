// What the cases share: starting a fleet of real hosts, and timing a run of hostwave on it.
import { startTestFleet, type TestFleet, type TestFleetOptions } from "../../test/fleet/fleet.ts";
import { findProcessesWithHome } from "../../test/fleet/processes.ts";
import { waitUntil } from "../../test/fleet/wait-until.ts";
import { measureCommand, type Sample, type Services } from "./measure.ts";
import { readCpuSeconds, sumNumbers } from "./process-usage.ts";

export const ECHO = "echo hello";

/** OpenSSH's own first choice is post-quantum and slow, and would hold back only the tools that use `ssh`. */
export const SSHD = { config: ["KexAlgorithms curve25519-sha256,ecdh-sha2-nistp256"] };

export function startRealFleet(options: TestFleetOptions): Promise<TestFleet> {
  return startTestFleet({ sshd: SSHD, ...options });
}

export function getWorkerPids({ workers }: TestFleet): number[] {
  return workers.filter(({ running }) => running).map(({ pid }) => pid);
}

function createServiceLister(fleet: TestFleet): Services {
  return () => [fleet.redis.process.pid, ...getWorkerPids(fleet)];
}

/** CPU seconds so far. */
export function readCpuUsage(fleet: TestFleet): { workers: number; redis: number } {
  return {
    workers: sumNumbers(getWorkerPids(fleet).map(readCpuSeconds)),
    redis: readCpuSeconds(fleet.redis.process.pid),
  };
}

/**
 * Throws unless exactly `hosts` distinct hosts printed hello. `pattern` captures the host name in the tool's
 * output.
 */
export function checkHellos<Checked extends { stdout: string }>(
  sample: Checked,
  pattern: RegExp,
  hosts: number,
): Checked {
  const names = [...sample.stdout.matchAll(pattern)].map(([, name]) => name);
  if (names.length === hosts && new Set(names).size === hosts) return sample;
  throw new Error(`${names.length} answers came from ${hosts} hosts:\n${sample.stdout.slice(-1000)}`);
}

export const ANSIBLE_HELLO = /^(\S+) \| CHANGED \| rc=0 >>\nhello$/gm;

/** `hostwave run` on every host, from its start to its exit. */
export async function runEcho(
  fleet: TestFleet,
  services = createServiceLister(fleet),
  env?: NodeJS.ProcessEnv,
): Promise<Sample> {
  const sample = await measureCommand(
    () => fleet.spawn(["run", "all", "--yes", "--", ECHO], { env }),
    services,
  );
  return checkHellos(sample, ANSIBLE_HELLO, fleet.hosts.length);
}

/** Stops the workers, and waits until sshd has closed their connections. */
export async function stopWorkers(fleet: TestFleet): Promise<void> {
  await Promise.all(fleet.workers.map((worker) => worker.kill("SIGTERM")));
  await waitForDisconnect(fleet);
}

export async function waitForDisconnect({ sshd }: Pick<TestFleet, "sshd">): Promise<void> {
  await waitUntil(() => findProcessesWithHome(sshd.home).length === 0);
}
