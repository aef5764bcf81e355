import type { Program } from "../../test/fleet/program.ts";
import {
  readChildCpuSeconds,
  readCpuSeconds,
  readResidentMegabytes,
  sumNumbers,
  withDescendants,
} from "./process-usage.ts";

const SAMPLE_MILLIS = 100;

export interface Sample {
  seconds: number;
  /** The CPU time of the command and its services together. */
  cpuSeconds: number;
  megabytes: number;
  command: { cpuSeconds: number; megabytes: number };
  stdout: string;
}

/** Lists the processes that work for a command and outlive it. */
export type Services = () => number[];

/** Runs a command to its end, which must be a success. */
export async function measureCommand(start: () => Program, services: Services = () => []): Promise<Sample> {
  const before = { ended: readChildCpuSeconds(), services: sumNumbers(services().map(readCpuSeconds)) };
  const startMillis = performance.now();
  const program = start();
  let peak = 0;
  const sampling = setInterval(() => {
    peak = Math.max(peak, readResidentMegabytes(withDescendants(program.pid)));
  }, SAMPLE_MILLIS);
  const { code, stdout, stderr } = await program.finished;
  const seconds = (performance.now() - startMillis) / 1000;
  clearInterval(sampling);
  if (code !== 0) {
    const commandLine = program.child.spawnargs.join(" ").slice(0, 300);
    throw new Error(`${commandLine} exited with ${code}:\n${stdout.slice(-1000)}${stderr.slice(-1000)}`);
  }

  const command = { cpuSeconds: readChildCpuSeconds() - before.ended, megabytes: peak };
  const pids = services();
  return {
    seconds,
    cpuSeconds: command.cpuSeconds + sumNumbers(pids.map(readCpuSeconds)) - before.services,
    megabytes: command.megabytes + readResidentMegabytes(pids),
    command,
    stdout,
  };
}

export async function runRepeatedly<Result>(times: number, work: () => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  while (results.length < times) results.push(await work());
  return results;
}
