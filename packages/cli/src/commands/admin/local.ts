import type { Command } from "commander";
import { UsageError } from "#core/errors";
import { resolveSettings } from "#core/settings";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { LocalStack } from "../../local/client.ts";
import type { StackStatus } from "../../local/protocol.ts";
import { printJson, printLine } from "../../terminal/output.ts";
import { sanitizeText } from "../../terminal/sanitize.ts";
import { formatCount } from "../../terminal/text.ts";

export function defineLocalCommand(command: Command): void {
  const addFlags = (to: Command): Command =>
    addJsonFlag(to).option("--prefix <name>", "each prefix has its own stack (default: $HOSTWAVE_PREFIX)");
  const addSubcommand = (
    name: string,
    summary: string,
    action: (flags: JsonFlags) => Promise<void>,
  ): Command =>
    addFlags(command.command(name).description(summary)).action((flags) =>
      action({ ...command.opts(), ...flags }),
    );

  addFlags(command).action(printStackStatus);
  addSubcommand("status", "show its directory, processes and live runs (the default)", printStackStatus);
  addSubcommand("stop", "stop it; jobs on hosts keep running", stopStack);
}

async function printStackStatus(flags: JsonFlags): Promise<void> {
  const status = await createLocalStack(flags).readStatus();
  if (flags.json) await printJson({ running: isRunning(status), ...status });
  else await printLine(sanitizeText(describeStack(status).join("\n")));
}

async function stopStack(flags: JsonFlags): Promise<void> {
  const { folder: directory, redis, liveRuns = 0 } = await createLocalStack(flags).stop();
  if (flags.json)
    return await printJson({ running: false, stopped: redis !== undefined, folder: directory, liveRuns });
  await printLine(redis ? "The local stack has stopped." : "The local stack was not running.");
  if (liveRuns === 0) return;
  await printLine(
    `It has ${formatCount(liveRuns, "unfinished run")}. Jobs on hosts keep running, ` +
      "and the next command, such as `hostwave runs`, restarts the stack and continues them.",
  );
}

function createLocalStack({ redis, prefix }: JsonFlags): LocalStack {
  if (redis !== undefined) throw new UsageError("`local` manages only the local stack. Leave out --redis.");
  return new LocalStack(resolveSettings({ prefix }, process.env).prefix, process.env);
}

function isRunning({ redis, worker }: StackStatus): boolean {
  return redis !== undefined && worker !== undefined;
}

function describeStack(status: StackStatus): string[] {
  const { folder: directory, redis, worker, liveRuns, idleSeconds } = status;
  const state = isRunning(status)
    ? "is running."
    : `${redis ? "has no worker" : "is stopped"}. The next command that needs it starts it.`;
  const rows = {
    folder: directory,
    redis: redis && `pid ${redis.pid}, ${redis.url}`,
    worker: worker && `pid ${worker.pid}, ${worker.id}, version ${worker.version}`,
    runs: idleSeconds && `${liveRuns} live; it stops after ${idleSeconds} s with nothing to do`,
  };
  const visibleRows = Object.entries(rows).filter(([, value]) => value);
  return [`The local stack ${state}`, ...visibleRows.map(([name, value]) => `  ${name.padEnd(8)}${value}`)];
}
