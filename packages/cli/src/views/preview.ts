import type { Preview } from "#controller/api/reports";
import { DEFAULT_ZONE } from "#core/model/run";
import { formatStartTimes } from "../format/timing.ts";
import { printLine } from "../terminal/output.ts";
import { sanitizeLine } from "../terminal/sanitize.ts";
import { formatCount } from "../terminal/text.ts";

/** `--dry-run`: each batch, with each host's command. */
export async function printPreview(preview: Preview): Promise<void> {
  const { hosts, batches, maxRunning, maxFail, nextStartAt } = preview;
  let current = 0;
  for (const { host, batch, zone, startAt, command = "", error } of hosts) {
    if (batch !== current) {
      await printLine(
        `Batch ${batch} of ${batches.length}, ${formatCount(batches[batch - 1] ?? 0, "host")}:`,
      );
      current = batch;
    }
    const where = zone === DEFAULT_ZONE ? host : `${host} (zone ${zone})`;
    const later = startAt && startAt !== nextStartAt ? ` (from ${startAt})` : "";
    await printLine(
      sanitizeLine(`  ${where}${later} | ${error ? `WOULD FAIL | ${error.message}` : command}`),
    );
  }
  for (const line of formatStartTimes(preview)) await printLine(line);
  const facts = [
    formatCount(hosts.length, "host"),
    maxRunning !== undefined && `at most ${maxRunning} running`,
    maxFail !== undefined && `pausing once more than ${maxFail} fail`,
  ];
  await printLine(`Dry run: ${facts.filter(Boolean).join(", ")}. Nothing was started.`);
}
