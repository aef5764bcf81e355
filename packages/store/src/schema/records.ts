// The JSON records of a run. Times are milliseconds on Redis's clock. See docs/internals/formats.md.
import type { HostState } from "#core/model/outcome";
import type { Policy } from "#core/model/plan";
import type { Counts, JobNumber, PauseReason, Starter } from "#core/model/run";

/** The version of runs and queue jobs. */
export const FORMAT = 3;

/** As in `lua/scheduling/pending.lua`. */
const RANKS_PER_STAGE = 2 ** 21;

/** The part of a run that never changes. */
export interface RunMetadata {
  kind: "task" | "play";
  name?: string;
  target: string;
  module: string;
  /** The command as it was typed, encrypted. */
  task?: string;
  startedBy: Starter;
  retryOf?: string;
  /** The name of the saved job, for display. Permissions use the name in the encrypted spec. */
  job?: string;
  /** Whether the run was started with `--check`, and with `--diff`. */
  check?: boolean;
  diff?: boolean;
  /** With `policy.timing`, the distinct sets of maintenance windows. The first applies to hosts that have none. */
  windows?: string[][];
  /** Seconds. */
  timeLimit?: number;
  pollInterval: number;
}

export interface StoredPause {
  code: PauseReason["code"];
  /** The number of hosts that failed, or are stuck. */
  hosts?: number;
  limit?: number;
  /** The prompt of a `pause` task. */
  prompt?: string;
}

/** The fields of a run's `state` that TypeScript reads. The scheduler in `lua/` keeps more. */
export interface RunProgress {
  id: string;
  total: number;
  policy: Policy;
  zones: string[];
  counts: Counts;
  changed: number;
  outOfContact: number;
  /** The number of locks that its hosts hold. */
  locks: number;
  /** By the run that holds their locks, the number of hosts that wait. */
  waitingFor: Record<string, number>;
  /** Suspended hosts: those that wait for a window, by its index in `RunMetadata.windows`, and those that are offline. */
  outsideWindow?: Record<number, number>;
  offline?: number;
  /** Set while a whole batch waits for a lock. */
  batchLockWait?: { holder: string; hosts: number };
  pause?: StoredPause;
  /** The user who requested a pause after the current batch. */
  pauseAfterBatch?: string;
  cancel?: "all" | "pending";
  decision?: { approved: boolean; by: string };
  createdAt: number;
  /** The total length of its completed pauses. */
  pausedFor: number;
  firstLaunchAt?: number;
  /** The time from the first launch to the latest end of a host, excluding pauses. */
  latestEndAfter?: number;
  finishedAt?: number;
}

/** The login, host and job directory that a launch was sent to. */
export interface LaunchIdentity {
  user: string;
  hostKey?: string;
  dir: string;
  dirId: string;
  boot: string;
}

/** The fields of a host's record that TypeScript reads or writes. The scheduler in `lua/` keeps more. */
export interface HostRecord {
  name: string;
  state: HostState;
  zone?: string;
  stage?: number;
  rank?: number;
  /** For each `--max-running-per`, `LIMIT:ID`, where ID stands for this host's value of the variable. */
  limitKeys?: string[];
  /** The same for `--batch-per`. */
  batchLimitKeys?: string[];
  /** The index of its maintenance windows in `RunMetadata.windows`. */
  windowIndex?: number;
  /** Why it may not begin yet. A suspended host has no slot, lock or batch. */
  suspension?: "window" | "offline";
  /** The number of the job that was sent last. */
  job?: JobNumber;
  launchIdentity?: LaunchIdentity;
  /** Set once it has ended. */
  started?: "yes" | "no" | "maybe";
  /** A `HostError`, as JSON. */
  error?: string;
  /** A `Recap`, as JSON. */
  recap?: string;
  /** Its current `Step`, as JSON. */
  step?: string;
  changed?: true;
  slot?: true;
  locked?: true;
  /** The jids of its jobs that lost their files and may still be running. It keeps its lock for them. */
  untracked?: Record<string, true>;
  cancel?: true;
  /** The time spent on failed attempts to reach the host. Undefined while the host responds. */
  unresponsiveMillis?: number;
  /** The time of the next attempt, after the failure in `error`. */
  nextTryAt?: number;
  /** The run whose lock it waits for. */
  blockedByRun?: string;
  /** The worker that holds its lease, and the worker that launched its job. */
  owner?: string;
  worker?: string;
  fencingToken?: number;
  sequence?: number;
  pollCount?: number;
  /** The number of entries in its results. */
  entryCount?: number;
  queuedAt?: number;
  sentAt?: number;
  launchedAt?: number;
  polledAt?: number;
  endedAt?: number;
}

export type IndexedHost = HostRecord & { index: number };

/** The members of a batch are `size` elements of the `batch-members` list, starting at `offset`. */
export interface BatchRecord {
  stage: number;
  offset: number;
  size: number;
}

/** Returns the score by which a waiting host is ordered in its sorted set. */
export function getSortScore({ stage = 0, rank }: Pick<HostRecord, "stage" | "rank">, index: number): number {
  return stage * RANKS_PER_STAGE + (rank ?? index);
}
