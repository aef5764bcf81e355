import pLimit, { type LimitFunction } from "p-limit";
import { getErrorMessage } from "#core/errors";
import type { QueueJob } from "#store/queue/queue-job";
import { LeaseLostError } from "#store/runs/lease";
import { Consumer } from "#store/workers/consumer";
import type { WaitDecision } from "../jobs/job-decision.ts";
import type { WorkerContext } from "../jobs/worker-context.ts";
import { ActiveHost } from "./active-host.ts";
import { SlotTimeLimit } from "./slot-time-limit.ts";

/** A host whose queue job is this late is presumed reassigned. If it was not, the queue job acquires it again. */
const ABANDONED_MILLIS = 30_000;

const getLeaseKey = ({ run, index, fencingToken }: QueueJob): string => `${run} ${index} ${fencingToken}`;

/** Processes hosts in response to queue jobs and exit notifications, within the worker's concurrency limit. */
export class Dispatcher {
  readonly slots: LimitFunction;
  readonly #context: WorkerContext;
  readonly #activeHosts = new Map<string, ActiveHost>();
  readonly #inFlightJobs = new Map<string, QueueJob>();
  readonly #pendingTasks = new Set<Promise<void>>();
  #consumer: Consumer | undefined;
  #isStopped = false;

  constructor(context: WorkerContext, concurrency: number) {
    this.#context = context;
    this.slots = pLimit(concurrency);
  }

  /** The queue jobs that are being processed or are in the backlog, and so are on no queue. */
  get inFlightJobs(): QueueJob[] {
    return [...this.#inFlightJobs.values(), ...this.backlog];
  }

  get backlog(): readonly QueueJob[] {
    return this.#consumer?.backlog ?? [];
  }

  async start(zone: string, onError: (error: Error) => void): Promise<void> {
    const { store, worker } = this.#context;
    const deliver = (queueJob: QueueJob): Promise<void> => this.#deliver(queueJob);
    this.#consumer = await Consumer.start(store.backend, {
      worker,
      zone,
      concurrency: this.slots.concurrency,
      deliver,
      onError,
    });
  }

  resize(concurrency: number): void {
    this.slots.concurrency = concurrency;
    this.#consumer?.resize(concurrency);
  }

  async setStandby(isOnStandby: boolean): Promise<void> {
    await this.#consumer?.setStandby(isOnStandby);
  }

  async restoreQueues(): Promise<void> {
    await this.#consumer?.restoreQueues();
  }

  evictAbandonedHosts(): void {
    for (const [key, { dueAt }] of this.#activeHosts)
      if (performance.now() - dueAt > ABANDONED_MILLIS && !this.#inFlightJobs.has(key)) this.#evictHost(key);
  }

  /** Stops accepting queue jobs, and resolves when those in flight have been processed. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#consumer?.close();
    await Promise.all(this.#pendingTasks);
  }

  dispose(): void {
    for (const key of this.#activeHosts.keys()) this.#evictHost(key);
  }

  async #deliver(queueJob: QueueJob): Promise<void> {
    const activeHost = this.#activeHosts.get(getLeaseKey(queueJob));
    if (activeHost && activeHost.queueJob.sequence !== queueJob.sequence) return;
    await this.#processInSlot(queueJob);
  }

  /** Resolves when the concurrency slot is released, which can be before processing ends. */
  async #processInSlot(queueJob: QueueJob): Promise<void> {
    const key = getLeaseKey(queueJob);
    if (this.#inFlightJobs.has(key)) return;
    this.#inFlightJobs.set(key, queueJob);

    await this.slots(() => {
      const slotLimit = new SlotTimeLimit();
      const task = this.#processHost(key, queueJob, slotLimit).finally(() => {
        this.#pendingTasks.delete(task);
        slotLimit.release();
      });
      this.#pendingTasks.add(task);
      return slotLimit.released;
    });
  }

  async #processHost(key: string, queueJob: QueueJob, slotLimit: SlotTimeLimit): Promise<void> {
    try {
      const activeHost = this.#isStopped
        ? undefined
        : (this.#activeHosts.get(key) ?? (await ActiveHost.acquire(this.#context, queueJob)));
      if (activeHost) this.#activeHosts.set(key, activeHost);
      const wait = await activeHost?.processHost(slotLimit);
      if (!activeHost || !wait) return this.#releaseHost(key);
      if (wait.kind === "running") await this.#schedulePoll(key, activeHost, wait, slotLimit);
      else await this.#scheduleQueueJob(key, activeHost, wait);
    } catch (error) {
      if (error instanceof LeaseLostError || this.#isStopped) return this.#releaseHost(key);
      // If the host has not ended, its poll job acquires it again, or the reconciler finds it overdue.
      this.#evictHost(key);
      this.#context.log.warn(
        { run: queueJob.run, host: queueJob.host },
        `host processing failed, and will be retried: ${getErrorMessage(error)}`,
      );
    }
  }

  /** Schedules the next poll of a running job. An exit notification causes one sooner. */
  async #schedulePoll(
    key: string,
    host: ActiveHost,
    wait: WaitDecision,
    slotLimit: SlotTimeLimit,
  ): Promise<void> {
    if (host.pollJob) {
      host.pollJob.schedule(wait.delay);
      // The record of a repeated poll waits to be batched with others, and needs no slot meanwhile.
      slotLimit.release();
      await host.recordWait(wait, host.queueJob.sequence);
    } else {
      await host.recordWait(wait, host.queueJob.sequence + 1);
      if (!this.#isStopped) host.pollJob = this.#consumer?.createPollJob(host.queueJob, host.jid ?? "");
      host.pollJob?.schedule(wait.delay);
    }
    this.#inFlightJobs.delete(key);
    if (!this.#isStopped) host.onWakeSignal(() => void this.#processInSlot(host.queueJob));
  }

  async #scheduleQueueJob(key: string, host: ActiveHost, wait: WaitDecision): Promise<void> {
    await host.recordWait(wait, host.queueJob.sequence + 1);
    host.removePollJob();
    // The next queue job can be delivered immediately.
    this.#inFlightJobs.delete(key);
    if (this.#isStopped) return;
    await this.#consumer?.addDelayed(host.queueJob, wait.kind === "defer" ? "launch" : "poll", wait.delay);
  }

  /** Removes the host and its poll job, after the lease has ended. */
  #releaseHost(key: string): void {
    this.#activeHosts.get(key)?.removePollJob();
    this.#evictHost(key);
  }

  #evictHost(key: string): void {
    this.#activeHosts.get(key)?.pollJob?.detach();
    this.#activeHosts.get(key)?.dispose();
    this.#activeHosts.delete(key);
    this.#inFlightJobs.delete(key);
  }
}
