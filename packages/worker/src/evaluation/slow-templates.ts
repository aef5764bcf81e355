// Thousands of hosts can reach the same non-terminating template, and there are too few threads to give each the
// full time limit. While one host evaluates it on a dedicated thread, the others attempt it with a budget of a few
// milliseconds, which suffices for nearly all hosts on which it terminates. They then get increasing budgets, one
// host at a time. If the first host's evaluation is stopped, those that still have not finished fail too.

import type { HostError } from "#core/model/outcome";
import { createStopError, type StopReason, toRepeatedReason } from "#jinja/limits/limits";
import type { TimeBudget } from "./protocol.ts";
import type { EvaluationCall, EvaluationThread } from "./thread.ts";

const ATTEMPT_BUDGET_MILLIS = [2, 4, 16, 64, 256, 1024];
/** A pause of the whole process can consume one short budget, but is unlikely to consume two. */
const MIN_ATTEMPTS = 2;
/** The CPU time for which a host waits for further attempts at a template that was stopped on another host. */
const MAX_WAIT_MILLIS = 1500;

/** Tracks one run's slow templates, and assigns time budgets to the calls that reach them. */
export class SlowTemplates {
  /** The largest budget granted so far. A call that runs for this long has not stalled. */
  maxBudgetMillis = 0;
  /** The CPU time that the run's threads have spent on attempts. */
  #cpuMillis = 0;
  /** Templates in which a host is currently stalled. */
  #suspected = new Set<string>();
  /** Templates that stalled a host and then terminated. */
  readonly #terminating = new Set<string>();
  readonly #stopped = new Map<string, StopReason>();

  /** `templates` lists every template in which a host of the run is currently stalled. */
  setSuspected(templates: string[]): void {
    for (const template of this.#suspected)
      if (!templates.includes(template)) this.#terminating.add(template);
    this.#suspected = new Set(templates.filter((template) => template && !this.#terminating.has(template)));
  }

  recordStop(template: string, reason: StopReason): void {
    if (template && !this.#stopped.has(template)) this.#stopped.set(template, reason);
  }

  getStopReason(template: string): StopReason | undefined {
    return this.#stopped.get(template);
  }

  /**
   * A restarted call gets a short budget again. Otherwise many such calls could occupy the new thread for a long
   * time.
   */
  startCall(thread: EvaluationThread, call: EvaluationCall): void {
    call.pauseCount = Math.min(call.pauseCount, MIN_ATTEMPTS - 1);
    thread.start(call, this.#getBudget(call));
  }

  onPause(thread: EvaluationThread, call: EvaluationCall): void {
    call.pausedAt ??= this.#cpuMillis;
    if (++call.pauseCount < MIN_ATTEMPTS) this.#resume(thread, call);
    else this.#startLongerAttempt(thread);
  }

  /** Resumes the paused calls of `thread` that may continue, and returns those that must fail. */
  checkPausedCalls(thread: EvaluationThread): [EvaluationCall, HostError][] {
    this.#cpuMillis += thread.cpuDeltaMillis;
    const failed: [EvaluationCall, HostError][] = [];
    for (const [call, { template, expression }] of thread.paused) {
      const reason = this.#stopped.get(template);
      if (!reason && !this.#suspected.has(template)) this.#resume(thread, call);
      else if (reason && hasExhaustedAttempts(call, this.#cpuMillis)) {
        thread.removeCall(call);
        failed.push([call, createStopError(expression, toRepeatedReason(reason))]);
      }
    }
    this.#startLongerAttempt(thread);
    return failed;
  }

  /** Starts one longer attempt, and only on an idle thread, to limit the delay to other hosts' first attempts. */
  #startLongerAttempt(thread: EvaluationThread): void {
    if (thread.paused.size < thread.calls.size) return;
    let next: EvaluationCall | undefined;
    for (const [call, { template }] of thread.paused) {
      const mustFail = this.#stopped.has(template) && hasExhaustedAttempts(call, this.#cpuMillis);
      if (!mustFail && call.pauseCount < (next?.pauseCount ?? ATTEMPT_BUDGET_MILLIS.length)) next = call;
    }
    if (next) this.#resume(thread, next);
  }

  #getBudget({ pauseCount }: EvaluationCall): TimeBudget | undefined {
    const templates = [...this.#suspected, ...this.#stopped.keys()];
    const millis = ATTEMPT_BUDGET_MILLIS[Math.min(pauseCount, ATTEMPT_BUDGET_MILLIS.length - 1)] as number;
    return templates.length > 0 ? { templates, millis } : undefined;
  }

  #resume(thread: EvaluationThread, call: EvaluationCall): void {
    const budget = this.#getBudget(call);
    this.maxBudgetMillis = Math.max(this.maxBudgetMillis, budget?.millis ?? 0);
    thread.resume(call, budget);
  }
}

function hasExhaustedAttempts({ pauseCount, pausedAt = 0 }: EvaluationCall, cpuMillis: number): boolean {
  return pauseCount >= ATTEMPT_BUDGET_MILLIS.length || cpuMillis - pausedAt >= MAX_WAIT_MILLIS;
}
