// Formats start times and maintenance window waits.
import type { RunStatus, StartTimes } from "#controller/api/reports";
import { formatCount, formatDuration } from "../terminal/text.ts";

/** `at 2027-01-30T21:00:00Z, in 3h 20m` */
function formatStartTime(time: string): string {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  return seconds > 0 ? `at ${time.replace(".000Z", "Z")}, in ${formatDuration(seconds)}` : "now";
}

/** Describes the hosts that wait for a maintenance window or `--at`. Undefined if there are none. */
export function describeWindowWait({ outsideWindow, nextStartAt }: RunStatus): string | undefined {
  if (!outsideWindow) return undefined;
  const next = nextStartAt
    ? `The next host may start ${formatStartTime(nextStartAt)}.`
    : "No window opens before the deadline.";
  return `A window or start time holds back ${formatCount(outsideWindow, "host")}. ${next}`;
}

export function describeOfflineWait({ offline }: RunStatus): string | undefined {
  return offline ? `Still trying ${formatCount(offline, "offline host")}.` : undefined;
}

/** For `--dry-run`. */
export function formatStartTimes({ nextStartAt, deadline, afterDeadline }: StartTimes): string[] {
  return [
    nextStartAt && `The first host may start ${formatStartTime(nextStartAt)}.`,
    deadline && `Hosts that have not begun are cancelled ${formatStartTime(deadline)}.`,
    afterDeadline && `No window opens before then for ${formatCount(afterDeadline, "host")}.`,
  ].filter((line) => typeof line === "string");
}
