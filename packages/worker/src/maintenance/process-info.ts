import { execFileSync } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";

function tryRead<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Returns the maximum number of open files for this process. */
export function readFileLimit(): number {
  const text =
    tryRead(() => /^Max open files\s+(\d+)/m.exec(readFileSync("/proc/self/limits", "utf8"))?.[1]) ??
    tryRead(() => execFileSync("/bin/sh", ["-c", "ulimit -n"], { encoding: "utf8" }));
  return Number(text) || 1024;
}

/** Returns an id that is equal for two processes only if they share a pid namespace. */
export function readPidNamespaceId(): string | undefined {
  if (process.platform !== "linux") return hostname();
  return tryRead(
    () =>
      `${hostname()} ${readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()} ${readlinkSync("/proc/self/ns/pid")}`,
  );
}

export function hasProcessExited(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
