// Reports the current template and expression to an `EvaluationMonitor`, so that a limit error can name them.
import { type EvaluationMonitor, LimitReached, runOutsideTimeLimit, setTimeLimit } from "./limits.ts";
import { createSubmitMonitor } from "./submit-limits.ts";

let monitor: EvaluationMonitor | undefined;
let [template, expression] = ["", ""];
/** The nesting depth of the templates that are being rendered. */
let depth = 0;
/** The attempt number of the current render call, or 0 if there is none. */
let attempt = 0;

/** Replaces the default monitor, which applies the submit-time limits. */
export function setEvaluationMonitor(newMonitor: EvaluationMonitor): void {
  monitor = newMonitor;
}

/** Calls `render`, and retries it after each `LimitReached` unless the monitor throws. */
export function runMonitored<Result>(render: () => Result): Result {
  // A lazily computed variable may start a nested render call.
  if (attempt > 0) return render();
  monitor ??= createSubmitMonitor();
  try {
    for (attempt = 1; ; attempt++) {
      try {
        return render();
      } catch (error) {
        if (!(error instanceof LimitReached)) throw error;
        setTimeLimit();
        monitor.onInterrupt({ template, expression, limit: error.limit, attempt });
      }
    }
  } finally {
    [attempt, template] = [0, ""];
    setTimeLimit();
    setCurrentExpression("");
    monitor.onEnd?.();
  }
}

/** Starts the time limit for an outermost template. Nested templates share its budget. */
export function runWithTimeLimit<Result>(text: string, render: () => Result): Result {
  if (depth === 0) {
    template = text;
    setTimeLimit(monitor?.onStart(text, attempt));
  }
  depth++;
  try {
    return render();
  } finally {
    depth--;
  }
}

export function getCurrentExpression(): string {
  return expression;
}

export function setCurrentExpression(text: string): void {
  if (text === expression) return;
  expression = text;
  monitor?.onExpression?.(text);
}

/**
 * Runs a blocking call that has its own time limit, such as a child process, outside the template's budget.
 */
export function runBlockingCall<Result>(wait: () => Result): Result {
  monitor?.onWait?.(true);
  try {
    return runOutsideTimeLimit(wait);
  } finally {
    monitor?.onWait?.(false);
  }
}
