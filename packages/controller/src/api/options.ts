import type { AlertReason } from "#core/model/alert";
import type { Prompt } from "#core/model/run";
import type { HostKeyChecking } from "#core/model/target";

/** A host count, or a percentage of the run's hosts such as `"10%"`. */
export type Amount = number | string;

export interface InventoryOptions {
  /** Files, directories, scripts or comma lists, as for `-i`. Left out, Ansible's own default applies. */
  inventory?: string | string[];
  limit?: string;
  /** As for `-e`: `key=value`, JSON or `@file`; or plain objects. */
  extraVars?: Record<string, unknown> | (string | Record<string, unknown>)[];
  vaultPasswordFile?: string | string[];
  vaultPassword?: string;
  /** Called with each non-fatal diagnostic, such as a glob that matches nothing. */
  onWarning?: (message: string) => void;
}

/** A host's `ansible_*` variables override these options, as they override Ansible's flags. */
export interface LoginOptions {
  user?: string;
  privateKey?: string;
  keyPassphrase?: string;
  password?: string;
  /** `ssh` (the default), `ssh2`, `openssh` or `local`. */
  connection?: string;
  /** Seconds to wait for a login. */
  connectTimeout?: number;
  sshConfig?: string;
  sshCommonArgs?: string;
  sshExtraArgs?: string;
  knownHosts?: string;
  hostKeyChecking?: HostKeyChecking;
  /** Opens a new connection even if a worker has one pooled, so that new groups and a changed environment apply. */
  freshLogin?: boolean;
  become?: boolean;
  becomeUser?: string;
  /** `sudo` (the default), `su` or `doas`. */
  becomeMethod?: string;
  /** The program to call in place of the method's own, and flags for it. */
  becomeExe?: string;
  becomeFlags?: string;
  becomePassword?: string;
}

/** How a run is rolled out, what limits it has and how long it is kept. Every duration is in seconds. */
export interface RolloutOptions {
  name?: string;
  pollInterval?: number;
  /** At most this many hosts running, as `-f`. */
  forks?: number;
  maxRunning?: Amount;
  /** At most this many hosts running for each value of a host variable: `{ rack: 1 }`. */
  maxRunningPer?: Record<string, number>;
  /** Sizes of the batches; the last one repeats. */
  batches?: Amount[];
  /** No batch has more than this many hosts with one value of a host variable: `{ rack: 1 }`. */
  batchPer?: Record<string, number>;
  batchPause?: number;
  maxFail?: Amount;
  lock?: string;
  connectRetries?: number;
  grace?: number;
  startWithin?: number;
  /**
   * Maintenance windows in which hosts may start, such as `"Sat,Sun 22:00-04:00 Europe/Berlin"`. The host variable
   * `hostwave_window` overrides them.
   */
  window?: string | string[];
  /** No host begins before this: a `Date`, an ISO time, `"02:00 Europe/Berlin"` or `"+2h"`. */
  at?: string | Date;
  /** Hosts that have not begun by this time are cancelled. It is given as `at` is. */
  deadline?: string | Date;
  /** How long to keep retrying an unreachable host that has not started. */
  waitOffline?: number;
  /** Bytes kept of each stream of each job. */
  maxOutput?: number;
  /** Bytes of distinct output kept for the whole run. */
  outputBudget?: number;
  keep?: number;
  idempotencyKey?: string;
  /** A URL that is posted to when the run finishes or pauses. */
  notify?: string;
  /** When to post, in place of `finish` and `pause`. `missed` concerns only a saved job's schedule. */
  notifyOn?: AlertReason[];
  /** The user to record as the run's initiator. Defaults to this process's user. */
  by?: string;
  /**
   * Called before starting more than 100 hosts with no concurrency limit. If it returns false or throws, no run is
   * stored. Without it, the run starts.
   */
  confirm?: (hosts: number) => boolean | Promise<boolean>;
}

export interface ModeOptions {
  /** Change nothing on the hosts, and report what would change. Commands are skipped. */
  check?: boolean;
  /** Give each result a `diff` of what it changed, or would change. */
  diff?: boolean;
}

export interface LaunchOptions extends InventoryOptions, LoginOptions, RolloutOptions, ModeOptions {
  pattern: string;
  /** `command` by default. */
  module?: string;
  args?: string | Record<string, unknown>;
  /** A shell line that is never templated, in place of `module` and `args`. */
  command?: string;
  modulePath?: string | string[];
  /** Set it to false for untrusted `args`, because a lookup can read this machine's files. */
  lookups?: boolean;
  /** Seconds, enforced on the host. */
  timeLimit?: number;
}

/** For a play: where to restart, and variables that override those of the original run. */
export interface RetryOptions
  extends Pick<InventoryOptions, "extraVars" | "vaultPasswordFile" | "vaultPassword"> {
  /** Continue from each host's failed step, with its facts, registered values and pending handlers. */
  resume?: boolean;
  /** For a saved job's run: by default `HOSTWAVE_JOBS`, or else the file that started it. */
  jobsFile?: string;
}

export interface PlayOptions extends InventoryOptions, LoginOptions, RolloutOptions, ModeOptions {
  /** The playbook's file, or its name in a collection. */
  playbook: string;
  /** Playbooks to play after it, in the same run. */
  morePlaybooks?: string[];
  /** Leaves out the tasks before the first with this name, which may be a glob. */
  startAtTask?: string;
  /** Runs a host's notified handlers even after one of its tasks has failed. */
  forceHandlers?: boolean;
  /** Supplies `vars_prompt` values. If it is omitted or returns undefined, the prompt's default applies. */
  onPrompt?: (prompt: Prompt) => string | undefined | Promise<string | undefined>;
  tags?: string[];
  skipTags?: string[];
  /** The number of `-v` flags, which is compared with the `verbosity` of `debug` tasks. */
  verbosity?: number;
  modulePath?: string | string[];
}
