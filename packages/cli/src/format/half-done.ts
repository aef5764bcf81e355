import type { RunStatus } from "#controller/api/reports";
import { compressHostRanges } from "#core/host-list/compress";
import { sanitizeLine } from "../terminal/sanitize.ts";

/** Lists the hosts that a pause or cancellation interrupted during a play, with one line per step. */
export function formatHalfDoneLines({ halfDone }: RunStatus): string[] {
  if (!halfDone) return [];
  const hostsByPosition = new Map<string, string[]>();
  for (const { host, state, step } of halfDone.hosts) {
    const position = `${state} ${step ? `at "${step.name}"` : "between steps"}`;
    hostsByPosition.getOrInsert(position, []).push(host);
  }
  const lines = [...hostsByPosition].map(([position, hosts]) =>
    sanitizeLine(`${compressHostRanges(hosts)}: ${position}`),
  );
  const more = halfDone.total - halfDone.hosts.length;
  return more > 0 ? [...lines, `and ${more} more`] : lines;
}
