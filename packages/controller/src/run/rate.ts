import { liveStates } from "#core/model/outcome";
import type { RunProgress } from "#store/schema/records";
import type { RunStatus } from "../api/reports.ts";

export function estimateRate(progress: RunProgress, now: number): Pick<RunStatus, "rate" | "secondsLeft"> {
  const { total, counts, firstLaunchAt, latestEndAfter = 0, finishedAt, pause, pausedFor } = progress;
  const ended = liveStates.reduce((rest, state) => rest - (counts[state] ?? 0), total);
  const elapsed = (finishedAt ?? now) - (firstLaunchAt ?? now) - pausedFor;
  if (ended === 0 || elapsed <= 0 || !firstLaunchAt) return {};
  // A negative estimate means that the remaining hosts are stragglers, whose end cannot be predicted.
  const remainingMillis = (latestEndAfter * total) / ended - elapsed;
  return {
    rate: Number(((ended * 1000) / elapsed).toPrecision(3)),
    secondsLeft:
      finishedAt || pause || progress.policy.timing || remainingMillis <= 0
        ? undefined
        : Math.ceil(remainingMillis / 1000),
  };
}
