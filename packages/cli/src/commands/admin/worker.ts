import { type Command, Option } from "commander";
import type { WorkerOptions } from "#worker/api";
import { startWorker } from "../../connection/connect.ts";
import { addAliases } from "../../flags/alias.ts";
import { addConnectionFlags } from "../../flags/connection.ts";
import { addSshFlags } from "../../flags/login.ts";
import { parseNonEmpty, parsePositiveCount } from "../../flags/values.ts";
import { ExitCode } from "../../terminal/exit-code.ts";

interface WorkerFlags extends WorkerOptions {
  notifyOrigin?: string[];
}

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "silent"];

export function defineWorkerCommand(command: Command): void {
  const collectOrigins = (text: string, previous: string[] = []): string[] => [
    ...previous,
    ...text.split(","),
  ];
  command
    .option(
      "--concurrency <n>",
      "the maximum number of concurrent SSH requests (default: 64)",
      parsePositiveCount,
    )
    .option("--zone <name>", "serve the hosts whose hostwave_zone is this", parseNonEmpty)
    .option("--allow-local", "let runs execute things on this machine: -c local, proxy commands")
    .option(
      "--notify-origin <origin>",
      "an origin that --notify may post to; may be repeated",
      collectOrigins,
    )
    .option(
      "--jump-handshakes <n>",
      "handshakes in flight per jump host, over all workers (default: 8)",
      parsePositiveCount,
    )
    .option("--health <[address:]port>", "serve /healthz and /readyz there")
    .addOption(
      new Option("--log-level <level>", "logs go to stderr, as JSON").choices(LOG_LEVELS).default("info"),
    );
  addAliases(command, "--notify-origin", "--notify-origins");
  addSshFlags(addConnectionFlags(command)).action(runWorkerUntilStopped);
}

async function runWorkerUntilStopped({ notifyOrigin, ...options }: WorkerFlags): Promise<void> {
  // Install the handlers first, so that a signal during start-up also causes a graceful shutdown.
  const stopRequested = new Promise<void>((resolve) => {
    let isStopping = false;
    const stop = (): void => {
      if (isStopping) process.exit(ExitCode.interrupted);
      isStopping = true;
      resolve();
    };
    process.on("SIGINT", stop).on("SIGTERM", stop);
  });
  await using worker = await startWorker({ ...options, notifyOrigins: notifyOrigin });
  await Promise.race([worker.closed, stopRequested]);
}
