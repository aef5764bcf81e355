import type { InventoryOptions, LoginOptions } from "./options.ts";
import type { Preview, RunStatus } from "./reports.ts";

export type ParameterValue = string | number | boolean;

/** An extra variable that a start request may set. It is required unless it has a default. */
export interface JobParameter {
  type: "string" | "boolean" | "integer" | "number";
  description?: string;
  default?: ParameterValue;
  /** A regular expression that must match the entire string. */
  pattern?: string;
  choices?: ParameterValue[];
  min?: number;
  max?: number;
}

/** A job's definition from the jobs file, excluding paths, URLs and passwords. */
export interface JobDefinition {
  name: string;
  description?: string;
  kind: "task" | "play";
  /** The pattern, or the playbook's name. */
  target: string;
  limit?: string;
  /** It always runs in check mode. */
  check: boolean;
  /** If false, a start cannot turn diffs on. */
  diff?: boolean;
  schedule?: string;
  timezone?: string;
  window?: string[];
  parameters: Record<string, JobParameter>;
  starters: string[];
  approvers?: string[];
}

export interface JobStatus extends JobDefinition {
  nextStart?: string;
  /** Newest first. */
  lastRuns: RunStatus[];
  /** When a run last ended with every host ok or skipped, and how many hosts it changed. */
  lastSuccess?: { at: string; changed: number };
  /** Scheduled starts that were missed. `at` is the latest of `count` missed times. */
  lastMissed?: { at: string; count: number; reason: string };
}

/** The options of one start. They can restrict a job, but never extend it. */
export interface JobRequest {
  /** Values of declared parameters. A boolean or a number may also be given as text. */
  parameters?: Record<string, unknown>;
  /** Restricts the job to its hosts that also match this pattern. */
  limit?: string;
  /** Turns check mode on. False is refused for a job that has it on. */
  check?: boolean;
  /** True is refused for a job that has `diff: false`. */
  diff?: boolean;
  /** The token from the preview of this request. `start` throws `preview_changed` if the run would now differ. */
  previewToken?: string;
  idempotencyKey?: string;
  by?: string;
}

export interface JobPreview extends Preview {
  needsApproval: boolean;
  /** Pass it to `start`, with the same request. */
  previewToken: string;
}

/** The login options and vault passwords for jobs that do not set their own. */
export type JobDefaults = LoginOptions &
  Pick<InventoryOptions, "vaultPassword" | "vaultPasswordFile" | "onWarning">;

export interface JobLog {
  info(message: string): void;
  error(message: string): void;
}
