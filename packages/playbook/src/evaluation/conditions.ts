// Evaluates `when`, `changed_when`, `failed_when` and `until`.
import { HostwaveError } from "#core/errors";
import type { HostError, ModuleResult, Outcome } from "#core/model/outcome";
import type { Scope } from "#jinja/environment/scope";
import type { Condition, Task } from "../plan/playbook-plan.ts";
import { areConditionsTrue, findFalseCondition, renderNumber } from "./keywords.ts";

const DEFAULT_RETRIES = 3;
const DEFAULT_DELAY_SECONDS = 5;

export interface ConditionResult {
  result: ModuleResult;
  /** Why `changed_when` or `failed_when` could not be evaluated. */
  error?: HostError;
  /** Set when the task is to be tried again. */
  retry?: { afterSeconds: number; left: number };
}

/** The outcome of a task whose `when` does not hold. */
export function getSkipOutcome({ when }: { when: Condition[] }, scope: Scope): Outcome | undefined {
  const false_condition = findFalseCondition(when, scope);
  if (false_condition === undefined) return undefined;
  const result = {
    changed: false,
    skipped: true,
    skip_reason: "Conditional result was False",
    false_condition,
  };
  return { state: "skipped", started: false, result };
}

/** `getScope` returns the task's variables with its argument registered as the result. */
export function evaluateResultConditions(
  task: Pick<Task, "retries" | "delay" | "until" | "changedWhen" | "failedWhen">,
  moduleResult: ModuleResult,
  attempt: number,
  getScope: (result: ModuleResult) => Scope,
): ConditionResult {
  // Only the task's `failed_when` may set this key, not the module.
  const { failed_when_result: _, ...resultCopy } = moduleResult;
  const result: ModuleResult = resultCopy;
  const configuredRetries = renderNumber("retries", task.retries, getScope(result));
  const retries = Math.floor(configuredRetries ?? (task.until.length > 0 ? DEFAULT_RETRIES : 0));
  if (retries > 0) result.attempts = attempt;
  const error = result.skipped ? undefined : applyConditions(task, result, getScope);
  if (retries === 0) return { result, error };
  if (task.until.length > 0 ? areConditionsTrue(task.until, getScope(result)) : !result.failed)
    return { result, error };
  // Ansible reports one attempt fewer than it made.
  if (attempt > retries) return { result: { ...result, attempts: retries, failed: true }, error };
  const afterSeconds = renderNumber("delay", task.delay, getScope(result)) ?? DEFAULT_DELAY_SECONDS;
  return { result, error, retry: { afterSeconds, left: retries - attempt + 1 } };
}

/** Mutates `result`. A condition that cannot be evaluated fails only this attempt. */
function applyConditions(
  { changedWhen, failedWhen }: Pick<Task, "changedWhen" | "failedWhen">,
  result: ModuleResult,
  getScope: (result: ModuleResult) => Scope,
): HostError | undefined {
  for (const [key, conditions] of [
    ["changed", changedWhen],
    ["failed", failedWhen],
  ] as const) {
    if (conditions.length === 0) continue;
    try {
      result[key] = areConditionsTrue(conditions, getScope(result));
    } catch (error) {
      if (!(error instanceof HostwaveError)) throw error;
      const { code, message } = error;
      Object.assign(result, { failed: true, msg: message, [`${key}_when_result`]: message });
      return { code, message };
    }
  }
  if (failedWhen.length > 0) result.failed_when_result = result.failed;
  return undefined;
}

/** As in Ansible, a false `failed_when` overrides `failed`, even when the retries are exhausted. */
export function hasFailed(result: ModuleResult): boolean {
  return Boolean(result.failed) && result.failed_when_result !== false;
}

/** Returns the outcome for the evaluated `result`. `jobOutcome` is the outcome before the conditions were applied. */
export function toOutcome(result: ModuleResult, jobOutcome: Outcome): Outcome {
  const { started, error } = jobOutcome;
  if (!hasFailed(result)) return { state: result.skipped ? "skipped" : "ok", started, result };
  return {
    state: jobOutcome.state === "timed_out" ? "timed_out" : "failed",
    started,
    result,
    ...(error && { error }),
  };
}

/**
 * Converts a template or argument error to a failed outcome for this host. Any other error is a bug, and is
 * rethrown.
 */
export function buildErrorOutcome(error: unknown, jobOutcome?: Outcome): Outcome {
  if (!(error instanceof HostwaveError)) throw error;
  const { code, message } = error;
  const { failed_when_result: _, ...moduleResult } = jobOutcome?.result ?? {};
  const result = { changed: false, ...moduleResult, failed: true, msg: message };
  return { state: "failed", started: jobOutcome?.started ?? false, result, error: { code, message } };
}
