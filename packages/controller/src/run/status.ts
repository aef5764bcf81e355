import { dropUndefined } from "#core/dict";
import { hostStates } from "#core/model/outcome";
import type { Counts, WorkerInfo } from "#core/model/run";
import { formatTimestamp } from "#core/time/timestamp";
import { toPauseReason } from "#store/runs/pause-reason";
import type { StoredRun } from "#store/runs/stored-run";
import type { RunMetadata, RunProgress } from "#store/schema/records";
import type { FollowOptions } from "../api/fleet.ts";
import type { RunStatus, TimingStatus } from "../api/reports.ts";
import { estimateRate } from "./rate.ts";

const MAX_HALF_DONE_HOSTS = 100;

/** Puts counts in the order of `hostStates`, because Lua returns them in any order. */
export function sortCounts(counts: Counts): Counts {
  return dropUndefined(Object.fromEntries(hostStates.map((state) => [state, counts[state]])));
}

export async function readRunStatus(
  run: StoredRun,
  workers: WorkerInfo[] | Promise<WorkerInfo[]>,
  clock: number | Promise<number>,
): Promise<RunStatus> {
  const [{ metadata, progress, retries }, notes, alive, now] = await Promise.all([
    run.read(),
    run.readNotes(),
    workers,
    clock,
  ]);
  const { total, counts, pause, finishedAt, decision, batchLockWait } = progress;
  const zones = new Set(alive.filter(({ wrongSecret }) => !wrongSecret).map(({ zone }) => zone));
  const interrupted = pause || progress.cancel || counts.cancelled;
  return dropUndefined({
    run: run.id,
    state: finishedAt ? "finished" : pause ? "paused" : "running",
    counts: sortCounts(counts),
    total,
    changed: progress.changed,
    outOfContact: progress.outOfContact,
    kind: metadata.kind,
    name: metadata.name,
    target: metadata.target,
    module: metadata.module,
    task: run.decryptTask(metadata),
    check: metadata.check,
    diff: metadata.diff,
    startedBy: metadata.startedBy,
    retryOf: metadata.retryOf,
    retries,
    job: metadata.job,
    approvedBy: decision?.approved ? decision.by : undefined,
    rejectedBy: decision?.approved === false ? decision.by : undefined,
    createdAt: formatTimestamp(progress.createdAt),
    finishedAt: formatTimestamp(finishedAt),
    pause: pause && toPauseReason(pause),
    pausingAfterBatch: progress.pauseAfterBatch ? true : undefined,
    cancelling: progress.cancel === "all",
    halfDone: metadata.kind === "play" && interrupted ? await readHalfDoneHosts(run) : undefined,
    timeLimit: metadata.timeLimit,
    pollInterval: metadata.pollInterval,
    ...estimateRate(progress, now),
    ...(await readTimingStatus(run, metadata, progress)),
    waitingFor: {
      ...progress.waitingFor,
      ...(batchLockWait && { [batchLockWait.holder]: batchLockWait.hosts }),
    },
    zonesWithoutWorker: finishedAt ? [] : progress.zones.filter((zone) => !zones.has(zone)),
    notes: notes.sort(),
  });
}

async function readHalfDoneHosts(run: StoredRun): Promise<RunStatus["halfDone"]> {
  const { hosts, total } = await run.readHalfDoneHosts(MAX_HALF_DONE_HOSTS);
  if (total === 0) return undefined;
  return {
    total,
    hosts: hosts.map(({ name, state, step }) =>
      dropUndefined({ host: name, state, step: step ? JSON.parse(step) : undefined }),
    ),
  };
}

/** Whether the run has reached the phase `until`, so that a follower can stop. */
export function hasReachedPhase(
  { finishedAt, pause, counts }: RunProgress,
  until: FollowOptions["until"] = "settled",
): boolean {
  if (finishedAt) return true;
  if (until === "finished") return false;
  const { waiting, queued, launching, running } = counts;
  if (until === "launched") return !launching && (pause !== undefined || (!waiting && !queued));
  return pause !== undefined && !launching && !running;
}

/** A run's windows and times, and the hosts that wait for them or are offline. */
async function readTimingStatus(
  run: StoredRun,
  metadata: RunMetadata,
  progress: RunProgress,
): Promise<TimingStatus> {
  const { timing } = progress.policy;
  if (!timing) return {};
  const waiting = Object.entries(progress.outsideWindow ?? {});
  const intervals = await run.readWindowIntervals(waiting.map(([window]) => window));
  const starts = intervals
    .map(({ opens }) => opens)
    .filter((opens) => opens < (timing.deadline ?? opens + 1));
  const [window] = metadata.windows ?? [];
  return {
    window: window?.length ? window : undefined,
    at: formatTimestamp(timing.at),
    deadline: formatTimestamp(timing.deadline),
    waitOffline: timing.waitOffline && timing.waitOffline / 1000,
    outsideWindow: waiting.reduce((sum, [, hosts]) => sum + hosts, 0) || undefined,
    nextStartAt: starts.length > 0 ? formatTimestamp(Math.min(...starts)) : undefined,
    offline: progress.offline,
  };
}
