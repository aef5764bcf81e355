import type { Command } from "commander";
import type { WorkerInfo } from "#core/model/run";
import { addConnectionFlags, formatSuggestedCommand } from "../../flags/connection.ts";
import { connectFleet } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { parsePositiveCount } from "../../flags/values.ts";
import { printJson, printLine, printNotice } from "../../terminal/output.ts";
import { sanitizeLine } from "../../terminal/sanitize.ts";
import { formatTable } from "../../terminal/table.ts";
import { formatCount, formatElapsed } from "../../terminal/text.ts";

const ID_HELP = "a worker's id, or a unique prefix of one";

const COLUMNS: Record<string, (worker: WorkerInfo) => string | number> = {
  WORKER: ({ id }) => id,
  STATE: ({ draining, wrongSecret }) => (draining ? "draining" : wrongSecret ? "wrong secret" : "active"),
  MACHINE: ({ machine }) => machine,
  PID: ({ pid }) => pid,
  ZONE: ({ zone }) => zone,
  LOAD: ({ busy, concurrency }) => `${busy}/${concurrency}`,
  HOSTS: ({ hosts }) => hosts,
  CONNECTIONS: ({ connections }) => connections,
  VERSION: ({ version }) => version,
  UP: ({ startedAt }) => formatElapsed(startedAt),
};

export function defineWorkersCommand(command: Command): void {
  const addSubcommand = (name: string, summary: string): Command =>
    addJsonFlag(addConnectionFlags(command.command(name).description(summary)));
  const mergeFlags = (used: Command): JsonFlags => ({ ...command.opts(), ...used.opts() });

  addJsonFlag(addConnectionFlags(command)).action(listWorkers);
  addSubcommand("list", "list the live workers (the default)").action((_, used) =>
    listWorkers(mergeFlags(used)),
  );
  addSubcommand("drain", "make a worker hand its hosts to the others, and exit")
    .argument("<id>", ID_HELP)
    .action((id: string, _, used) => drainWorker(id, mergeFlags(used)));
  addSubcommand("resize", "change a running worker's slots")
    .argument("<id>", ID_HELP)
    .argument("<slots>", "the maximum number of concurrent SSH requests", parsePositiveCount)
    .action((id: string, slots: number, _, used) => resizeWorker(id, slots, mergeFlags(used)));
}

async function listWorkers(flags: JsonFlags): Promise<void> {
  await using fleet = await connectFleet(flags);
  const workers = await fleet.workers();
  if (flags.json) return await printJson(workers);
  if (workers.length === 0)
    return printNotice(`No worker is alive. Start one with: ${formatSuggestedCommand(flags, "worker")}`);
  const rows = workers.map((worker) => Object.values(COLUMNS).map((read) => read(worker)));
  await printLine(formatTable([Object.keys(COLUMNS), ...rows]));
}

async function drainWorker(id: string, flags: JsonFlags): Promise<void> {
  await using fleet = await connectFleet(flags);
  await fleet.drainWorker(id);
  if (flags.json) await printJson({ worker: id, draining: true });
  else await printLine(sanitizeLine(`Worker ${id} is handing its hosts over, and will then exit.`));
}

async function resizeWorker(id: string, concurrency: number, flags: JsonFlags): Promise<void> {
  await using fleet = await connectFleet(flags);
  await fleet.resizeWorker(id, concurrency);
  if (flags.json) await printJson({ worker: id, concurrency });
  else await printLine(sanitizeLine(`Worker ${id} is changing to ${formatCount(concurrency, "slot")}.`));
}
