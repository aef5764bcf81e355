/// <reference lib="esnext.disposable" preserve="true" />

export type {
  Fleet,
  FollowOptions,
  HostFilter,
  LogOptions,
  Patience,
  Run,
  SavedJobs,
  SteerHostsOptions,
  SteerOptions,
} from "#controller/api/fleet";
export type { AuditEntry, AuditFilter, HistoryEntry, ReportFormat } from "#controller/api/history";
export type {
  JobDefaults,
  JobLog,
  JobParameter,
  JobPreview,
  JobRequest,
  JobStatus,
} from "#controller/api/jobs";
export type {
  Amount,
  InventoryOptions,
  LaunchOptions,
  LoginOptions,
  PlayOptions,
  RetryOptions,
  RolloutOptions,
} from "#controller/api/options";
export type {
  CancelReport,
  CleanupReport,
  FetchedFile,
  HostResult,
  NamedHostResult,
  OutputChunk,
  PollResult,
  Preview,
  RunEvent,
  RunStatus,
  RunSummary,
  SlowHost,
  SteerAction,
} from "#controller/api/reports";
export { HostwaveError } from "#core/errors";
export type { AlertReason } from "#core/model/alert";
export type { FinalState, HostError, HostState, ModuleResult } from "#core/model/outcome";
export type {
  Counts,
  PauseReason,
  Prompt,
  Recap,
  RunState,
  Starter,
  Step,
  StepResult,
  WorkerInfo,
} from "#core/model/run";
export type { HostKeyChecking } from "#core/model/target";
export type { Worker, WorkerOptions } from "#worker/api";
export { connect, startWorker } from "./connection/connect.ts";
export type { ConnectOptions } from "./connection/options.ts";
