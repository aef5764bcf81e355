import { type Action, isOutputInternal } from "#ansible/modules/model/action";
import type { ModuleOutcome } from "#ansible/modules/python/secrets";
import type { JobAddress } from "#core/model/job";
import type { HostError, ModuleResult } from "#core/model/outcome";
import type { Target } from "#core/model/plan";
import type { JobNumber } from "#core/model/run";
import type { Destination } from "#core/model/target";
import type { Transition as StoredTransition } from "#core/model/transition";

/** Where a job's output files are, and the login that owns them. */
export interface StoredOutput extends JobAddress {
  destination: Destination;
}

export interface Transition<State = unknown> extends StoredTransition<State> {
  /** The worker removes these from their hosts before it stores the transition. */
  outputsToRemove?: StoredOutput[];
}

/** One execution on a host. */
export interface JobSpec {
  /** The last part of the jid. A number is never used for two different executions. */
  number: JobNumber;
  action: Action;
  destination: Destination;
  environment?: Record<string, string>;
  /** Seconds. */
  timeLimit?: number;
  pollInterval?: number;
  /** Continue as soon as the host confirms the start. The `JobResult` then has a `backgroundHandle`. */
  background?: boolean;
  /** If set, nothing is launched: the worker follows the background job with this handle until it ends. */
  backgroundHandle?: string;
  /** For `async_status`: the action of the queried job, which determines how its output is parsed. */
  queriedAction?: Action;
  /** For `async_status`: the `backgroundHandle` of the queried job, which contains its start time. */
  queriedHandle?: string;
  /** Its output is never shown by `logs`. */
  hidden?: boolean;
  /** Its result becomes a variable, so its output must be complete. */
  isRegistered?: boolean;
}

export function hasLogs({ hidden, action }: JobSpec): boolean {
  return !hidden && !isOutputInternal(action);
}

export interface JobResult {
  outcome: ModuleOutcome;
  backgroundHandle?: string;
  /** The directory with the job's files. Undefined if it was never sent, or if its state is `unknown`. */
  jobDirectory?: string;
  /** The output keys to report in place of those in `outcome`, when those exceed `maxOutput`. */
  reportedOutput?: ModuleResult;
}

/** A host's current state, as the engine passes it to a program. */
export interface HostProgress<State> {
  index: number;
  name: string;
  target: Target<Action>;
  /** The state that the last transition stored, as encrypted JSON. Undefined before the first transition. */
  playState: State | undefined;
  /** The run's open stage. */
  stage: number;
  /** Increases whenever a batch or a barrier opens. */
  round: number;
  /** True for the first host that a batch or barrier releases, until that host next waits. */
  first: boolean;
  /** The ordinal of the host's batch in the run, from 0, and how many hosts it began with. Undefined in a stage without batches. */
  batch?: number;
  batchSize?: number;
  /** Set if the evaluation of the host's next step was aborted. The program should fail that step. */
  evaluationError?: HostError;
  /** A cancel has been requested. Jobs that have not launched end `cancelled`, and running ones are stopped. */
  cancelled: boolean;
}

/**
 * Decides what the hosts of a run do. The engine launches, polls and stores; a program only makes decisions, and
 * may be called twice with the same input.
 */
export interface Program<State = unknown> {
  /** Returns the host's current job, if any. */
  getCurrentJob(progress: HostProgress<State>): JobSpec | undefined;
  /**
   * Returns the host's next transition. `jobResult` is the result of the current job, or undefined if there was
   * none. The program may call `onSlow` to signal that the transition will take seconds.
   */
  advance(
    progress: HostProgress<State>,
    jobResult: JobResult | undefined,
    onSlow?: () => void,
  ): Promise<Transition<State>>;
}

/** What a program may read of its run. One program serves all of a run's hosts on a worker. */
export interface RunReader<State = unknown> {
  run: string;
  /** Whether this worker may run things on its own machine. */
  allowLocal: boolean;
  /**
   * Returns the current play states, in the order of `indexes`. Undefined for a host that has none or does not
   * exist.
   */
  readPlayStates(indexes: number[]): Promise<(State | undefined)[]>;
  /** Those entries of those hosts' journals, in the same order. Undefined for one that was never written. */
  readJournalEntries(entryIds: { index: number; number: number }[]): Promise<unknown[]>;
  /** Returns the batch's stage and the indexes of the hosts that it began with, in queue order. */
  readBatch(ordinal: number): Promise<{ stage: number; hosts: number[] } | undefined>;
  /** Returns the value that was first proposed for `key` in this run, on any worker. It is stored encrypted. */
  shareValue(key: string, proposal: string): Promise<string>;
  /** A file that was stored with the run. */
  readPayload(id: string): Promise<Buffer>;
}
