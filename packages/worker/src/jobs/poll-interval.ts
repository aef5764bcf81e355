import type { RunSettings } from "#core/model/plan";
import type { JobSpec } from "#playbook/plan/program";

/** The target for the whole fleet, with a margin below 1,000. Polls only find lost notifications and dead hosts. */
const POLLS_PER_SECOND = 900;

/** An interval that the user or the task chose is exact. The default grows with the fleet's `activeHostCount`. */
export function getPollIntervalMillis(
  job: Pick<JobSpec, "pollInterval">,
  { pollInterval, isPollIntervalExact }: Pick<RunSettings, "pollInterval" | "isPollIntervalExact">,
  activeHostCount: number,
): number {
  const runInterval = isPollIntervalExact
    ? pollInterval
    : Math.max(pollInterval, activeHostCount / POLLS_PER_SECOND);
  return Math.ceil((job.pollInterval ?? runInterval) * 1000);
}
