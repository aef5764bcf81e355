import type { Action } from "#ansible/modules/model/action";
import { HostwaveError } from "#core/errors";
import type { Target } from "#core/model/plan";
import type { Destination } from "#core/model/target";
import { type HostProgress, hasLogs, type JobResult, type Transition } from "#playbook/plan/program";
import type { WaitListener } from "#ssh/pool/pool";
import type { PollJob } from "#store/queue/poll-job";
import type { QueueJob } from "#store/queue/queue-job";
import { StoreError } from "#store/redis/errors";
import { type AcquiredHost, HostLease, LeaseLostError, type NextQueueJob } from "#store/runs/lease";
import { HostJob } from "../jobs/host-job.ts";
import {
  type EndDecision,
  handleUnqueryableHost,
  toHostError,
  type WaitDecision,
} from "../jobs/job-decision.ts";
import { maskOutput } from "../jobs/masked-output.ts";
import { probeHost } from "../jobs/offline-probe.ts";
import { removeOutputs } from "../jobs/output-removal.ts";
import type { LoadedRun } from "../jobs/run-cache.ts";
import { WakeSignal } from "../jobs/wake-signal.ts";
import type { WorkerContext } from "../jobs/worker-context.ts";
import { evaluateWithCrashGuard } from "./crash-guard.ts";

/** A host that this worker has leased, from its first queue job until it ends or the lease is released. */
export class ActiveHost {
  /** The queue job that it expects next. */
  queueJob: QueueJob;
  /** The poll job of its current jid, while that is running. */
  pollJob: PollJob | undefined;
  /** When it is next due to be processed, in `performance.now()` time. */
  dueAt = Number.POSITIVE_INFINITY;
  readonly #context: WorkerContext;
  readonly #acquiredHost: AcquiredHost;
  readonly #wakeSignal = new WakeSignal();
  #loaded: { run: LoadedRun; progress: HostProgress<unknown> } | undefined;
  #job: HostJob | undefined;
  #hasWaitedForLaunch = false;

  private constructor(context: WorkerContext, queueJob: QueueJob, acquiredHost: AcquiredHost) {
    this.#context = context;
    this.queueJob = queueJob;
    this.#acquiredHost = acquiredHost;
  }

  static async acquire(context: WorkerContext, queueJob: QueueJob): Promise<ActiveHost | undefined> {
    if (await context.secretCheck.tryDecline(queueJob)) return undefined;
    const acquiredHost = await HostLease.acquire(context.store.backend, queueJob, context.worker);
    return acquiredHost && new ActiveHost(context, queueJob, acquiredHost);
  }

  /** Launches, polls and advances the host until it must wait. Returns undefined if the lease has ended. */
  async processHost(waitListener: WaitListener): Promise<WaitDecision | undefined> {
    const { lease } = this.#acquiredHost;
    this.dueAt = Number.POSITIVE_INFINITY;
    this.#wakeSignal.setListener(undefined);
    try {
      return await this.#advance(waitListener);
    } catch (error) {
      if (error instanceof LeaseLostError || error instanceof StoreError || this.#context.signal.aborted)
        throw error;
      // The run cannot be loaded, or its program threw. The error becomes this host's result.
      const { run, host } = this.queueJob;
      const detail = error instanceof HostwaveError ? { code: error.code } : { err: error };
      this.#context.log.error({ run, host, jid: this.#job?.jid, ...detail }, toHostError(error).message);
      await lease.advance({ next: handleUnqueryableHost(lease.hostStatus, toHostError(error)) });
      return undefined;
    }
  }

  /** Stores why the host must wait, and the `sequence` of the queue job that will resume it. */
  async recordWait(wait: WaitDecision, sequence: number): Promise<void> {
    const { lease } = this.#acquiredHost;
    const nextQueueJob: NextQueueJob = { sequence, delay: wait.delay };
    const timeLimit = this.#job?.spec.timeLimit;
    const dueAt = performance.now() + wait.delay;
    if (wait.kind === "unresponsive")
      await lease.markUnresponsive(nextQueueJob, wait.unresponsiveMillis, wait.error);
    else if (wait.kind !== "running") await lease.defer(nextQueueJob, wait.connectFailures, wait.error);
    else if (sequence !== this.queueJob.sequence || lease.hostStatus.state !== "running")
      await lease.markRunning(nextQueueJob, timeLimit);
    else {
      const recording = lease.recordPoll(nextQueueJob, timeLimit);
      // If the job exits meanwhile, send the batched poll records at once so that its result is not delayed.
      this.#wakeSignal.setListener(() => this.#context.store.backend.flush());
      await recording;
    }
    this.queueJob = { ...this.queueJob, sequence };
    this.dueAt = dueAt;
  }

  /** The jid of its current job. */
  get jid(): string | undefined {
    return this.#job?.jid;
  }

  /** Calls `listener` when the current job exits or its connection is lost. */
  onWakeSignal(listener: () => void): void {
    this.#wakeSignal.setListener(listener);
  }

  removePollJob(): void {
    this.pollJob?.remove();
    this.pollJob = undefined;
  }

  dispose(): void {
    this.#wakeSignal.setListener(undefined);
    this.#job?.dispose();
    this.#job = undefined;
  }

  async #advance(waitListener: WaitListener): Promise<WaitDecision | undefined> {
    const { lease } = this.#acquiredHost;
    this.#loaded ??= await this.#loadRun();
    const { run, progress } = this.#loaded;
    if (this.#acquiredHost.probe) {
      const destination = this.#context.store.backend.codec.probe.decrypt<Destination>(
        this.#acquiredHost.probe,
        run.id,
        progress.index,
      );
      await probeHost(this.#context, { run, lease, destination, waitListener });
      return undefined;
    }
    for (;;) {
      const { launchDelay, connectFailures, stage, round, first, batch, batchSize, cancel, recheck } =
        lease.hostStatus;
      if (launchDelay > 0 && !this.#hasWaitedForLaunch) {
        this.#hasWaitedForLaunch = true;
        return { kind: "defer", delay: launchDelay, connectFailures };
      }
      // An `unknown` host that is rechecked has missed the later steps, so the program treats it as cancelled.
      Object.assign(progress, {
        stage,
        round,
        first,
        batch,
        batchSize,
        cancelled: Boolean(cancel || recheck),
      });
      this.#job ??= this.#createNextJob(run, progress);
      const decision = await this.#job?.processJob(waitListener);
      if (decision?.kind === "offline") {
        await lease.markOffline(decision.error, this.#job?.spec.destination);
        return undefined;
      }
      if (decision && decision.kind !== "end") return decision;
      const jobResult = decision && this.#buildJobResult(decision);
      // Slow template evaluation releases the concurrency slot, as an unresponsive host does.
      const isLeaseHeld = await evaluateWithCrashGuard(lease, async (evaluationError) => {
        const transition = await run.program.advance({ ...progress, evaluationError }, jobResult, () =>
          waitListener.onWaiting(),
        );
        const outputs = transition.outputsToRemove;
        if (outputs) await removeOutputs(this.#context, { run, outputs, waitListener });
        return this.#storeTransition(run, progress, decision, transition);
      });
      if (!isLeaseHeld) return undefined;
    }
  }

  /** Omits the raw output of `EndDecision`, since the result is copied to the evaluation thread as JSON. */
  #buildJobResult({ outcome, backgroundHandle, reportedOutput }: EndDecision): JobResult {
    const jobDirectory =
      outcome.state === "unknown" ? undefined : this.#acquiredHost.lease.hostStatus.launchIdentity?.dir;
    return { outcome, backgroundHandle, reportedOutput, jobDirectory };
  }

  async #loadRun(): Promise<{ run: LoadedRun; progress: HostProgress<unknown> }> {
    const { index } = this.queueJob;
    const run = await this.#context.runs.get(this.queueJob.run);
    if (run.settings.approvalRequestedBy !== undefined) await run.stored.checkApproved();
    const { codec } = this.#context.store.backend;
    const target = codec.target.decrypt<Target<Action>>(this.#acquiredHost.target, run.id, index);
    const playState =
      this.#acquiredHost.playState && codec.playState.decrypt(this.#acquiredHost.playState, run.id, index);
    return {
      run,
      progress: {
        index,
        name: target.name,
        target,
        playState,
        stage: 0,
        round: 0,
        first: false,
        cancelled: false,
      },
    };
  }

  #createNextJob(run: LoadedRun, progress: HostProgress<unknown>): HostJob | undefined {
    const spec = run.program.getCurrentJob({ ...progress });
    const { index, name: host } = progress;
    return (
      spec &&
      new HostJob(
        this.#context,
        { run, index, host, lease: this.#acquiredHost.lease, wakeSignal: this.#wakeSignal },
        spec,
      )
    );
  }

  async #storeTransition(
    run: LoadedRun,
    progress: HostProgress<unknown>,
    endDecision: EndDecision | undefined,
    transition: Transition,
  ): Promise<boolean> {
    const spec = this.#job?.spec;
    const job = spec &&
      endDecision && {
        number: spec.number,
        started: endDecision.outcome.started === true && spec.action.module !== "async_status",
        seconds: endDecision.seconds,
        untracked: endDecision.untracked,
        output:
          hasLogs(spec) && endDecision.output
            ? maskOutput(endDecision.output, spec.action.secrets)
            : undefined,
        destination: spec.destination === progress.target.destination ? undefined : spec.destination,
      };
    const isLeaseHeld = await this.#acquiredHost.lease.advance({ ...transition, job });
    if (this.#job && endDecision?.untracked) {
      const { jid, spec } = this.#job;
      this.#context.onUntracked({ run, index: progress.index, jid, destination: spec.destination });
    }
    if (endDecision) {
      const { state, error } = endDecision.outcome;
      this.#context.log.debug(
        { run: run.id, host: progress.name, jid: this.#job?.jid, state, code: error?.code },
        "job ended",
      );
    }
    if (this.#loaded) this.#loaded.progress.playState = transition.playState ?? progress.playState;
    this.#hasWaitedForLaunch = false;
    this.removePollJob();
    this.dispose();
    return isLeaseHeld;
  }
}
