import type { Command } from "commander";
import type { Run } from "#controller/api/fleet";
import type { RunStatus, SlowHost } from "#controller/api/reports";
import { type StepProgress, summarizeSteps } from "#controller/run/step-progress";
import type { HostState } from "#core/model/outcome";
import { addRunArgument, createRunAction } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { describeLockWaits, describeMissingWorkers, suggestNextSteps } from "../../format/advice.ts";
import { formatHalfDoneLines } from "../../format/half-done.ts";
import { describeReason } from "../../format/outcome.ts";
import {
  countEndedHosts,
  describeRate,
  formatSlowestHosts,
  formatStepProgress,
} from "../../format/progress.ts";
import { describeOfflineWait, describeWindowWait } from "../../format/timing.ts";
import { getColours } from "../../terminal/colours.ts";
import { printJson, printLine, printNotice, printWarning } from "../../terminal/output.ts";
import { formatTable } from "../../terminal/table.ts";
import { formatDuration, formatElapsed, truncateText } from "../../terminal/text.ts";
import { formatCounts } from "../../views/recap.ts";

const MAX_DISPLAYED_HOSTS = 5;

export function defineStatusCommand(command: Command): void {
  addJsonFlag(addRunArgument(command)).action(
    createRunAction(async (run, flags: JsonFlags) => {
      const status = await run.status();
      const slowest = status.counts.running ? await run.slowest(MAX_DISPLAYED_HOSTS) : [];
      const steps = status.kind === "play" ? await summarizeSteps(run.hosts()) : undefined;
      await (flags.json
        ? printJson({ ...status, slowest, steps })
        : printLine(formatStatus(status, slowest, await describeRetryingHosts(run, status), steps)));
      for (const message of describeMissingWorkers(status, flags)) printWarning(message);
      const advice = !flags.json && status.state !== "running" && suggestNextSteps(status, flags);
      if (advice) printNotice(advice);
    }),
  );
}

/** The first few hosts that could not be reached, and are being tried again. */
async function describeRetryingHosts(
  run: Run,
  { counts, outOfContact, offline }: RunStatus,
): Promise<string[]> {
  const lines: string[] = [];
  if (!counts.launching && !outOfContact && !offline) return lines;
  const states: HostState[] = offline ? ["waiting", "launching", "running"] : ["launching", "running"];
  for await (const host of run.hosts({ states, brief: true })) {
    if (host.nextTryAt) lines.push(`${host.host}: ${describeReason(host).replace("\n", " ")}`);
    if (lines.length === MAX_DISPLAYED_HOSTS) break;
  }
  return lines;
}

function formatStatus(
  status: RunStatus,
  slowest: SlowHost[],
  retrying: string[],
  steps: StepProgress[] = [],
): string {
  const { startedBy, createdAt, finishedAt, pause } = status;
  const fields: Record<string, string | string[] | undefined> = {
    Run: status.run,
    Name: status.name,
    "Retry of": status.retryOf,
    Target: status.target,
    Task: truncateText([status.module, status.task].filter(Boolean).join(": "), 300),
    Mode: status.check ? "check mode, which changes nothing" : undefined,
    "Time limit": status.timeLimit === undefined ? undefined : formatDuration(status.timeLimit),
    Started: `${createdAt} by ${startedBy.user} on ${startedBy.machine}`,
    State: `${status.state}${status.cancelling && !finishedAt ? ", being cancelled" : ""}${status.pausingAfterBatch ? ", to pause after this batch" : ""}${pause ? `: ${pause.message}` : ""}`,
    Progress: [
      `${countEndedHosts(status)}/${status.total} hosts in ${formatElapsed(createdAt, finishedAt)}`,
      describeRate(status),
    ]
      .filter(Boolean)
      .join(", "),
    Hosts: formatCounts(status, getColours({ isTTY: false })),
    "Out of contact": status.outOfContact ? String(status.outOfContact) : undefined,
    Window: status.window,
    "Not before": status.at,
    Deadline: status.deadline,
    Waiting: [describeWindowWait(status) ?? [], describeOfflineWait(status) ?? []].flat(),
    Retrying: retrying,
    Steps: formatStepProgress(steps),
    "Half done": formatHalfDoneLines(status),
    Lock: describeLockWaits(status),
    Slowest: formatSlowestHosts(slowest),
    Notes: status.notes,
  };
  return formatTable(
    Object.entries(fields).flatMap(([name, lines = []]) =>
      [lines].flat().map((line, index) => [index === 0 ? name : "", line]),
    ),
  );
}
