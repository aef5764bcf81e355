import { Worker } from "node:worker_threads";
import { getDistPath } from "#core/dist";
import { getErrorMessage, HostwaveError } from "#core/errors";
import { convertToMillis } from "#core/time/cpu-budget";
import { MEMORY_LIMIT_MB } from "#jinja/limits/limits";
import type { HostProgress, JobResult, RunReader, Transition } from "#playbook/plan/program";
import type { Plan } from "#playbook/plan/run-plan";
import { StoreError } from "#store/redis/errors";
import type {
  MessageFromThread,
  MessageToThread,
  Pause,
  RunDescription,
  SerializedError,
  TimeBudget,
} from "./protocol.ts";
import { ThreadActivity } from "./thread-activity.ts";

/** A thread that has not reported its CPU time after this long counts as blocked in native code. */
const MAX_SAMPLING_MILLIS = 15_000;

export interface EvaluatedRun {
  plan: Plan;
  reader: RunReader;
  /** Returns those of `indexes` whose hosts have been cancelled. */
  filterCancelledHosts(indexes: number[]): Promise<number[]>;
}

/** One pending call of `Program.advance`. */
export interface EvaluationCall {
  id: number;
  run: EvaluatedRun;
  progress: HostProgress<unknown>;
  jobResult: JobResult | undefined;
  /** How often it was paused in a slow template. `pausedAt` is the `SlowTemplates` CPU time of the first pause. */
  pauseCount: number;
  pausedAt?: number;
  onSlow?(): void;
  resolve(transition: Transition): void;
  reject(error: unknown): void;
}

export interface ThreadListener {
  /** Called after a call has been resolved or rejected. */
  onResult(thread: EvaluationThread): void;
  onPause(thread: EvaluationThread, call: EvaluationCall): void;
  onCrash(thread: EvaluationThread, error: NodeJS.ErrnoException): void;
}

/** A worker thread and its pending calls. */
export class EvaluationThread {
  readonly calls = new Map<number, EvaluationCall>();
  readonly paused = new Map<EvaluationCall, Pause>();
  readonly activity = new ThreadActivity();
  /**
   * The CPU time used in one call since the last heartbeat. It is not wall time, so CPU throttling does not
   * inflate it.
   */
  computingMillis = 0;
  /** `computingMillis`, plus the wall time for which the call has been blocked, such as on a child process. */
  stalledMillis = 0;
  /** The CPU time used between the last two calls of `updateTimes`. */
  cpuDeltaMillis = 0;
  /** The wall time since it last had a call. */
  idleMillis = 0;
  readonly #worker: Worker;
  /** The latest `RunReader` error. It is retained because callers detect a Redis outage by the error's class. */
  #readError: unknown;
  #lastHeartbeat = 0;
  #blockedMillis = 0;
  #cpuMillis = 0;
  #observedCpuMillis = 0;
  #isSampling = false;
  #samplingMillis = 0;

  constructor(listener: ThreadListener) {
    this.#worker = new Worker(getDistPath("evaluation.thread.js"), {
      workerData: this.activity.sharedBuffer,
      resourceLimits: { maxOldGenerationSizeMb: MEMORY_LIMIT_MB },
    });
    this.#worker.on("error", (error: Error) => listener.onCrash(this, error));
    this.#worker.on("message", (message: MessageFromThread) => {
      if (message.kind === "request") return void this.#handleRequest(message);
      const call = this.calls.get(message.call);
      if (!call) return;
      if (message.kind === "pause") {
        this.paused.set(call, message.pause);
        return listener.onPause(this, call);
      }
      this.calls.delete(call.id);
      if (message.failure) call.reject(this.#deserializeError(message.failure));
      else call.resolve(JSON.parse(message.transition as string));
      listener.onResult(this);
    });
  }

  /** The call that evaluated last, unless it has ended or is paused. */
  get currentCall(): EvaluationCall | undefined {
    const call = this.calls.get(this.activity.get("call"));
    return call && this.paused.has(call) ? undefined : call;
  }

  start(call: EvaluationCall, budget?: TimeBudget): void {
    this.calls.set(call.id, call);
    this.idleMillis = 0;
    const input = JSON.stringify([call.progress, call.jobResult]);
    this.#send({ kind: "advance", call: call.id, run: call.run.reader.run, input, budget });
  }

  resume(call: EvaluationCall, budget?: TimeBudget): void {
    const { request } = this.paused.get(call) as Pause;
    this.paused.delete(call);
    this.#send({ kind: "response", request, value: budget });
  }

  /** Stops tracking `call`, so that its result is ignored. */
  removeCall(call: EvaluationCall): void {
    this.calls.delete(call.id);
    this.paused.delete(call);
  }

  /** Updates the thread's times, after `wallMillis` have passed. */
  updateTimes(wallMillis: number): void {
    this.cpuDeltaMillis = this.#cpuMillis - this.#observedCpuMillis;
    this.#observedCpuMillis = this.#cpuMillis;
    const heartbeat = this.activity.get("heartbeat");
    if (heartbeat !== this.#lastHeartbeat) [this.#lastHeartbeat, this.#blockedMillis] = [heartbeat, 0];
    else if (this.activity.get("waiting") || this.#samplingMillis >= MAX_SAMPLING_MILLIS)
      this.#blockedMillis += wallMillis;
    // The thread is still starting until its first heartbeat. A sample older than the latest heartbeat gives a
    // negative time.
    const cpuSinceHeartbeat = (this.#cpuMillis - this.activity.get("heartbeatCpuMillis")) | 0;
    this.computingMillis = heartbeat === 0 ? 0 : Math.max(0, cpuSinceHeartbeat);
    this.stalledMillis = this.computingMillis + this.#blockedMillis;
    if (this.calls.size === 0) this.idleMillis += wallMillis;

    if (this.#isSampling) this.#samplingMillis += wallMillis;
    else if (this.calls.size > 0 && heartbeat !== 0) void this.#sampleCpuTime();
  }

  /** `cpuUsage` interrupts the thread, so it resolves during a JavaScript loop, but not during a system call. */
  async #sampleCpuTime(): Promise<void> {
    this.#isSampling = true;
    // It fails only for a thread that has exited, which `onCrash` reports.
    const usage = await this.#worker.cpuUsage().catch(() => undefined);
    if (usage) this.#cpuMillis = convertToMillis(usage);
    [this.#isSampling, this.#samplingMillis] = [false, 0];
  }

  /** Removes and returns all calls except `retainedCall`. */
  takeCalls(retainedCall?: EvaluationCall): EvaluationCall[] {
    const removedCalls = [...this.calls.values()].filter((call) => call !== retainedCall);
    for (const call of removedCalls) this.removeCall(call);
    return removedCalls;
  }

  terminate(): void {
    void this.#worker.terminate();
    // The thread may remain blocked on a child process, which must not keep the worker process from exiting.
    this.#worker.unref();
  }

  #send(message: MessageToThread): void {
    this.#worker.postMessage(message);
  }

  async #handleRequest({
    request,
    run: id,
    method,
    args,
  }: MessageFromThread & { kind: "request" }): Promise<void> {
    try {
      const run = this.#getRun(id);
      const value = method
        ? await Reflect.apply(Reflect.get(run.reader, method), run.reader, args)
        : describeRun(run);
      this.#send({ kind: "response", request, value });
    } catch (error) {
      const code = error instanceof HostwaveError && !(error instanceof StoreError) ? error.code : undefined;
      if (!code) this.#readError = error;
      this.#send({ kind: "response", request, failure: { code, message: getErrorMessage(error) } });
    }
  }

  #getRun(id: string): EvaluatedRun {
    for (const { run } of this.calls.values()) if (run.reader.run === id) return run;
    throw new Error(`this thread has no pending call for run ${id}`);
  }

  #deserializeError({ code, message, stack, isReadError }: SerializedError): unknown {
    if (isReadError) return this.#readError;
    return code ? new HostwaveError(code, message) : Object.assign(new Error(message), { stack });
  }
}

function describeRun({ plan, reader }: EvaluatedRun): RunDescription {
  const entries = Object.entries(reader);
  return {
    plan,
    fields: Object.fromEntries(entries.filter(([, value]) => typeof value !== "function")),
    methods: entries.filter(([, value]) => typeof value === "function").map(([name]) => name),
  };
}
