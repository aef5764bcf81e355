import type { Outcome } from "./outcome.ts";
import type { Target } from "./plan.ts";
import type { Recap, Step, StepResult } from "./run.ts";

/** What a host does after a transition. For a cancelled host, every wait is treated as `continue`. */
export type TransitionTarget =
  /**
   * Continue with the job that the program returns for the new play state. If there is none, `advance` is
   * called again. A `detached` host only follows its background jobs: it leaves its batch and its slot, keeps
   * its lock, and continues while the run is paused.
   */
  | { kind: "continue"; afterSeconds?: number; detached?: boolean }
  /**
   * Release the slot, and keep the batch and the lock. When no host of the batch is busy or queued, the hosts
   * that wait with the lowest `key` continue, at most `throttle` at a time. A key is printable ASCII without
   * spaces, is compared bytewise, and may be reused.
   */
  | { kind: "barrier"; key: string; throttle?: number }
  /**
   * Leave the batch, release the lock, and queue for `stage`. The lowest `rank`, by default the host index,
   * is first.
   */
  | { kind: "stage"; stage: number; rank?: number }
  | { kind: "end"; outcome: Outcome };

/** A host that joins a live run. */
export interface AddedHost {
  target: Target;
  zone: string;
  stage: number;
  /** The keys of the `--max-running-per` and `--batch-per` limits that the host counts towards. */
  limitKeys?: string[];
  batchLimitKeys?: string[];
}

/** A state change that a program requests. It is stored atomically and at most once. */
export interface Transition<PlayState = unknown> {
  /** Encrypted and rewritten in full at every transition, so it should be small. */
  playState?: PlayState;
  /** Stored encrypted beside the play state. It replaces any entry with the same `number`. */
  journal?: { number: number; entry: unknown };
  /** Stored unencrypted. */
  steps?: StepResult[];
  /** The step that the host is executing, or waiting to begin. */
  current?: Step;
  recap?: Recap;
  /** Counts the host towards `--max-fail` now, and only once, although it has not ended. */
  failed?: boolean;
  /** Whether the host executed a task in this batch, and so counts as a canary. */
  tested?: boolean;
  /** Pauses the run until `resume`. The message is stored unencrypted. */
  pauseRun?: string;
  /**
   * These hosts get the next indexes, in order, just before the transition. Names that the run already has
   * are ignored.
   */
  addHosts?: AddedHost[];
  next: TransitionTarget;
}
