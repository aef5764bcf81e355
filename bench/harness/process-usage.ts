// Reads the resource usage of processes from /proc.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

const TICKS_PER_SECOND = 100;

function readProcFile(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

export const sumNumbers = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

function sumStatSeconds(pid: number, from: number, to: number): number {
  const fields = readProcFile(pid, "stat").split(") ").at(-1)?.split(" ") ?? [];
  return sumNumbers(fields.slice(from, to).map(Number)) / TICKS_PER_SECOND;
}

/** User and system time. */
export function readCpuSeconds(pid: number): number {
  return sumStatSeconds(pid, 11, 13);
}

/** The CPU seconds of this process's descendants that have exited and been reaped. */
export function readChildCpuSeconds(): number {
  return sumStatSeconds(process.pid, 13, 15);
}

/**
 * The CPU seconds of every process in the benchmark's namespace except `pids`, including their reaped
 * children.
 */
export function readOtherCpuSeconds(pids: number[]): number {
  const others = readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid > 0 && !pids.includes(pid));
  return sumNumbers(others.map((pid) => sumStatSeconds(pid, 11, 15)));
}

/** The bytes sent over the open connections to `port`. */
export function readBytesSent(port: number): number {
  const sockets = execFileSync("ss", ["-Htin", "dport", `:${port}`], { encoding: "utf8" });
  return sumNumbers([...sockets.matchAll(/bytes_sent:(\d+)/g)].map(([, bytes]) => Number(bytes)));
}

function parseMegabytes(status: string, field: string): number {
  return Number(new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(status)?.[1] ?? 0) / 1024;
}

/** Resident memory. The processes are taken to share their program's pages, so those count once. */
export function readResidentMegabytes(pids: number[]): number {
  const statuses = pids.map((pid) => readProcFile(pid, "status"));
  const shared = Math.max(0, ...statuses.map((status) => parseMegabytes(status, "RssFile")));
  return shared + sumNumbers(statuses.map((status) => parseMegabytes(status, "RssAnon")));
}

export function readPeakMegabytes(pid: number): number {
  return parseMegabytes(readProcFile(pid, "status"), "VmHWM");
}

export function withDescendants(pid: number): number[] {
  const children = readProcFile(pid, `task/${pid}/children`).match(/\d+/g) ?? [];
  return [pid, ...children.flatMap((child) => withDescendants(Number(child)))];
}
