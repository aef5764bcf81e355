import type { Arguments } from "#ansible/modules/arguments/parse";
import type { Outcome } from "#core/model/outcome";
import type { Recap, Step } from "#core/model/run";
import type { NodeId } from "../../plan/playbook-plan.ts";
import type { JobSpec } from "../../plan/program.ts";
import { EMPTY_JOURNAL, type JournalHead } from "./journal.ts";
import type { Stack } from "./stack.ts";

/**
 * A host's progress through a playbook. It is encrypted and stored on every transition, so large data goes in the
 * journal.
 */
export interface HostPlayState {
  name: string;
  journal: JournalHead;
  /** The index of the play that it is in, or waits for. */
  play: number;
  /** Set while it is in a batch of that play. */
  playProgress?: PlayProgress;
  /** The round of the host's latest transition. */
  round: number;
  /** Whether any of its jobs started. */
  started: boolean;
  recap: Recap;
  background: BackgroundJob[];
  /** The current job. */
  job?: JobSpec;
  /** With `hasSequentialJids`, the number of jobs that it has been given. */
  jobCount?: number;
  /** Changed by `reset_connection`, so that later jobs open a new connection. */
  loginEpoch?: string;
  /** Whether its journal holds changes for other hosts. */
  hasSharedChanges?: true;
  /** The latest step that it ran on behalf of its batch. */
  leaderStep?: LeaderStep;
  /** The latest step with `any_errors_fatal` that it failed. */
  fatalFailure?: { batch: number; path: string };
  /** When it last stopped counting among `ansible_play_hosts`, by a failure or by `end_host`. */
  deactivatedAt?: { play: number; round: number };
  /** The latest play that `end_play` ended for it. */
  endedPlay?: number;
  /** Set once the host has been removed from the playbook. */
  exit?: HostExit;
  /** The position from which `retry --resume` continues. */
  resumeAt?: ResumePoint;
}

/** A host's progress through one play. */
export interface PlayProgress {
  batch: number;
  /** The round in which the batch began. */
  startRound: number;
  stack: Stack;
  /** The path of the last barrier that it waited at. */
  passedBarrier?: string;
  step?: CurrentStep;
  /** Set while the host waits for the other hosts' results of a step. `stack` still points at that step. */
  awaiting?: { event: "leader" } | { event: "fatal"; nextStack: Stack };
  /** The indexes of the notified handlers that have not yet run. */
  notified: number[];
  /** The blocks of the roles that it has entered. */
  enteredRoles: NodeId[];
  /** The keys of the roles that it has run. */
  completedRoles: string[];
  /** The path of the step at which `retry --resume` resumed the play. */
  resumedAt?: string;
}

/** A host's progress through one step. A step without a loop has a single item. */
export interface CurrentStep {
  name: string;
  /** The number of its loop's items, which are in the journal. */
  itemCount?: number;
  itemIndex: number;
  /** From 1. */
  attempt: number;
  /** The outcome of the first failed item. */
  failure?: Outcome;
  /** The handler topics to notify if the step as a whole reports a change. */
  notifies: string[];
  /** Set between the jobs, or during the pause, of one attempt. */
  call?: { args?: Arguments; state?: unknown; timeout?: TimeoutState };
  /** The host runs it on behalf of its batch. */
  isLeader?: true;
  /** Its failure stops the other hosts too. */
  fatal?: boolean;
  /** For an include: how many of its items the journal lists. */
  included?: number;
  /** The stack to continue from after the step, if it is not the next task. */
  nextStack?: Stack;
}

/** The record of a `run_once` step or batch-wide `meta` action, which the other hosts of the batch read. */
export interface LeaderStep {
  batch: number;
  path: string;
  /** The round in which it began. */
  round: number;
  /** `abandoned`: the outcome is unknown, and the step must not run again. `free`: another host may run it. */
  state: "running" | "done" | "failed" | "abandoned" | "free";
  /** The names of the variables that it set. */
  variableNames: Partial<Record<"facts" | "included" | "values", string[]>>;
  /** The `meta` action that it executed. */
  meta?: string;
}

/** A job that was started with `poll: 0`. */
export interface BackgroundJob {
  job: JobSpec;
  handle: string;
  step: Step;
  /** Whether the job's end has been observed. */
  ended?: boolean;
  /** `async_status` has cleaned it up. */
  erased?: boolean;
}

export interface HostExit {
  /** `stopped`: the failure of other hosts ended the playbook. */
  cause: "failed" | "unreachable" | "cancelled" | "stopped";
  outcome: Outcome;
  play: number;
  batch?: number;
  round: number;
  /** Whether it failed at a step whose failure also stops the other hosts. */
  fatal?: boolean;
}

export interface ResumePoint {
  play: number;
  /** Left out when the host had not begun that play. */
  playProgress?: Pick<PlayProgress, "stack" | "notified" | "enteredRoles" | "completedRoles">;
}

export function createPlayState(name: string, play: number): HostPlayState {
  return {
    name,
    journal: EMPTY_JOURNAL,
    play,
    round: -1,
    started: false,
    recap: { ok: 0, changed: 0, unreachable: 0, failed: 0, skipped: 0, rescued: 0, ignored: 0 },
    background: [],
  };
}

/** How much of a task's `timeout` one attempt has used. */
export interface TimeoutState {
  /** The value of `timeout`, in seconds. */
  period: number;
  /** The delay before the first job, in seconds. */
  initialDelay: number;
  /** In milliseconds since the epoch. It is set when the first job ends, so that the wait for admission does not count. */
  deadline?: number;
  /** If true, the attempt waits until `deadline` and starts no further job. */
  isExpired: boolean;
  hasStarted: boolean;
}
