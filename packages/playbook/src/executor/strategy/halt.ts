// Decides when failures on some hosts stop the other hosts.

import type { Play } from "../../plan/playbook-plan.ts";
import type { HostContext } from "../state/host-context.ts";
import type { Peer } from "../state/peers.ts";
import type { HostExit } from "../state/play-state.ts";

export interface Halt {
  message: string;
  /** Set for `any_errors_fatal` and `run_once`. The host then runs its `always` sections before it stops. */
  fatal?: boolean;
}

/** Returns the reason that the host must stop, based on the earlier steps of its batch, or undefined. */
export function getBatchHalt(host: HostContext): Halt | undefined {
  const { play, peers, playProgress } = host;
  const canHalt = play.maxFailPercentage !== undefined || play.hasFatalTasks;
  if (!canHalt || !host.isLockstep || peers.round === playProgress.startRound) return undefined;
  return peers.memoize(`halt in ${playProgress.batch}`, () => {
    const members = peers.getBatchMembers(playProgress.batch);
    // Ignore `stopped` exits: the failure that caused them may have been rescued since.
    const exits = listExits(members, playProgress.batch, peers.round).filter(
      ({ cause }) => cause !== "stopped",
    );
    return deriveHalt(play, exits, members.length);
  });
}

/** Returns whether earlier batches halted the playbook, and the latest play that they ended with `end_play`. */
export function inspectEarlierBatches(host: HostContext): { halt?: Halt; endedPlay?: number } {
  const { peers, progress, run } = host;
  return peers.memoize(`before ${progress.batch}`, () => {
    for (let ordinal = (progress.batch ?? 0) - 1; ordinal >= 0; ordinal--) {
      const members = peers.getBatchMembers(ordinal);
      const exits = listExits(members, ordinal, peers.round);
      // Only the latest batch that was not entirely cancelled matters: any earlier halt would have stopped its hosts.
      if (exits.filter(({ cause }) => cause === "cancelled").length === members.length) continue;
      const play = run.plan.plays[exits.find((exit) => exit.play !== undefined)?.play ?? -1];
      const ended = members.flatMap(({ playState }) => playState?.endedPlay ?? []);
      return {
        halt: play && deriveHalt(play, exits, members.length),
        endedPlay: Math.max(-1, ...new Set(ended)),
      };
    }
    return {};
  });
}

export function formatHaltMessage(reason: string): string {
  return `The playbook stopped because ${reason}. The remaining steps did not start.`;
}

type PeerExit = Pick<HostExit, "cause"> & Partial<HostExit>;

/** Returns the exits of the `members` that left `batch` before `round`. */
function listExits(members: readonly Peer[], batch: number, round: number): PeerExit[] {
  return members.flatMap(({ playState }): PeerExit[] => {
    // The store ends a host without a transition if it is cancelled before its first one, or given up during a job.
    if (!playState) return [{ cause: "cancelled" }];
    if (playState.exit)
      return playState.exit.batch === batch && playState.exit.round < round ? [playState.exit] : [];
    const wasGivenUp = playState.playProgress?.batch === batch && playState.job && playState.round < round;
    return wasGivenUp
      ? [{ cause: "failed", play: playState.play, fatal: playState.playProgress?.step?.fatal }]
      : [];
  });
}

function deriveHalt(play: Play, exits: readonly PeerExit[], batchSize: number): Halt | undefined {
  if (exits.some(({ cause, fatal }) => fatal && cause !== "cancelled")) {
    return {
      message: formatHaltMessage("a host failed at a step with any_errors_fatal or run_once"),
      fatal: true,
    };
  }
  const stopped = exits.find(({ cause }) => cause === "stopped")?.outcome?.error;
  if (stopped) return { message: stopped.message };

  // As in Ansible, an unreachable host does not count towards the percentage.
  const failedCount = exits.filter(({ cause }) => cause === "failed").length;
  if (failedCount * 100 > (play.maxFailPercentage ?? 100) * batchSize) {
    return {
      message: formatHaltMessage(
        `${failedCount} of a batch of ${batchSize} failed, which is over max_fail_percentage`,
      ),
    };
  }
  const downCount = exits.filter(({ cause }) => cause !== "cancelled").length;
  return play.failedBatchStops && downCount === batchSize
    ? { message: formatHaltMessage("every host of a batch failed") }
    : undefined;
}
