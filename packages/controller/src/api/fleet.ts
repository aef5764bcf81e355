import type { FinalState, HostState } from "#core/model/outcome";
import type { WorkerInfo } from "#core/model/run";
import type { AuditEntry, AuditFilter, HistoryEntry, ReportFormat } from "./history.ts";
import type { JobDefaults, JobLog, JobPreview, JobRequest, JobStatus } from "./jobs.ts";
import type { LaunchOptions, PlayOptions, RetryOptions } from "./options.ts";
import type {
  CancelReport,
  CleanupReport,
  FetchedFile,
  NamedHostResult,
  OutputChunk,
  PollResult,
  Preview,
  RunEvent,
  RunStatus,
  RunSummary,
  SlowHost,
} from "./reports.ts";

export interface Fleet extends AsyncDisposable {
  /** Returns once the run is stored. Workers then finish it, even if this process exits. */
  launch(options: LaunchOptions): Promise<Run>;
  play(options: PlayOptions): Promise<Run>;
  /** Previews `launch`, without storing a run or connecting to a host. */
  dryRun(options: LaunchOptions): Promise<Preview>;
  /** Takes an id, a unique prefix of one, or `last`: the latest that this user started on this machine. */
  getRun(reference: string): Promise<Run>;
  /** Newest first, 50 by default. `before` is the id of the last run of the previous page. */
  runs(options?: { limit?: number; before?: string; search?: string }): Promise<RunStatus[]>;
  /** The runs on one host, newest first, 100 by default. `before` is the last run of the previous page. */
  history(host: string, options?: { limit?: number; before?: string }): Promise<HistoryEntry[]>;
  /** Lists every run start and control action, newest first. */
  audit(filter?: AuditFilter): Promise<AuditEntry[]>;
  /** Sets how many seconds the audit and hosts' histories are kept. The default is 400 days. */
  setRetention(seconds: number, options?: SteerOptions): Promise<void>;
  /** Reads a jobs file. Throws `bad_jobs_file`, listing the error of each invalid job. */
  jobs(file: string, defaults?: JobDefaults): Promise<SavedJobs>;
  workers(): Promise<WorkerInfo[]>;
  /** Asks a worker to hand its hosts to the others and exit. Takes an id or a unique prefix of one. */
  drainWorker(id: string): Promise<void>;
  resizeWorker(id: string, concurrency: number): Promise<void>;
  close(): Promise<void>;
}

/** The jobs of one file. An unknown name throws `job_not_found`, and an invalid request `bad_usage`. */
export interface SavedJobs {
  list(): Promise<JobStatus[]>;
  status(name: string): Promise<JobStatus>;
  /** The hosts and batches that a start would have. */
  preview(name: string, request?: JobRequest): Promise<JobPreview>;
  /** Reloads the job's inventory and playbook, and stores a run. */
  start(name: string, request?: JobRequest): Promise<Run>;
  /** Fires the schedules and reloads the file when it changes, until the signal aborts. */
  serve(options: { signal: AbortSignal; log: JobLog }): Promise<void>;
}

export interface HostFilter {
  states?: HostState[];
  /** A pattern, as for `--limit`, or a list of exact names. */
  limit?: string | string[];
  /** Matched against stdout, stderr and the error. A string is matched as plain text. */
  grep?: string | RegExp;
  /** Called for each host that `grep` excludes although its output was truncated, and so only partly searched. */
  onUnsearched?: (host: string) => void;
}

export interface FollowOptions {
  signal?: AbortSignal;
  /**
   * - `settled` (the default): the run has finished, or is paused with nothing running.
   * - `launched`: it has settled, or no host is left to launch.
   * - `finished`: the run has finished. A pause does not end the wait.
   */
  until?: "launched" | "settled" | "finished";
}

export interface SteerOptions {
  /** The user to record in the run's events. Defaults to this process's user. */
  by?: string;
}

export interface SteerHostsOptions extends SteerOptions {
  /** A pattern, as for `--limit`, or a list of exact names. */
  limit?: string | string[];
}

/** Limits the wait for hosts to respond. `timeout` is in seconds. The request remains in effect after it. */
export interface Patience {
  timeout?: number;
  signal?: AbortSignal;
}

export interface LogOptions {
  stream?: "stdout" | "stderr";
  /** Read the complete output from the host if Redis holds only its head and tail. */
  full?: boolean;
  /** Keep streaming until the job ends. */
  follow?: boolean;
  signal?: AbortSignal;
}

/** A handle on a stored run. Workers execute the run, so it continues without the handle. */
export interface Run {
  readonly id: string;
  /** Set if the idempotency key matched an earlier run. The handle refers to that run, and no new one started. */
  readonly repeated?: true;

  status(): Promise<RunStatus>;
  /** The status with every host's result so far. For a very large run, `hosts()` takes less memory. */
  results(filter?: HostFilter): Promise<RunSummary>;
  /** Hosts in order, from index `from`. `brief` leaves out `result` and `steps`, and is much cheaper. */
  hosts(options?: HostFilter & { from?: number; brief?: boolean }): AsyncIterable<NamedHostResult>;
  host(name: string): Promise<NamedHostResult>;
  /** One self-contained document, HTML by default, on the run and the retries that followed it. */
  report(options?: { format?: ReportFormat }): Promise<string>;
  /** The hosts that have been running longest, with their last line of output. */
  slowest(count?: number): Promise<SlowHost[]>;

  /**
   * Events from the start, after `cursor`, or from `"now"`. `brief` leaves out `result` and `steps`.
   * An aborted signal throws its reason.
   */
  events(options?: FollowOptions & { cursor?: string; brief?: boolean }): AsyncIterable<RunEvent>;
  /** What has changed since this handle was last polled. It does not wait. */
  poll(): Promise<PollResult>;
  /** Throws `wait_timeout` after `timeout` seconds. A timeout or an abort does not affect the run. */
  wait(options?: FollowOptions & { timeout?: number }): Promise<RunSummary>;

  /** One host's output, byte for byte. A running job's output is read from the host through a worker. */
  logs(host: string, options?: LogOptions): AsyncIterable<Uint8Array>;
  /** Every host's output, live, until the run settles. */
  follow(options?: {
    streams?: ("stdout" | "stderr")[];
    limit?: string;
    signal?: AbortSignal;
  }): AsyncIterable<OutputChunk>;
  /** The files that `fetch` has stored with the run, the oldest first. Writing them is up to the caller. */
  files(options?: { limit?: string }): Promise<FetchedFile[]>;

  /**
   * Blocks new launches and a play's next steps. With `afterBatch`, the current batch finishes first. Like the
   * other control methods, throws `run_finished` for a finished run.
   */
  pause(options?: SteerOptions & { afterBatch?: boolean }): Promise<void>;
  resume(options?: SteerOptions): Promise<void>;
  /** Starts a run that awaits approval. Throws `own_run` if the approver is the user who submitted it. */
  approve(options?: SteerOptions): Promise<void>;
  /** Cancels a run that awaits approval. */
  reject(options?: SteerOptions): Promise<void>;
  /** Waits 30 s by default. `pending` drops only the hosts that have not launched. */
  cancel(options?: SteerHostsOptions & Patience & { pending?: boolean }): Promise<CancelReport>;
  /** Polls `unknown` hosts again, and returns their updated results. */
  refresh(options?: SteerHostsOptions & Patience): Promise<NamedHostResult[]>;
  /**
   * Releases the concurrency slots and locks of unresponsive hosts, and returns their names. Their jobs may still
   * be running.
   */
  giveUp(options?: SteerHostsOptions): Promise<string[]>;
  /** Starts a linked run. By default it takes the hosts that failed, timed out, were cancelled or unreachable. */
  retry(options?: SteerHostsOptions & RetryOptions & { states?: FinalState[] }): Promise<Run>;
  /** Removes ended jobs' output from the hosts. Their claims, and the results in Redis, stay. */
  cleanup(options?: SteerHostsOptions & { signal?: AbortSignal }): Promise<CleanupReport>;
}
