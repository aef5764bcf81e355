// The id of a run that a schedule starts. Other runs have ids of 12 characters, and so never look like one.
import { hash } from "node:crypto";

/** A time that was missed by more than this is never fired. */
export const MAX_START_DELAY_MILLIS = 5 * 60_000;
/** Allows for a slow inventory, and for a worker whose clock is not Redis's. */
const MARGIN_MILLIS = 3_600_000;

/**
 * The id is the same on every server, so a duplicate start finds the first run in Redis, or its claims on the
 * hosts.
 */
export function deriveScheduledRunId(job: string, time: number): string {
  const digest = BigInt(`0x${hash("sha256", `${job} ${time}`)}`).toString(36);
  const seconds = Math.floor(time / 1000).toString(36);
  return `s${digest.slice(-8)}${seconds.padStart(7, "0")}`;
}

/**
 * Returns the milliseconds during which a scheduler may still resubmit `run` if Redis loses it. Undefined if
 * it cannot.
 */
export function getRemainingResubmitMillis(run: string): number | undefined {
  const [, seconds] = /^s\w{8}(\w{7})$/.exec(run) ?? [];
  if (seconds === undefined) return undefined;
  const remainingMillis =
    Number.parseInt(seconds, 36) * 1000 + MAX_START_DELAY_MILLIS + MARGIN_MILLIS - Date.now();
  return remainingMillis > 0 ? remainingMillis : undefined;
}
