import type { Arguments } from "#ansible/modules/arguments/parse";
import type { Action } from "#ansible/modules/model/action";
import type { ModuleRef, NextJob } from "#ansible/modules/model/call";
import type { CallState } from "#ansible/modules/run-call";
import type { Outcome } from "#core/model/outcome";
import type { PlaybookPlan } from "./playbook-plan.ts";

/**
 * The start of a host's module call. It is stored in the plan if all hosts share it, and otherwise in each
 * target.
 */
export interface TaskStart {
  /** The action of the first job. */
  action?: Action;
  /** The other fields of the first job. Set only if more jobs may follow. */
  job?: Omit<NextJob<CallState>, "kind" | "action">;
  /** The outcome of a call that needs no job. */
  outcome?: Outcome;
}

/** One module call, for every host. */
export interface TaskPlan extends TaskStart {
  kind: "task";
  /** The unrendered call. */
  call: { module: string; args: Arguments };
  /** Set only if the call may need several jobs. */
  module?: ModuleRef;
  /** Seconds. */
  timeLimit?: number;
}

/** What a run's hosts do. */
export type Plan = TaskPlan | PlaybookPlan;
