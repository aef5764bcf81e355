import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "#controller/api/fleet";
import type { RunStatus, SlowHost } from "#controller/api/reports";
import type { ConnectionFlags } from "../flags/connection.ts";
import { describeLockWaits, describeMissingWorkers } from "../format/advice.ts";
import { describeOfflineWait, describeWindowWait } from "../format/timing.ts";
import { isTerminal } from "../terminal/colours.ts";
import { printWarning } from "../terminal/output.ts";

/** Milliseconds between reads of the run's status. */
const STATUS_INTERVAL_MILLIS = { terminal: 250, pipe: 1000 };
/** The slowest hosts' last lines are read from the hosts themselves, so not often. */
const SLOWEST_INTERVAL_MILLIS = 3000;

/** Updates the progress line and warns about whatever blocks the run, until `signal` aborts. */
export async function monitorRun(run: Run, flags: ConnectionFlags, signal: AbortSignal): Promise<void> {
  using progress = isTerminal(process.stderr)
    ? new (await import("./progress-line.ts")).ProgressLine()
    : undefined;
  const stopped = once(signal, "abort");
  let slowest: SlowHost[] = [];
  let reportedKeys = new Set<string>();

  if (progress) {
    void repeatUntilAborted(SLOWEST_INTERVAL_MILLIS, signal, async () => {
      slowest = await run.slowest(3).catch(() => []);
    });
  }
  const polling = repeatUntilAborted(
    progress ? STATUS_INTERVAL_MILLIS.terminal : STATUS_INTERVAL_MILLIS.pipe,
    signal,
    async () => {
      const status = await run.status().catch(() => undefined);
      if (!status || signal.aborted) return;
      const blockers = describeBlockers(status, flags);
      for (const [key, message] of blockers) if (!reportedKeys.has(key)) printWarning(message);
      reportedKeys = new Set(blockers.keys());
      progress?.show(status, slowest.slice(0, status.counts.running ?? 0));
    },
  );
  // A read that hangs on an unavailable Redis must not delay the return.
  await Promise.race([polling, stopped]);
}

/** Returns a message for each condition that blocks the run, under a stable key so that it is reported only once. */
function describeBlockers(status: RunStatus, flags: ConnectionFlags): Map<string, string> {
  const blockers = new Map(describeMissingWorkers(status, flags).map((message) => [message, message]));
  const [lockWait] = describeLockWaits(status);
  if (lockWait) blockers.set("lock", lockWait);
  const [windowMessage, offlineMessage] = [describeWindowWait(status), describeOfflineWait(status)];
  if (windowMessage) blockers.set(`window ${status.nextStartAt}`, windowMessage);
  if (offlineMessage) blockers.set("offline", offlineMessage);
  if (status.state === "paused" && status.counts.running) {
    blockers.set("pause", `The run is paused, and its running jobs continue. ${status.pause?.message ?? ""}`);
  }
  return blockers;
}

async function repeatUntilAborted(
  milliseconds: number,
  signal: AbortSignal,
  action: () => Promise<void>,
): Promise<void> {
  while (await sleep(milliseconds, true, { signal }).catch(() => false)) await action();
}
