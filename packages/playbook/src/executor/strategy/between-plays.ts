// Moves a host into a play, out of it, and to its final outcome.

import { sortHosts } from "../../plan/host-order.ts";
import { getBatchStage } from "../../plan/stages.ts";
import { isLoopList } from "../state/completed-items.ts";
import type { HostContext, NextState } from "../state/host-context.ts";
import type { HostExit } from "../state/play-state.ts";
import { END_OF_BATCH, formatPath } from "../state/position.ts";
import { enterBlock } from "../state/stack.ts";
import { getStepPosition, seekTask } from "../state/traversal.ts";
import { followBackgroundJob } from "../steps/background.ts";
import { inspectEarlierBatches } from "./halt.ts";
import { stopCancelledHost } from "./lockstep.ts";

/** Called when the stage that the host waited for has opened, or after the host was removed from its play. */
export function advanceBetweenPlays(host: HostContext): NextState | undefined {
  const { playState, progress, run } = host;
  const { plays } = run.plan;
  const isPastLastPlay = playState.play >= plays.length;
  if (playState.exit && (isPastLastPlay || !canRejoin(host, playState.exit))) return finishHost(host);
  if (playState.exit && playState.exit.play === playState.play) return seekPlay(host, playState.play + 1);
  if (isPastLastPlay) return finishHost(host);
  if (progress.cancelled) return stopCancelledHost(host);
  if (progress.batch !== undefined) return beginPlay(host, progress.batch);

  if (playState.exit && isExitCleared(host, playState.exit))
    Object.assign(playState, { exit: undefined, resumeAt: undefined });
  const rank = playState.exit ? undefined : getHostRanks(host).get(host.name);
  return rank === undefined
    ? seekPlay(host, playState.play + 1)
    : { kind: "stage", stage: getBatchStage(playState.play), rank };
}

/** Returns the rank, in the play's `order`, of each host that the play's pattern currently matches. */
function getHostRanks({ peers, playState, play, run }: HostContext): Map<string, number> {
  return peers.memoize(`ranks in play ${playState.play}`, () => {
    const names = sortHosts(
      play.order,
      [...peers.getInventory(play.inventory).selectHosts(play.pattern, run.plan.settings.limit)],
      run.id,
    );
    return new Map(names.map((name, rank) => [name, rank]));
  });
}

/** Called when the host reaches the end of a play. */
export function leavePlay(host: HostContext): NextState | undefined {
  const { playState, playProgress, progress, run } = host;
  // The lock is released with the batch, so background jobs must end first. One may be waiting for another host's
  // step.
  if (run.plan.settings.locked && playState.background.some(({ ended }) => !ended)) {
    if (playProgress.passedBarrier === END_OF_BATCH || progress.cancelled || progress.batchSize === 1)
      return followBackgroundJob(host);
    playProgress.passedBarrier = END_OF_BATCH;
    return { kind: "barrier", key: END_OF_BATCH };
  }
  playState.playProgress = undefined;
  return seekPlay(host, playState.play + 1);
}

function beginPlay(host: HostContext, batch: number): undefined {
  const { playState, play, run } = host;
  const resumed = playState.resumeAt?.play === playState.play ? playState.resumeAt.playProgress : undefined;
  const start = { stack: enterBlock([], play.root), notified: [], enteredRoles: [], completedRoles: [] };
  const resumedAt = resumed && formatPath(resumed.stack);
  playState.playProgress = { ...(resumed ?? start), batch, startRound: host.peers.round, resumedAt };
  playState.resumeAt = undefined;
  // Step paths repeat across plays, so clear the loop lists that a failed loop of an earlier play left.
  const staleLists = resumed ? [] : Object.keys(host.variables.lists).filter(isLoopList);
  if (staleLists.length > 0)
    host.recordChange({ lists: Object.fromEntries(staleLists.map((name) => [name, []])) });
  // The canary rule applies only to --batches. A play's `serial` follows Ansible's batch rules.
  if (play.failedBatchStops) host.requests.tested = true;

  const { halt, endedPlay } = inspectEarlierBatches(host);
  if (halt) return host.stop("stopped", halt.message);
  if (endedPlay === playState.play) {
    Object.assign(host.requests, { tested: true });
    playState.endedPlay = endedPlay;
    return seekTask(host, []);
  }
  seekTask(host, host.playProgress.stack);

  // The start of a batch acts as the first barrier, provided that every host has the same first step.
  if (!playState.playProgress?.stack.length || resumed) return undefined;
  const { task, path, keywords } = getStepPosition(host);
  if (!keywords.throttle && (task.implicit || !run.plan.settings.smartGathering))
    host.playProgress.passedBarrier = path;
  return undefined;
}

function seekPlay(host: HostContext, from: number): NextState | undefined {
  const { playState, run, progress } = host;
  const { play, stage, rank } = run.stages.getNextStage(progress.index, from);
  playState.play = play;
  const isPastLastPlay = play >= run.plan.plays.length;
  // A background job may wait for a later play on another host, so it is followed only after the last play.
  const shouldWait = !isPastLastPlay || playState.background.some(({ ended }) => !ended);
  return shouldWait && !progress.cancelled ? { kind: "stage", stage, rank } : undefined;
}

/** Whether `clear_host_errors` could still reactivate the host. False if its step may still be running. */
function canRejoin({ run, progress }: HostContext, { cause, outcome }: HostExit): boolean {
  const isOutcomeKnown = outcome.state !== "lost" && outcome.state !== "unknown";
  return (
    run.plan.settings.clearsErrors &&
    !progress.cancelled &&
    isOutcomeKnown &&
    (cause === "failed" || cause === "unreachable")
  );
}

function isExitCleared({ peers, run, progress }: HostContext, exit: HostExit): boolean {
  const changes = peers.memoize("cleared", () =>
    [...peers.getSharedChanges().values()].flat().filter((it) => it.kind === "cleared"),
  );
  return changes.some(
    ({ play, round }) =>
      round >= exit.round && (play === exit.play || run.plan.plays[play]?.hosts.includes(progress.index)),
  );
}

function finishHost(host: HostContext): NextState {
  const { recap, started, exit, background } = host.playState;
  // An `unknown` host ends immediately, so that it keeps its slot and `refresh` can query the unknown job.
  if (background.some(({ ended }) => !ended) && exit?.outcome.state !== "unknown")
    return { ...followBackgroundJob(host), ...(exit && { detached: true }) };
  if (!exit) {
    const result = { changed: recap.changed > 0 };
    return {
      kind: "end",
      outcome: { state: recap.ok > 0 || recap.rescued ? "ok" : "skipped", started, result },
    };
  }
  // For an `unknown` host, `started` describes only the unknown job.
  const { outcome } = exit;
  return { kind: "end", outcome: started && outcome.state !== "unknown" ? { ...outcome, started } : outcome };
}
