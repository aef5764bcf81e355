import type { HostState } from "#core/model/outcome";
import type { Provenance } from "#core/model/run";

/** The record of a run that is retained after its results have expired. */
export interface RunRecord extends Provenance {
  run: string;
  kind: "task" | "play";
  name?: string;
  job?: string;
  target: string;
  module: string;
  /** The command as it was typed. Left out when this process lacks the run's secret. */
  task?: string;
  check?: boolean;
  retryOf?: string;
}

/** One run on one host. */
export interface HistoryEntry extends Partial<RunRecord> {
  run: string;
  /** When the host ended, or else when the run was stored. */
  at: string;
  by?: string;
  state: HostState;
  changed: boolean;
}

/** One audited action. An entry about a run includes that run's record. */
export interface AuditEntry extends Partial<RunRecord> {
  /** Pass it as `before` to read older entries. */
  cursor: string;
  at: string;
  by: string;
  /** `start`, `pause`, `resume`, a `SteerAction`, `missed`, `token_add`, `token_revoke` or `set_retention`. */
  action: string;
  /** The number of hosts that it applied to. */
  hosts?: number;
  detail?: string;
}

export interface AuditFilter {
  /** 100 by default. */
  limit?: number;
  before?: string;
  /** A date or time in ISO 8601. */
  since?: string;
  by?: string;
  action?: string;
  run?: string;
  job?: string;
}

export type ReportFormat = "html" | "markdown";
