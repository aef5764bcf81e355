import type { AlertReason } from "./alert.ts";
import type { HostError } from "./outcome.ts";
import type { Destination, Origin } from "./target.ts";

/** A run's data for one host. It is stored encrypted, and each kind of plan may add fields. */
export interface Target<Action = unknown> {
  name: string;
  groups: string[];
  /** Undefined, as is `action`, if `error` is set and the host cannot launch. */
  destination?: Destination;
  action?: Action;
  error?: HostError;
}

/** The settings that workers need besides the plan. Durations are in seconds. */
export interface RunSettings {
  pollInterval: number;
  /** Set if the user chose `pollInterval`. The default interval grows with the number of running jobs. */
  isPollIntervalExact?: boolean;
  connectRetries: number;
  grace: number;
  maxOutput: number;
  keep: number;
  notify?: string;
  notifyOn?: AlertReason[];
  origin?: Origin;
  /** If set, no host starts until a user other than this one has approved the run. */
  approvalRequestedBy?: string;
}

/** The saved job that a run belongs to. */
export interface JobReference {
  name: string;
  /** If set, a manual start or retry requires approval. */
  approvers?: string[];
  /** The values that its parameters had when it was started. */
  parameters?: Record<string, unknown>;
  /** The absolute path of the jobs file, on the machine that started the run. */
  file?: string;
}

/** The per-run data that is encrypted and stored once. */
export interface RunSpec<Plan = unknown> {
  plan: Plan;
  settings: RunSettings;
  /** The sizes of its payloads, by id. */
  payloads: Record<string, number>;
  /** By payload id, the name of the shared file that holds it. An empty payload has none. */
  sharedFiles: Record<string, string>;
  /** Equal for two submissions with the same request and the same hosts. */
  digest?: string;
  savedJob?: JobReference;
}

/** When a run's hosts may start, in addition to their maintenance windows. All values are in milliseconds. */
export interface Timing {
  at?: number;
  deadline?: number;
  waitOffline?: number;
}

/** An interval in which hosts may start. */
export interface WindowInterval {
  opens: number;
  /** Undefined if the interval has no end. */
  closes?: number;
}

interface BatchRule {
  /** A percentage refers to the hosts that wait when the stage opens. The last size repeats. */
  sizes: (number | string)[];
  /** Set for `--batches` and `--batch-per`, which pause after a failed batch. `serial` follows Ansible's rules. */
  isRollout?: true;
}

/** The limits that Redis enforces. Durations are in milliseconds. */
export interface Policy {
  maxRunning?: number;
  maxLaunching?: number;
  maxFail?: number;
  lock?: string;
  /** Set for a play. Each of its batches acquires the locks of all its hosts before it begins. */
  isPlay?: true;
  /** By stage, how its hosts are batched. A stage with no rule admits all of its hosts at once, and takes no locks. */
  stages?: Record<number, BatchRule>;
  batchPause?: number;
  /** Set for a run whose hosts may be suspended: it has windows, or any of these. */
  timing?: Timing;
  startWithin: number;
  keep: number;
  outputBudget: number;
  notify?: true;
}

export const DEFAULT_CONNECT_RETRIES = 2;
