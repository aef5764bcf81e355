import { spawn } from "node:child_process";
import { closeSync, openSync, readFileSync, renameSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { HostwaveError } from "#core/errors";

const MAX_LOG_BYTES = 4 * 2 ** 20;

export interface BackgroundProcess {
  /** Whether it still runs. If it has failed, this throws, quoting its log. */
  isRunning(): boolean;
}

/** Starts a detached process that outlives this one and its terminal, in the directory of `log`. */
export function startInBackground(
  processName: string,
  [file, ...args]: [string, ...string[]],
  { log, env }: { log: string; env: NodeJS.ProcessEnv },
): BackgroundProcess {
  if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) renameSync(log, `${log}.old`);
  const output = openSync(log, "a", 0o600);
  const logOffset = statSync(log).size;
  const child = spawn(file, args, {
    cwd: dirname(log),
    env,
    detached: true,
    stdio: ["ignore", output, output],
  });
  closeSync(output);
  let spawnError = "";
  child.on("error", (error) => (spawnError = error.message)).unref();

  return {
    isRunning() {
      if (child.exitCode === null && child.signalCode === null) return true;
      if (child.exitCode === 0) return false;
      const lastLines = readFileSync(log).subarray(logOffset).toString().trim().split("\n").slice(-5);
      throw new HostwaveError(
        "local_stack_failed",
        `The local stack's ${processName} did not start. From ${log}:\n${spawnError || lastLines.join("\n")}`,
      );
    },
  };
}
