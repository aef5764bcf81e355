import type { FinalState, HostError, HostState, ModuleResult } from "#core/model/outcome";
import type {
  Counts,
  PauseReason,
  Recap,
  RunState,
  Starter,
  SteerAction,
  Step,
  StepResult,
} from "#core/model/run";

/** The constraints on when a run's hosts may start. Fields that do not apply are omitted. */
export interface TimingStatus {
  /** The run's maintenance windows, each with its time zone. `hostwave_window` overrides them per host. */
  window?: string[];
  at?: string;
  deadline?: string;
  /** Seconds. */
  waitOffline?: number;
  /** Hosts that wait for their window or for `at`, and when the first of them may start. */
  outsideWindow?: number;
  nextStartAt?: string;
  /** The number of unreachable hosts that are still retried under `waitOffline`. */
  offline?: number;
}

/** Times are ISO 8601, on Redis's clock. */
export interface RunStatus extends TimingStatus {
  run: string;
  state: RunState;
  counts: Counts;
  total: number;
  /** Hosts whose result says that it changed something. */
  changed: number;
  /** The number of unresponsive hosts that are still being polled. */
  outOfContact: number;
  kind: "task" | "play";
  name?: string;
  /** The pattern, or the playbook's name. */
  target: string;
  /** The module, or `play`. */
  module: string;
  /** The command as it was typed. Left out when this process lacks the run's secret. */
  task?: string;
  /** Set for a run in check mode, whose results say what would have changed. */
  check?: boolean;
  /** Set for a run that was asked for diffs. */
  diff?: boolean;
  startedBy: Starter;
  /** The run that this one retries. */
  retryOf?: string;
  /** The runs that retry this one, oldest first. */
  retries?: string[];
  /** The saved job that it is a run of. */
  job?: string;
  approvedBy?: string;
  rejectedBy?: string;
  createdAt: string;
  finishedAt?: string;
  pause?: PauseReason;
  /** Set while the run waits for its batch to end, to pause then. */
  pausingAfterBatch?: true;
  cancelling: boolean;
  /**
   * For a play that is paused, or fully or partly cancelled: the hosts that started it and did not finish. `hosts`
   * lists the first 100, each with its current step.
   */
  halfDone?: { total: number; hosts: { host: string; state: HostState; step?: Step }[] };
  /** Seconds; left out when there is none. */
  timeLimit?: number;
  /** Seconds. Zero when the run was started with `-P 0`. */
  pollInterval: number;
  /** Hosts ended per second, and the remaining time estimated from it. Omitted if there is no estimate. */
  rate?: number;
  secondsLeft?: number;
  /** Runs that hold a lock for which hosts of this run are waiting, with the number of those hosts. */
  waitingFor: Record<string, number>;
  /** This run's zones that have no live worker. Empty once it has finished. */
  zonesWithoutWorker: string[];
  /** Workers' messages about the set-up, such as why they chose OpenSSH. */
  notes: string[];
}

export interface HostResult {
  state: HostState;
  jid: string;
  /** Whether the command started. Null if that is unknown, or not yet known. */
  started: boolean | null;
  result?: ModuleResult;
  error?: HostError;
  /** The host is unresponsive and is still being polled. `error` has the cause. */
  outOfContact?: boolean;
  /** When a host that could not be reached is tried again; `error` says how the last try failed. */
  nextTryAt?: string;
  /** The run whose lock this host is waiting for. */
  waitingFor?: string;
  /** Set while it waits for its window or the run's `at`, or is offline. */
  waitingOn?: "window" | "offline";
  /** The worker that launched it. */
  worker?: string;
  polls: number;
  queuedAt?: string;
  launchedAt?: string;
  polledAt?: string;
  endedAt?: string;
  /** From launch to end. */
  seconds?: number;
  /** In a play only. */
  recap?: Recap;
  steps?: StepResult[];
  /** The step in progress. */
  step?: Step;
}

export interface NamedHostResult extends HostResult {
  host: string;
  /** The host's zero-based index in the run. */
  index: number;
}

export interface RunSummary extends RunStatus {
  hosts: Record<string, HostResult>;
  /** With `grep`: the number of excluded hosts whose output was truncated, and so only partly searched. */
  unsearched?: number;
}

export interface PollResult {
  /** Ended since the last call. */
  contacted: Record<string, HostResult>;
  /** Became unreachable or unknown since the last call. */
  dark: Record<string, HostResult>;
  /** Still running. */
  polled: Record<string, HostResult>;
}

export interface SlowHost {
  host: string;
  seconds: number;
  /** Omitted if the job has printed nothing, or the query to the host timed out. */
  lastLine?: string;
}

interface EventBase {
  run: string;
  /** Pass it to `events()` to continue after this event. */
  cursor: string;
  at: string;
}

interface HostEventBase extends EventBase {
  host: string;
  index: number;
  jid: string;
}

export type RunEvent =
  | (HostEventBase & { type: "started"; worker: string; step?: Step })
  /** Only a host's latest poll is kept. `remaining` is the seconds left of the time limit. */
  | (HostEventBase & { type: "polled"; remaining?: number })
  | (HostEventBase & { type: "out_of_contact"; error: HostError })
  | (HostEventBase & { type: "back_in_contact" })
  | (HostEventBase & HostResult & { type: FinalState })
  | (EventBase & { type: "step"; host: string; index: number } & StepResult)
  | (EventBase & { type: "note"; message: string })
  | (EventBase & { type: "run_paused"; pause: PauseReason; by?: string })
  | (EventBase & { type: "run_resumed"; by?: string })
  /** A user's control action. `hosts` is the number of hosts that it applied to. */
  | (EventBase & { type: "steered"; action: SteerAction; by: string; hosts: number })
  | (EventBase & { type: "run_finished"; counts: Counts });

export type { SteerAction };

/** A chunk of one host's output. The chunks of a stream arrive in order, without gaps or duplicates. */
export interface OutputChunk {
  host: string;
  stream: "stdout" | "stderr";
  bytes: Uint8Array;
}

export interface CancelReport {
  /** Stopped, as the host confirmed, or never launched. */
  cancelled: string[];
  /** Ended before the cancellation reached them. */
  ended: string[];
  /** Not confirmed yet. The cancellation remains in effect, and is applied when the host responds. */
  unconfirmed: string[];
}

export interface CleanupReport {
  cleaned: string[];
  /** The hosts that were not cleaned, each with the reason. */
  left: Record<string, HostError>;
}

/** A file that `fetch` brought from a host. */
export interface FetchedFile {
  host: string;
  /** The destination, as an absolute path on the machine that started the run. */
  path: string;
  size: number;
  read(): AsyncIterable<Uint8Array>;
}

/** For a preview of a run that has windows, `at` or a deadline. */
export interface StartTimes {
  /** When the first host may start. */
  nextStartAt?: string;
  deadline?: string;
  /** Hosts whose window does not open before the deadline. */
  afterDeadline?: number;
}

/** What a run would do. */
export interface Preview extends StartTimes {
  /** In order. `batch` counts from 1, and secrets in `command` are masked. */
  hosts: {
    host: string;
    batch: number;
    zone: string;
    startAt?: string;
    command?: string;
    error?: HostError;
  }[];
  /** The number of hosts in each batch. */
  batches: number[];
  maxRunning?: number;
  maxFail?: number;
}
