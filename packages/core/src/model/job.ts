import type { JobOutput } from "./output.ts";

/** What a job runs. */
export interface JobScript {
  /**
   * POSIX sh, evaluated by the leader of the job's process group, with stdin from /dev/null and the
   * user's own umask. It finds its files at `"$hw_files.0"`, `"$hw_files.1"` and so on, and may call
   * `hw_add_note WORD` to leave a note for the worker. It is never part of an argument list.
   */
  text: string;
  /**
   * Allows `text` to be evaluated before the leader has its process group, which avoids starting a shell.
   * `$hw_setsid` is then set. The script must either `exec` its program through that, or `return` to be
   * evaluated normally.
   */
  startsEarly?: boolean;
  /**
   * Writes output directly to its files, which avoids two copy processes and appends a newline to stdout. It
   * suits a program that has no filters, never opens `/dev/stdout`, and prints only when it finishes.
   */
  writesDirectly?: boolean;
  /** The text holds a module's arguments, so a long one goes through a pipe instead of a file. */
  isConfidential?: boolean;
  /** Private to the job's user, complete before the job starts, and removed when it ends. */
  files: JobFile[];
  /** Kept on the host for later jobs, and sent only if it lacks them. Each is at `cache/HASH` in the job directory. */
  cached?: CachedFile[];
}

export interface CachedFile extends JobFile {
  /** The SHA-256 of its bytes, in hex. */
  hash: string;
}

export interface JobFile {
  size: number;
  read(): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** How a job's process ended. */
export interface JobExit {
  /** The exit code, or minus the number of the signal that killed it. */
  rc: number;
  /** Set when hostwave stopped the job, whatever the exit code. */
  stopped?: "timeout" | "cancel";
  /** The words given to `hw_add_note`, in order. */
  notes: string[];
  seconds: number;
  /** The host could not store all of the output, as on a full disk. */
  outputLost: boolean;
  /** The output files no longer exist, as after `no_log` or `hostwave cleanup`. */
  outputRemoved?: boolean;
}

/** The status that a host reports for one jid. */
export type JobStatus =
  /** The host has no claim for this jid. */
  | { kind: "absent" }
  /** A cancel won the claim: the command never started, and never will. */
  | { kind: "withdrawn" }
  | { kind: "running" }
  /** The command has exited, and its last output is still on the way to disk, or a daemon holds the pipe. */
  | { kind: "draining" }
  | { kind: "exited"; exit: JobExit; output: JobOutput }
  /**
   * The job was claimed, but the supervisor and the command are gone and left no result. `explanation` names
   * a likely cause in the host's configuration.
   */
  | { kind: "gone"; reason: "rebooted" | "killed"; output: JobOutput; explanation?: string };

/** This request did not start the command. Another request for the same jid may have. */
export interface LaunchRejection {
  kind: "refused";
  /** `launch_expired` and `job_dir_changed` may succeed in a new session. Other codes will not. */
  code: string;
  message: string;
}

/** What a session reads from its host: the user, the job directory, the boot id and the clock. */
export interface HostIdentity {
  user: string;
  /** The job directory, as an absolute path. */
  dir: string;
  /**
   * A random id that is stored in the directory, so it changes when the directory is emptied or recreated.
   */
  dirId: string;
  /** Empty on a system that has no boot id. */
  boot: string;
  /** The host's clock in seconds: its uptime, if available. */
  clock: number;
}

export interface JobAddress {
  dir: string;
  jid: string;
}

/**
 * A job to withdraw or cancel. If `dirId` or `boot` has changed since the launch, a missing claim proves
 * nothing, and the host reports `absent`. `store` and `run` let retention find a claim that was created
 * without a launch.
 */
export type SentJob = JobAddress & Partial<Pick<Launch, "dirId" | "boot" | "store" | "run">>;

export interface Launch extends JobAddress {
  /** The directory must still have this id, and the host this boot id. */
  dirId: string;
  boot: string;
  /** On the host's clock. A request that arrives later starts nothing. */
  expires: number;
  /** Identifies the Redis that holds the run, so that retention does not remove the jobs of other stores. */
  store: string;
  run: string;
  /** The host's inventory name. */
  host: string;
  /** Seconds. */
  timeLimit?: number;
  /** The maximum bytes per stream to return, if the job has already ended. */
  maxOutput: number;
  /** A become shell refuses the launch with `become_shell_stale` if a new one would have other settings. */
  requiresCurrentSession?: boolean;
}

/** How long a launch stays valid. A host refuses the launches of a purged run for this long. */
export const LAUNCH_LIFETIME_SECONDS = 60;
