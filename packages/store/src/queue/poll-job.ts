import { DelayedError, type Job } from "bullmq";
import type { QueueJobData, RoutedQueueJob } from "./queue-job.ts";
import type { Queues } from "./queues.ts";

/** Most jobs exit sooner than this, and never need a poll job. */
const ADD_AFTER_MILLIS = 1000;

/**
 * The delayed, repeating BullMQ job of one running jid. Failures to add or delay it are ignored, because the
 * reconciler replaces the job of a host that becomes overdue.
 */
export class PollJob {
  readonly #queues: Queues;
  readonly #queueJob: RoutedQueueJob;
  readonly #onDetach: () => void;
  #interval = 0;
  #dueAt = 0;
  #addTimer: NodeJS.Timeout | undefined;
  /** Resolves when the latest operation on the BullMQ job is done. Undefined until the job is added. */
  #job: Promise<Job<QueueJobData> | undefined> | undefined;
  #isActive = false;
  #isRemoved = false;

  constructor(queues: Queues, queueJob: RoutedQueueJob, onDetach: () => void) {
    this.#queues = queues;
    this.#queueJob = queueJob;
    this.#onDetach = onDetach;
  }

  /** Makes the next poll due in `interval` milliseconds. */
  schedule(interval: number): void {
    [this.#interval, this.#dueAt] = [interval, Date.now() + interval];
    if (this.#isActive) return;
    if (this.#job) {
      // An exit notification or a lost connection caused a poll before the job was due.
      void this.#updateJob((job) => this.#saveDueTime(job, () => job.changeDelay(this.#getDelay())));
    } else if (interval <= ADD_AFTER_MILLIS) this.#add();
    else this.#addTimer ??= setTimeout(() => this.#add(), ADD_AFTER_MILLIS).unref();
  }

  /** The BullMQ processor: calls `poll`, and then delays the same job again unless `poll` has removed it. */
  async process(job: Job<QueueJobData>, token: string | undefined, poll: () => Promise<void>): Promise<void> {
    this.#isActive = true;
    // This applies if `poll` resolves without calling `schedule`, as it does for a host that is slow to respond.
    this.#dueAt = Date.now() + this.#interval;
    await poll();
    this.#isActive = false;
    if (this.#isRemoved) return;
    await this.#updateJob(() => this.#saveDueTime(job, () => job.moveToDelayed(this.#dueAt, token)));
    throw new DelayedError();
  }

  /** Stops managing the BullMQ job. It is delivered once more, like any other queue job. */
  detach(): void {
    clearTimeout(this.#addTimer);
    this.#onDetach();
  }

  remove(): void {
    this.detach();
    this.#isRemoved = true;
    if (this.#job && !this.#isActive) void this.#updateJob((job) => job.remove());
  }

  #getDelay(): number {
    return Math.max(1, this.#dueAt - Date.now());
  }

  #add(): void {
    clearTimeout(this.#addTimer);
    this.#job = this.#queues.addDelayed(this.#queueJob, this.#getDelay()).catch(() => undefined);
  }

  /** BullMQ's public API does not return a repeated job's due time, so the queue board reads it from the data. */
  #saveDueTime(job: Job<QueueJobData>, delayJob: () => Promise<void>): Promise<unknown> {
    return Promise.all([job.updateData({ ...job.data, dueAt: this.#dueAt }), delayJob()]);
  }

  /** Runs `operation` after the earlier ones, so that a removal cannot overtake the addition or a delay. */
  #updateJob(operation: (job: Job<QueueJobData>) => Promise<unknown>): Promise<unknown> {
    this.#job = Promise.resolve(this.#job).then(async (job) => {
      if (job) await operation(job).catch(() => {});
      return job;
    });
    return this.#job;
  }
}
