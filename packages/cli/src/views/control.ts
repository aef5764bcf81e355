import type { RunStatus } from "#controller/api/reports";
import { compressHostRanges } from "#core/host-list/compress";
import type { JsonFlags } from "../flags/output.ts";
import { describeMissingWorkers } from "../format/advice.ts";
import { formatHalfDoneLines } from "../format/half-done.ts";
import { describeCounts } from "../format/progress.ts";
import { printJson, printLine, printWarning } from "../terminal/output.ts";
import { sanitizeLine } from "../terminal/sanitize.ts";
import { formatCount } from "../terminal/text.ts";

/** Prints a run's state after a pause, resume, approval or rejection. */
export async function printRunState(status: RunStatus, flags: JsonFlags): Promise<void> {
  const state = status.pausingAfterBatch ? `${status.state}, to pause after this batch` : status.state;
  const lines = [
    `Run ${status.run} is ${state}: ${describeCounts(status)}.`,
    ...formatHalfDoneLines(status).map((line) => `Half done: ${line}`),
  ];
  await (flags.json ? printJson(status) : printLine(lines.join("\n")));
  for (const message of describeMissingWorkers(status, flags)) printWarning(message);
}

/** `Cancelled 3 hosts: web[1-3]` */
export function printHosts(action: string, hosts: string[]): Promise<void> {
  const names = hosts.length > 0 ? `: ${compressHostRanges(hosts)}` : ".";
  return printLine(sanitizeLine(`${action} ${formatCount(hosts.length, "host")}${names}`));
}
