// A template can loop indefinitely or exhaust memory, so plays are evaluated in threads that can be terminated.
// All runs share one thread. A call that stalls it keeps that thread, and the other calls restart on a new one.
// The stalling run then gets dedicated threads, so that it cannot delay other runs again.

import type { HostError } from "#core/model/outcome";
import {
  createStopError,
  createStopReason,
  type StopReason,
  TIME_LIMIT_SECONDS,
  toRepeatedReason,
} from "#jinja/limits/limits";
import { createProgram } from "#playbook/create-program";
import type { Program, Transition } from "#playbook/plan/program";
import { SlowTemplates } from "./slow-templates.ts";
import { type EvaluatedRun, type EvaluationCall, EvaluationThread } from "./thread.ts";

/** The time limit for a template that was stopped on another host of the run, and cannot be paused on this one. */
const REPEAT_LIMIT_SECONDS = 2;
const TICK_MILLIS = 100;
/** The maximum time counted for one tick, since a late tick may mean that the whole process was suspended. */
const MAX_TICK_MILLIS = 500;
const SHARED_STALL_MILLIS = 1000;
const DEDICATED_STALL_MILLIS = 200;
const SHARED_IDLE_MILLIS = 300_000;
const DEDICATED_IDLE_MILLIS = 30_000;
const CANCEL_CHECK_TICKS = 10;
/** A run that has this many stalled calls waits for one of them to end. */
const MAX_STALLED_PER_RUN = 4;
const SHARED_QUEUE = "";
const CANCELLED_ERROR = { code: "cancelled", message: "it was cancelled while its step was being evaluated" };

/** A thread, and the calls that wait for one. There is one shared queue, and one for each run that has stalled. */
interface EvaluationQueue {
  thread?: EvaluationThread;
  waitingCalls: EvaluationCall[];
  slowTemplates: SlowTemplates;
  /** The run's hosts that were cancelled after their calls were made. */
  cancelledHosts: Set<number>;
}

export class Evaluator {
  readonly #queues = new Map<string, EvaluationQueue>();
  /** Threads that now run only one stalled call. */
  readonly #stalledThreads = new Map<EvaluationThread, EvaluationCall>();
  #timer: NodeJS.Timeout | undefined;
  #lastCallId = 0;
  #tickCount = 0;
  #tickedAt = 0;
  readonly #signal: AbortSignal;

  /** When `signal` aborts, the threads are terminated and all pending calls are rejected. */
  constructor(signal: AbortSignal) {
    this.#signal = signal;
    signal.addEventListener("abort", () => this.#close(signal.reason));
  }

  /** Returns the run's program, whose `advance` executes in an evaluation thread. */
  async wrapProgram(run: EvaluatedRun): Promise<Program> {
    this.#signal.throwIfAborted();
    // Start the thread first, so that both threads load their modules in parallel.
    this.#getQueue(SHARED_QUEUE).thread ??= this.#startThread();
    const program = await createProgram(run.plan, run.reader);
    return {
      getCurrentJob: (progress) => program.getCurrentJob(progress),
      advance: (progress, jobResult, onSlow) =>
        new Promise((resolve, reject) => {
          this.#signal.throwIfAborted();
          this.#dispatch({ id: 0, run, progress, jobResult, pauseCount: 0, onSlow, resolve, reject });
        }),
    };
  }

  #close(reason: unknown): void {
    for (const thread of this.#listThreads())
      for (const call of this.#terminateThread(thread)) call.reject(reason);
    for (const { waitingCalls } of this.#queues.values())
      for (const call of waitingCalls) call.reject(reason);
    this.#queues.clear();
    clearInterval(this.#timer);
  }

  #listThreads(): EvaluationThread[] {
    return [
      ...this.#stalledThreads.keys(),
      ...[...this.#queues.values()].flatMap(({ thread }) => thread ?? []),
    ];
  }

  #getQueue(name: string): EvaluationQueue {
    return this.#queues.getOrInsertComputed(name, () => ({
      waitingCalls: [],
      slowTemplates: new SlowTemplates(),
      cancelledHosts: new Set(),
    }));
  }

  #dispatch(call: EvaluationCall): void {
    const { run } = call.run.reader;
    if (this.#wasCancelled(call)) {
      const cancelled = { ...call, progress: { ...call.progress, cancelled: true } };
      // Evaluating the job's result could run the same templates that are stalled, so fail the step instead.
      if (call.jobResult) this.#failCall(cancelled, CANCELLED_ERROR);
      else this.#dispatch(cancelled);
      return;
    }
    // Failing a step is cheap, so it uses the shared queue instead of waiting behind the run's next stalled call.
    const name = this.#queues.has(run) && !call.progress.evaluationError ? run : SHARED_QUEUE;
    const evaluationQueue = this.#getQueue(name);
    if (!evaluationQueue.thread && this.#listStalledThreads(name).length >= MAX_STALLED_PER_RUN) {
      evaluationQueue.waitingCalls.push(call);
      call.onSlow?.();
      return;
    }
    this.#lastCallId = (this.#lastCallId % 2 ** 30) + 1;
    evaluationQueue.thread ??= this.#startThread();
    evaluationQueue.slowTemplates.startCall(evaluationQueue.thread, { ...call, id: this.#lastCallId });
  }

  #listStalledThreads(run: string): EvaluationThread[] {
    return [...this.#stalledThreads].flatMap(([thread, call]) => (call.run.reader.run === run ? thread : []));
  }

  #updateSuspectedTemplates(run: string): void {
    const computing = this.#listStalledThreads(run).filter(
      (thread) => thread.computingMillis >= DEDICATED_STALL_MILLIS,
    );
    this.#getQueue(run).slowTemplates.setSuspected(computing.map(({ activity }) => activity.template));
  }

  #startThread(): EvaluationThread {
    this.#timer ??= setInterval(() => this.#tick(), TICK_MILLIS);
    return new EvaluationThread({
      onResult: (thread) => this.#stalledThreads.has(thread) && this.#terminateThread(thread),
      onPause: (thread, call) => {
        if (call.pauseCount === 0) call.onSlow?.();
        if (this.#stalledThreads.has(thread)) thread.resume(call);
        else this.#getQueue(call.run.reader.run).slowTemplates.onPause(thread, call);
      },
      onCrash: (thread, error) => {
        if (error.code === "ERR_WORKER_OUT_OF_MEMORY")
          this.#stopStalledCall(thread, createStopReason("memory"));
        else for (const call of this.#terminateThread(thread)) call.reject(error);
      },
    });
  }

  #tick(): void {
    const millis = Math.min(performance.now() - this.#tickedAt, MAX_TICK_MILLIS);
    this.#tickedAt = performance.now();
    for (const thread of this.#listThreads()) thread.updateTimes(millis);
    for (const [thread, call] of this.#stalledThreads)
      this.#enforceTimeLimit(thread, this.#getQueue(call.run.reader.run));
    for (const [name, evaluationQueue] of this.#queues) this.#checkQueue(name, evaluationQueue);
    if (++this.#tickCount % CANCEL_CHECK_TICKS === 0) this.#checkCancels();
    if (this.#queues.size > 0 || this.#stalledThreads.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #checkQueue(name: string, evaluationQueue: EvaluationQueue): void {
    const { thread, slowTemplates } = evaluationQueue;
    this.#updateSuspectedTemplates(name);
    if (!thread) {
      if (this.#listStalledThreads(name).length >= MAX_STALLED_PER_RUN) return;
      for (const call of evaluationQueue.waitingCalls.splice(0)) this.#dispatch(call);
      if (!evaluationQueue.thread && this.#listStalledThreads(name).length === 0) this.#queues.delete(name);
      return;
    }
    for (const [call, evaluationError] of slowTemplates.checkPausedCalls(thread))
      this.#failCall(call, evaluationError);
    const [idleMillis, stallMillis] =
      name === SHARED_QUEUE
        ? [SHARED_IDLE_MILLIS, SHARED_STALL_MILLIS]
        : [DEDICATED_IDLE_MILLIS, DEDICATED_STALL_MILLIS + 2 * slowTemplates.maxBudgetMillis];
    if (thread.idleMillis >= idleMillis) this.#terminateThread(thread);
    else if (thread.stalledMillis >= stallMillis) this.#isolateStalledCall(evaluationQueue, thread);
  }

  #enforceTimeLimit(thread: EvaluationThread, { slowTemplates }: EvaluationQueue): void {
    const earlierReason = slowTemplates.getStopReason(thread.activity.template);
    if (thread.computingMillis < (earlierReason ? REPEAT_LIMIT_SECONDS : TIME_LIMIT_SECONDS) * 1000) return;
    this.#stopStalledCall(thread, earlierReason ? toRepeatedReason(earlierReason) : createStopReason("time"));
  }

  #isolateStalledCall(evaluationQueue: EvaluationQueue, thread: EvaluationThread): void {
    // Without a current call, the thread is loading modules or a plan, which a new thread would have to repeat.
    const isOverdue = thread.stalledMillis >= TIME_LIMIT_SECONDS * 1000;
    const current = thread.currentCall ?? (isOverdue ? thread.calls.values().next().value : undefined);
    if (!current) return;
    thread.activity.set("retired", 1);
    evaluationQueue.thread = undefined;
    this.#stalledThreads.set(thread, current);
    current.onSlow?.();
    this.#updateSuspectedTemplates(current.run.reader.run);
    for (const call of thread.takeCalls(current)) this.#dispatch(call);
  }

  /** Terminates `thread`, and returns its pending calls. */
  #terminateThread(thread: EvaluationThread): EvaluationCall[] {
    thread.terminate();
    this.#stalledThreads.delete(thread);
    for (const evaluationQueue of this.#queues.values())
      if (evaluationQueue.thread === thread) evaluationQueue.thread = undefined;
    return thread.takeCalls();
  }

  /** Fails the step in which `thread` is stalled, and restarts its other calls. */
  #stopStalledCall(thread: EvaluationThread, reason: StopReason): void {
    const { template, expression } = thread.activity;
    // If `thread.currentCall` is undefined, fail the first pending call. Otherwise the retried calls would crash
    // each replacement thread.
    const stalledCall =
      thread.currentCall ??
      (this.#stalledThreads.has(thread) ? undefined : thread.calls.values().next().value);
    if (stalledCall) this.#getQueue(stalledCall.run.reader.run).slowTemplates.recordStop(template, reason);
    for (const call of this.#terminateThread(thread)) {
      if (call === stalledCall) this.#failCall(call, createStopError(expression, reason));
      else this.#dispatch(call);
    }
  }

  #failCall(call: EvaluationCall, evaluationError: HostError): void {
    const { progress } = call;
    if (progress.evaluationError) call.resolve(buildFailedTransition(call, progress.evaluationError));
    else this.#dispatch({ ...call, progress: { ...progress, evaluationError } });
  }

  /** Stops the calls of cancelled hosts, without waiting for their time limits or those of earlier calls. */
  #checkCancels(): void {
    for (const run of new Set([...this.#stalledThreads.values()].map((call) => call.run))) {
      const evaluationQueue = this.#getQueue(run.reader.run);
      const calls = [
        ...this.#stalledThreads.values(),
        ...evaluationQueue.waitingCalls,
        ...(evaluationQueue.thread?.calls.values() ?? []),
      ];
      const indexes = calls.filter((call) => call.run === run).map(({ progress }) => progress.index);
      run.filterCancelledHosts(indexes).then(
        (cancelled) => this.#cancelHosts(evaluationQueue, cancelled),
        // Redis is unavailable. The next check retries.
        () => {},
      );
    }
  }

  #wasCancelled({ run, progress }: EvaluationCall): boolean {
    return (
      !progress.cancelled && this.#queues.get(run.reader.run)?.cancelledHosts.has(progress.index) === true
    );
  }

  #cancelHosts(evaluationQueue: EvaluationQueue, indexes: number[]): void {
    if (indexes.length === 0 || this.#signal.aborted) return;
    for (const index of indexes) evaluationQueue.cancelledHosts.add(index);
    const stopped = [...this.#stalledThreads].flatMap(([thread, call]) =>
      this.#wasCancelled(call) ? this.#terminateThread(thread) : [],
    );
    const paused = [...(evaluationQueue.thread?.paused.keys() ?? [])].filter((call) =>
      this.#wasCancelled(call),
    );
    for (const call of paused) evaluationQueue.thread?.removeCall(call);
    for (const call of [...stopped, ...paused, ...evaluationQueue.waitingCalls.splice(0)])
      this.#dispatch(call);
  }
}

/** Ends a host without calling its program. A job that may still be running keeps its outcome. */
function buildFailedTransition({ jobResult }: EvaluationCall, error: HostError): Transition {
  const lastOutcome = jobResult?.outcome;
  if (lastOutcome?.state === "lost" || lastOutcome?.state === "unknown")
    return { next: { kind: "end", outcome: lastOutcome } };
  return {
    next: {
      kind: "end",
      outcome: { state: "failed", started: lastOutcome ? lastOutcome.started : false, error },
    },
  };
}
