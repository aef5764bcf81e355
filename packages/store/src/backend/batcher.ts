/** Limits how long one script blocks Redis. */
const MAX_BATCH_SIZE = 50;
/** How long a deferred call waits to be batched with others. */
const MAX_DELAY_MILLIS = 100;

interface PendingCall<Call> {
  call: Call;
  resolve(reply: unknown): void;
  reject(error: unknown): void;
}

/**
 * Batches the calls that are made while earlier ones are in flight. An idle worker sends each call immediately. A
 * busy one shares the round trip, the update of the run's record and the fsync among many hosts.
 */
export class Batcher<Call> {
  readonly #executeBatch: (calls: Call[]) => Promise<unknown[]>;
  #groups = new Map<string, PendingCall<Call>[]>();
  #isDraining = false;
  #isFlushDue = false;
  #flushTimer: NodeJS.Timeout | undefined;

  /** `executeBatch` may return replies for only a prefix of `calls`. The remaining calls are resent individually. */
  constructor(executeBatch: (calls: Call[]) => Promise<unknown[]>) {
    this.#executeBatch = executeBatch;
  }

  /** Only calls with the same `group` share a batch. */
  add(group: string, call: Call, isDeferred = false): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const pendingCall = { call, resolve, reject };
      if (!this.#groups.get(group)?.push(pendingCall)) this.#groups.set(group, [pendingCall]);
      if (isDeferred) this.#flushTimer ??= setTimeout(() => this.flush(), MAX_DELAY_MILLIS);
      else this.flush();
    });
  }

  /** Sends the pending calls, as soon as the previous batches have completed. */
  flush(): void {
    this.#isFlushDue = true;
    if (!this.#isDraining) void this.#drain();
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    while (this.#isFlushDue) {
      await new Promise(setImmediate);
      clearTimeout(this.#flushTimer);
      [this.#isFlushDue, this.#flushTimer] = [false, undefined];
      const sending: Promise<void>[] = [];
      for (const group of this.#groups.values()) {
        while (group.length > 0) sending.push(this.#send(group.splice(0, MAX_BATCH_SIZE)));
      }
      this.#groups = new Map();
      await Promise.all(sending);
    }
    this.#isDraining = false;
  }

  async #send(batch: PendingCall<Call>[]): Promise<void> {
    try {
      const replies = await this.#executeBatch(batch.map(({ call }) => call));
      for (const [index, reply] of replies.entries()) batch[index]?.resolve(reply);
      await Promise.all(batch.slice(replies.length).map((pendingCall) => this.#send([pendingCall])));
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }
}
