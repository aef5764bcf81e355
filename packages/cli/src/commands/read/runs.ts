import type { Command } from "commander";
import type { RunStatus } from "#controller/api/reports";
import { addConnectionFlags } from "../../flags/connection.ts";
import { connectFleet } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { parsePositiveCount } from "../../flags/values.ts";
import { describeCounts } from "../../format/progress.ts";
import { printJson, printLine, printNotice } from "../../terminal/output.ts";
import { formatTable } from "../../terminal/table.ts";
import { formatElapsed, truncateText } from "../../terminal/text.ts";

interface RunsFlags extends JsonFlags {
  count?: number;
  before?: string;
  search?: string;
}

export function defineRunsCommand(command: Command): void {
  addJsonFlag(addConnectionFlags(command))
    .option("-n, --count <n>", "how many to list (default: 50)", parsePositiveCount)
    .option("--before <run>", "list only runs older than this one")
    .option("--search <text>", "words that must all match: text, a host, state, user or date")
    .action(async (flags: RunsFlags) => {
      await using fleet = await connectFleet(flags);
      const before = flags.before === undefined ? undefined : (await fleet.getRun(flags.before)).id;
      const runs = await fleet.runs({ limit: flags.count, before, search: flags.search });
      if (flags.json) await printJson(runs);
      else if (runs.length === 0) printNotice("No runs.");
      else
        await printLine(
          formatTable([["RUN", "STATE", "STARTED", "BY", "TARGET", "HOSTS", "TASK"], ...runs.map(formatRow)]),
        );
    });
}

function formatRow(status: RunStatus): string[] {
  const { user, machine } = status.startedBy;
  return [
    status.run,
    status.state,
    `${formatElapsed(status.createdAt)} ago`,
    `${user}@${machine}`,
    truncateText(status.target, 24),
    describeCounts(status),
    status.name ?? truncateText(status.task || status.module, 48),
  ];
}
