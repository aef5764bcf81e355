import type { QueueJob } from "./queue-job.ts";

/** As many as one run has on a zone's queues. Each heartbeat names them all. */
const MAX_WAITING = 1000;

/**
 * The launch jobs that a worker has issued to itself, as for a play's next step. They wait in its memory,
 * in the order that a queue would give them. If it dies, they are issued again with the rest of its hosts.
 */
export class Backlog {
  concurrency: number;
  readonly waiting: QueueJob[] = [];
  readonly #deliver: (queueJob: QueueJob) => Promise<void>;
  #delivering = 0;

  /** `deliver` must not reject. */
  constructor(concurrency: number, deliver: (queueJob: QueueJob) => Promise<void>) {
    this.concurrency = concurrency;
    this.#deliver = deliver;
  }

  /** Returns false if it is full. */
  add(queueJob: QueueJob): boolean {
    if (this.waiting.length >= MAX_WAITING) return false;
    this.waiting.splice(this.waiting.findLastIndex(({ index }) => index <= queueJob.index) + 1, 0, queueJob);
    this.#deliverMore();
    return true;
  }

  #deliverMore(): void {
    for (const queueJob of this.waiting.splice(0, this.concurrency - this.#delivering)) {
      this.#delivering++;
      void this.#deliver(queueJob).then(() => {
        this.#delivering--;
        this.#deliverMore();
      });
    }
  }
}
