import type { Outcome } from "#core/model/outcome";
import type { Scope } from "#jinja/environment/scope";
import type { HostContext } from "../state/host-context.ts";
import type { CurrentStep } from "../state/play-state.ts";
import type { StepPosition } from "../state/traversal.ts";
import type { StepScope } from "../variables/step-scope.ts";

/** One attempt at a task whose `when` conditions are true. */
export interface TaskCall {
  host: HostContext;
  position: StepPosition;
  current: CurrentStep;
  stepScope: StepScope;
  /** The task's variables at the start of this transition. */
  scope: Scope;
}

/** `wait`: the call continues after the job that it stored in `playState.job`, or after `afterSeconds`. */
export type CallProgress = { kind: "done"; outcome: Outcome } | { kind: "wait"; afterSeconds?: number };
