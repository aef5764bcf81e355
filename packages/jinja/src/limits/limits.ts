// Interrupts a template on the thread that renders it. With no limit set, which is how a worker renders
// ordinary steps, a check costs one comparison.
import { getHeapStatistics } from "node:v8";
import type { HostError } from "#core/model/outcome";
import { getThreadCpuMillis, runWithCpuBudget } from "#core/time/cpu-budget";

export const TIME_LIMIT_SECONDS = 8;
export const MEMORY_LIMIT_MB = 1024;
const MEMORY_CHECK_MILLIS = 10;
const NO_LIMIT = Number.POSITIVE_INFINITY;

/** This is not an `Error`, and any code other than `runMonitored` that catches it must rethrow it. */
export class LimitReached {
  readonly limit: "time" | "memory";

  constructor(limit: "time" | "memory") {
    this.limit = limit;
  }
}

interface Interruption {
  template: string;
  expression: string;
  limit: LimitReached["limit"];
  /** Starts at 1. */
  attempt: number;
}

/** Sets the time limit of each template, and observes its evaluation. */
export interface EvaluationMonitor {
  /** Returns the template's CPU budget in milliseconds, or undefined for no limit. */
  onStart(template: string, attempt: number): number | undefined;
  /** Throws, or returns to have the template rendered again. */
  onInterrupt(interruption: Interruption): void;
  onEnd?(): void;
  /** Called when the current expression changes. */
  onExpression?(expression: string): void;
  /** Called on entering and on leaving a blocking call that has its own time limit. */
  onWait?(isWaiting: boolean): void;
}

/** The thread's CPU time at which the budget is used up. */
let cpuDeadline = NO_LIMIT;
/**
 * The earliest wall time at which `cpuDeadline` can be reached. Reading the CPU clock is a system call, so it
 * is deferred until then.
 */
let deadline = NO_LIMIT;
let nextMemoryCheck = 0;
let maxHeapBytes: number | undefined;

/** Limits the CPU time of what is rendered from now on. Without `millis` there is no limit, on time or on memory. */
export function setTimeLimit(millis?: number): void {
  [cpuDeadline, deadline] = [NO_LIMIT, NO_LIMIT];
  if (millis === undefined) return;
  setRemainingMillis(millis);
  nextMemoryCheck = performance.now() + MEMORY_CHECK_MILLIS;
  maxHeapBytes = undefined;
}

function setRemainingMillis(millis: number): void {
  cpuDeadline = getThreadCpuMillis() + millis;
  deadline = performance.now() + millis;
}

function getRemainingMillis(): number {
  return cpuDeadline - getThreadCpuMillis();
}

export function runOutsideTimeLimit<Result>(wait: () => Result): Result {
  const remainingMillis = getRemainingMillis();
  try {
    return wait();
  } finally {
    setRemainingMillis(remainingMillis);
  }
}

/**
 * Throws `LimitReached` if a limit is exceeded. `upcomingMillis` estimates uninterruptible work that is about
 * to begin.
 */
export function checkLimits(upcomingMillis = 0): void {
  if (deadline === NO_LIMIT) return;
  const now = performance.now();
  if (now + upcomingMillis > deadline) {
    const remainingMillis = getRemainingMillis();
    if (upcomingMillis >= remainingMillis) throw new LimitReached("time");
    deadline = now + remainingMillis;
  }
  if (now < nextMemoryCheck) return;
  nextMemoryCheck = now + MEMORY_CHECK_MILLIS;
  const { used_heap_size: used, heap_size_limit: size } = getHeapStatistics();
  maxHeapBytes ??= used + Math.min(MEMORY_LIMIT_MB * 2 ** 20, (size - used) / 2);
  if (used > maxHeapBytes) throw new LimitReached("memory");
}

/**
 * Runs `work` that cannot call `checkLimits`. It may be terminated at any point, so it must have no side
 * effects.
 */
export function runInterruptibly<Result>(work: () => Result): Result {
  if (deadline === NO_LIMIT) return work();
  const millis = getRemainingMillis();
  const done = runWithCpuBudget(millis, work);
  if (!done) throw new LimitReached("time");
  setRemainingMillis(millis - done.millis);
  return done.result;
}

/** Why a template was stopped. `because` becomes part of the host's error message. */
export interface StopReason {
  code: "template_timeout" | "template_memory";
  because: string;
}

export function createStopReason(limit: LimitReached["limit"], seconds = TIME_LIMIT_SECONDS): StopReason {
  return limit === "time"
    ? { code: "template_timeout", because: `it took more than ${seconds} s of CPU time` }
    : { code: "template_memory", because: `it needed more than ${MEMORY_LIMIT_MB} MB` };
}

/**
 * Returns the reason for a template that exceeded the reduced budget that it gets after being stopped on
 * another host.
 */
export function toRepeatedReason({ code, because }: StopReason): StopReason {
  return { code, because: `${because} on another host, and was slow here too` };
}

export function createStopError(expression: string, { code, because }: StopReason): HostError {
  const what = expression ? `the expression "${expression}"` : "this step";
  return { code, message: `evaluating ${what} was stopped, because ${because}` };
}
