import { chmodSync, readFileSync, writeFileSync } from "node:fs";

/** A file that commands append to, so that starts are counted from outside hostwave. */
export interface ExecutionLog {
  readonly path: string;
  /** A shell command that records one start of the host that runs it. */
  readonly append: string;
  /** The hosts that started, in order, with repeats. */
  lines(): string[];
  /** Starts by host name. A host that never started is left out. */
  starts(): Record<string, number>;
}

export function createExecutionLog(path: string): ExecutionLog {
  writeFileSync(path, "");
  // Jobs may run as other users.
  chmodSync(path, 0o666);
  const lines = (): string[] => readFileSync(path, "utf8").split("\n").slice(0, -1);
  return {
    path,
    append: `echo "$HOSTWAVE_HOST" >> '${path.replaceAll("'", "'\\''")}'`,
    lines,
    starts() {
      const starts: Record<string, number> = {};
      for (const host of lines()) starts[host] = (starts[host] ?? 0) + 1;
      return starts;
    },
  };
}
