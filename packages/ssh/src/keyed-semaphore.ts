import pLimit, { type LimitFunction } from "p-limit";
import { raceWithSignal } from "./abortable.ts";

interface Queue {
  limit: LimitFunction;
  /** The number of callers that hold a permit or wait for one. */
  userCount: number;
  rejectionReason?: unknown;
}

/** An independent concurrency limit for each name. */
export class KeyedSemaphore {
  readonly #concurrency: number;
  readonly #queues = new Map<string, Queue>();

  constructor(concurrency: number) {
    this.#concurrency = concurrency;
  }

  /** Waits for a permit, and returns the function that releases it. */
  async acquirePermit(name: string, signal: AbortSignal): Promise<() => void> {
    signal.throwIfAborted();
    const queue = this.#queues.getOrInsertComputed(name, () => ({
      limit: pLimit({ concurrency: this.#concurrency, rejectOnClear: true }),
      userCount: 0,
    }));
    queue.userCount++;
    const permit = new Promise<() => void>((resolve, reject) => {
      queue
        .limit(() => new Promise<void>((release) => resolve(release)))
        .catch(() => reject(queue.rejectionReason))
        .finally(() => --queue.userCount === 0 && this.#queues.delete(name));
    });
    return raceWithSignal(permit, signal, (release) => release());
  }

  /** Rejects every caller that is waiting for a permit for `name`. */
  rejectWaiters(name: string, reason: unknown): void {
    const queue = this.#queues.get(name);
    if (!queue) return;
    queue.rejectionReason = reason;
    queue.limit.clearQueue();
  }
}
