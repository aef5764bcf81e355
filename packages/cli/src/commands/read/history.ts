import type { Command } from "commander";
import type { HistoryEntry } from "#controller/api/history";
import { addConnectionFlags } from "../../flags/connection.ts";
import { connectFleet } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { parsePositiveCount } from "../../flags/values.ts";
import { describeRecord } from "../../format/record.ts";
import { printJson, printLine, printNotice } from "../../terminal/output.ts";
import { formatTable } from "../../terminal/table.ts";

export function defineHistoryCommand(command: Command): void {
  addJsonFlag(addConnectionFlags(command.argument("<host>", "the host's name in the inventory")))
    .option("-n, --count <n>", "list only this many, the newest first", parsePositiveCount)
    .option("--before <run>", "list only runs older than this one")
    .action(async (host: string, flags: JsonFlags & { count?: number; before?: string }) => {
      await using fleet = await connectFleet(flags);
      const entries = await fleet.history(host, { limit: flags.count ?? Infinity, before: flags.before });
      if (flags.json) await printJson(entries);
      else if (entries.length === 0) printNotice("The history has no run on that host.");
      else await printLine(formatTable([["RUN", "WHEN", "BY", "RESULT", "WHAT"], ...entries.map(formatRow)]));
    });
}

function formatRow(entry: HistoryEntry): string[] {
  const { run, at, by = "", state, changed, check } = entry;
  const change = check ? ", would change" : ", changed";
  return [run, at, by, state + (changed ? change : ""), describeRecord(entry)];
}
