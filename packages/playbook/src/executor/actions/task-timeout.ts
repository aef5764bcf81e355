// The `timeout` keyword for a task that waits on the worker, where no job's time limit applies.

import { renderTimeLimit } from "../../evaluation/keywords.ts";
import type { TimeoutState } from "../state/play-state.ts";
import type { CallProgress, TaskCall } from "./task-call.ts";

interface BoundedDelay {
  timeout?: TimeoutState;
  afterSeconds?: number;
  /** Seconds that the job after the delay may take. */
  timeLimit?: number;
}

/** Shortens `delaySeconds` to what the task's `timeout` has left, and returns the state for `current.call`. */
export function applyTaskTimeout(
  { host, position, current, scope }: TaskCall,
  delaySeconds: number | undefined,
  hasJobStarted = false,
): BoundedDelay {
  const previous = current.call?.timeout;
  const period = previous?.period ?? renderTimeLimit("timeout", position.keywords.timeout, scope);
  if (!period) return { afterSeconds: delaySeconds };
  const delay = delaySeconds ?? 0;
  const initialDelay = previous?.initialDelay ?? delay;
  const deadline = previous && (previous.deadline ?? host.now + (period - initialDelay) * 1000);
  const remaining = deadline === undefined ? period : Math.max(0, (deadline - host.now) / 1000);
  const hasStarted = hasJobStarted || previous?.hasStarted === true;
  return {
    timeout: { period, initialDelay, deadline, isExpired: delay >= remaining, hasStarted },
    afterSeconds: Math.min(delay, remaining),
    timeLimit: Math.ceil(remaining - delay),
  };
}

/** Returns the end of an attempt whose `timeout` has expired, or undefined for any other. */
export function getTimeoutResult({ current }: TaskCall): CallProgress | undefined {
  if (!current.call?.timeout?.isExpired) return undefined;
  const { period, hasStarted } = current.call.timeout;
  const message = `The task did not finish within its timeout of ${period} s.`;
  const result = { changed: false, failed: true, msg: message, timedout: { period } };
  const error = { code: "timed_out", message };
  return { kind: "done", outcome: { state: "timed_out", started: hasStarted, result, error } };
}
