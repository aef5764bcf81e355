import { UsageError } from "../errors.ts";
import type { HostState, Outcome } from "./outcome.ts";

export type RunState = "running" | "paused" | "finished";

/** Hosts by state. A state that no host is in is left out. */
export type Counts = Partial<Record<HostState, number>>;

export interface PauseReason {
  /**
   * `batch_failed`: every host that ran in a batch failed, and the run has no `--max-fail`. `stuck`:
   * unresponsive or unknown hosts occupy every slot; the run resumes when one responds. `prompt`: a play
   * reached a `pause` task with a prompt. `approval`: the run of a saved job awaits approval by another user.
   */
  code: "requested" | "max_fail" | "batch_failed" | "stuck" | "prompt" | "approval";
  message: string;
}

/** Who started a run, and from where. */
export interface Starter {
  user: string;
  machine: string;
}

/** How a run was requested, as the audit log records it. */
export interface Provenance {
  limit?: string;
  /** The names of the extra variables. */
  variables?: string[];
  /** The SHA-256 of the playbook's file. */
  playbookHash?: string;
  /** The commit of the repository that the playbook is in, and whether files had been changed since. */
  gitCommit?: string;
  gitDirty?: boolean;
}

/** One task of a playbook. */
export interface Step {
  /** Orders the steps of a run, and is the same on every host. */
  position: number;
  /**
   * The step's position in its play, as a string that sorts in execution order. A file that is included twice
   * has the same `position` values but different paths. Missing in results of the first release.
   */
  path?: string;
  /** Counts the batches of all the plays, from 0. */
  batch: number;
  play: string;
  name: string;
  module: string;
  /** The role that it belongs to, whose name is also in `name`. */
  role?: string;
  /** The name of the innermost `block` around it that has one. */
  block?: string;
  /** Set for a step in a block's `rescue` or `always`. */
  section?: "rescue" | "always";
  handler?: boolean;
}

/** How one step ended on one host. */
export interface StepResult extends Outcome {
  step: Step;
  /** Left out for a step that needs no job on the host, such as `debug`. */
  jid?: string;
  /** The loop item, for one iteration of a loop. Null under `no_log`, and for a reader without the run's secret. */
  item?: unknown;
  /** The host that ran the job, if it was delegated. */
  delegate?: string;
  /** It failed under `ignore_errors`. */
  ignored?: boolean;
  /** It failed in a block that has a `rescue`. */
  rescued?: boolean;
  /** Set on an attempt that did not meet `until`, and is to be followed by another. */
  retriesLeft?: number;
  /** Set on the result of a `poll: 0` job that ended without a later step collecting it. */
  afterwards?: boolean;
}

/** A host's tasks by outcome, counted as `ansible-playbook` counts them. */
export interface Recap {
  ok: number;
  changed: number;
  unreachable: number;
  failed: number;
  skipped: number;
  ignored: number;
  /** Missing in results of the first release, which had no blocks. */
  rescued?: number;
}

/** One entry of `vars_prompt`. */
export interface Prompt {
  name: string;
  prompt: string;
  /** Whether the input is hidden. */
  private: boolean;
  /** Whether the input must be entered twice. */
  confirm: boolean;
  default?: string;
}

export interface WorkerInfo {
  id: string;
  machine: string;
  pid: number;
  version: string;
  zone: string;
  /** The number of slots that it has. `busy` of them are in use. */
  concurrency: number;
  busy: number;
  connections: number;
  /** The number of hosts that it is launching jobs on or polling. */
  hosts: number;
  handshakes: number;
  launches: number;
  draining: boolean;
  allowLocal: boolean;
  /** The fingerprints of its secrets. The first is the one that it encrypts with. */
  secrets: string[];
  /** Its secret is not the one that the fleet uses, so it takes no work. */
  wrongSecret?: boolean;
  notifyOrigins: string[];
  fileLimit: number;
  startedAt: string;
  lastHeartbeat: string;
}

export const DEFAULT_ZONE = "default";

/** The last part of a jid: a count, or up to 24 lower-case letters and digits. */
export type JobNumber = number | string;

export function formatJid(run: string, index: number, job: JobNumber): string {
  return `${run}.${index}.${job}`;
}

const MAX_CONCURRENCY = 10_000;

export function checkZone(zone: string): string {
  if (/^[\w.-]{1,64}$/.test(zone)) return zone;
  throw new UsageError(
    `${JSON.stringify(zone)} is not a valid zone name. Use up to 64 letters, digits, dots, dashes and underscores.`,
  );
}

export function checkConcurrency(slots: number): number {
  if (Number.isInteger(slots) && slots >= 1 && slots <= MAX_CONCURRENCY) return slots;
  throw new UsageError(`a worker's concurrency must be an integer from 1 to ${MAX_CONCURRENCY}.`);
}

/** The operator's action that a `steered` event records. */
export type SteerAction =
  | "submit"
  | "cancel"
  | "cancel_pending"
  | "refresh"
  | "give_up"
  | "retry"
  | "cleanup"
  | "approve"
  | "reject"
  | "pause_after_batch";
