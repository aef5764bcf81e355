import { type Command, InvalidArgumentError } from "commander";
import type { AuditEntry, AuditFilter } from "#controller/api/history";
import { parseDuration } from "#core/time/duration";
import { addConnectionFlags } from "../../flags/connection.ts";
import { connectFleet } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { parseNonEmpty, parsePositiveCount, parseSeconds } from "../../flags/values.ts";
import { describeRecord } from "../../format/record.ts";
import { printJson, printLine, printNotice } from "../../terminal/output.ts";
import { formatTable } from "../../terminal/table.ts";

interface AuditFlags extends JsonFlags, AuditFilter {
  count?: number;
  setRetention?: number;
}

export function defineAuditCommand(command: Command): void {
  addJsonFlag(addConnectionFlags(command))
    .option("--since <time>", "from a date or time, or from this long ago, such as 7d", parsePastTime)
    .option("--by <user>", "only this user's actions", parseNonEmpty)
    .option("--run <id>", "only what was done to this run", parseNonEmpty)
    .option("--job <name>", "only what concerns this saved job", parseNonEmpty)
    .option("-n, --count <n>", "list only this many, the newest first", parsePositiveCount)
    .option(
      "--set-retention <seconds>",
      "keep the audit and histories this long (default: 400d)",
      parseSeconds,
    )
    .action(runAudit);
}

async function runAudit(flags: AuditFlags): Promise<void> {
  const { since, by, run, job, count = Infinity, setRetention } = flags;
  await using fleet = await connectFleet(flags);
  if (setRetention !== undefined) await fleet.setRetention(setRetention);
  const entries = await fleet.audit({ since, by, run, job, limit: setRetention === undefined ? count : 1 });
  if (flags.json) await printJson(entries);
  else if (entries.length === 0) printNotice("The audit log has no matching entries.");
  else
    await printLine(
      formatTable([["WHEN", "BY", "ACTION", "RUN", "TARGET", "WHAT"], ...entries.map(formatRow)]),
    );
}

function formatRow(entry: AuditEntry): string[] {
  const { at, by, action, run = "-", target = "-", limit, variables = [], playbookHash, gitCommit } = entry;
  const origin = [
    limit && `limit ${limit}`,
    variables.length > 0 && `variables ${variables.join(",")}`,
    playbookHash && `sha256 ${playbookHash.slice(0, 12)}`,
    gitCommit && `commit ${gitCommit.slice(0, 12)}${entry.gitDirty ? " (modified)" : ""}`,
  ];
  const details = [describeRecord(entry), entry.detail, ...(action === "start" ? origin : [])];
  return [at, by, action, run, target, details.filter(Boolean).join("; ")];
}

function parsePastTime(text: string): string {
  const ago = parseDuration(text);
  if (ago !== undefined) return new Date(Math.max(Date.now() - ago * 1000, 0)).toISOString();
  if (/^\d{4}-\d\d/.test(text) && !Number.isNaN(Date.parse(text))) return text;
  throw new InvalidArgumentError(
    "Give a date such as 2026-03-01, a time in ISO 8601, or a duration such as 7d.",
  );
}
