import { type Job, type JobsOptions, Queue, type QueueOptions } from "bullmq";
import type { Connection } from "../redis/connection.ts";
import type { Keys } from "../schema/keys.ts";
import { FORMAT } from "../schema/records.ts";
import {
  formatQueueJobId,
  getQueueName,
  getWorkerQueueName,
  type QueueJobData,
  type RoutedQueueJob,
} from "./queue-job.ts";

export type { Queue };

export interface QueueLoad {
  /** The number of jobs that are ready for a worker. */
  depth: number;
  delayed: number;
  /** How long the next of them has been ready. */
  lagSeconds: number;
}

/** Nothing reads BullMQ's events, and by default it keeps 10,000 for each queue. */
const MAX_EVENTS = 100;

function buildJob(
  routedJob: RoutedQueueJob,
  delay?: number,
): { name: string; data: QueueJobData; opts: JobsOptions } {
  const { run, index, host, fencingToken, sequence, jid, kind } = routedJob;
  // Jobs without a priority go first. A launch's priority is its index, so that a small run overtakes a large one.
  const priority = kind === "launch" && delay === undefined ? index + 1 : undefined;
  const dueAt = delay === undefined ? undefined : Date.now() + delay;
  return {
    name: kind,
    data: { v: FORMAT, run, index, host, fencingToken, sequence, jid, dueAt },
    opts: { jobId: formatQueueJobId(routedJob), priority, delay, removeOnComplete: true, removeOnFail: true },
  };
}

/** `obliterate` pauses a queue and then removes it. Another worker may have removed it in between. */
function ignoreConcurrentRemoval(error: Error): void {
  if (!error.message.includes("non-paused queue")) throw error;
}

/** Adds and inspects queue jobs. All queues share the store's connection. */
export class Queues {
  readonly prefix: string;
  readonly #connection: Connection;
  readonly #handles = new Map<string, Queue<QueueJobData>>();

  constructor(connection: Connection, keys: Keys) {
    this.prefix = keys.of("queue");
    this.#connection = connection;
  }

  /** The handle does not write the queue's metadata, so using it does not recreate a queue that was removed. */
  getQueue(name: string): Queue<QueueJobData> {
    return this.#handles.getOrInsertComputed(name, () => this.#openQueue(name, { skipMetasUpdate: true }));
  }

  /** Creates the queues if they are missing, and resumes any that an interrupted removal left paused. */
  async prepare(names: string[]): Promise<void> {
    for (const name of names) {
      await this.#connection.use(async () => {
        const queue = this.#openQueue(name, { streams: { events: { maxLen: MAX_EVENTS } } });
        try {
          if (await queue.isPaused()) await queue.resume();
        } finally {
          await queue.close();
        }
      });
    }
  }

  async add(routedJobs: RoutedQueueJob[]): Promise<void> {
    const addJobs = ([name, jobs]: [string, RoutedQueueJob[]]): Promise<unknown> =>
      this.getQueue(name).addBulk(jobs.map((job) => buildJob(job)));
    await this.#connection.use(() =>
      Promise.all(Map.groupBy(routedJobs, getQueueName).entries().map(addJobs)),
    );
  }

  addDelayed(routedJob: RoutedQueueJob, delay: number): Promise<Job<QueueJobData>> {
    const { name, data, opts } = buildJob(routedJob, delay);
    return this.#connection.use(() => this.getQueue(getQueueName(routedJob)).add(name, data, opts));
  }

  /**
   * Returns those of `routedJobs` that are neither waiting nor delayed. An active job is among them, because a worker
   * that is processing a host keeps it from becoming overdue. `readJobState` would scan the queue once for each job.
   */
  async findUndeliverable(routedJobs: RoutedQueueJob[]): Promise<RoutedQueueJob[]> {
    const findInQueue = async ([name, jobs]: [string, RoutedQueueJob[]]): Promise<RoutedQueueJob[]> => {
      const queue = this.getQueue(name);
      const [activeIds, storedJobs] = await Promise.all([
        queue.getRanges(["active"], 0, -1),
        Promise.all(jobs.map((job) => queue.getJob(formatQueueJobId(job)))),
      ]);
      // Finished jobs are removed, so a stored job that is not active is waiting or delayed.
      const pendingIds = new Set(storedJobs.map((job) => job?.id)).difference(new Set(activeIds));
      return jobs.filter((job) => !pendingIds.has(formatQueueJobId(job)));
    };
    const jobsByQueue = Map.groupBy(routedJobs, getQueueName);
    return (await this.#connection.use(() => Promise.all(jobsByQueue.entries().map(findInQueue)))).flat();
  }

  /** Returns "unknown" for a job that is not on the queue. */
  readJobState(queueName: string, id: string): Promise<string> {
    return this.#connection.use(() => this.getQueue(queueName).getJobState(id));
  }

  async readLoad(name: string): Promise<QueueLoad> {
    const queue = this.getQueue(name);
    const [{ waiting = 0, prioritized = 0, delayed = 0 }, nextJobs] = await this.#connection.use(() =>
      Promise.all([
        queue.getJobCounts("waiting", "prioritized", "delayed"),
        queue.getJobs(["waiting", "prioritized"], 0, 0, true),
      ]),
    );
    const lags = nextJobs.filter(Boolean).map((job) => Date.now() - (job.data.dueAt ?? job.timestamp));
    return { depth: waiting + prioritized, delayed, lagSeconds: Math.max(0, ...lags) / 1000 };
  }

  async removeWorkerQueue(worker: string): Promise<void> {
    const name = getWorkerQueueName(worker);
    await this.#connection.use(() =>
      this.getQueue(name).obliterate({ force: true }).catch(ignoreConcurrentRemoval),
    );
    await this.#closeHandle(name);
  }

  async closeHandlesExcept(names: string[]): Promise<void> {
    for (const name of this.#handles.keys()) if (!names.includes(name)) await this.#closeHandle(name);
  }

  async #closeHandle(name: string): Promise<void> {
    const queue = this.#handles.get(name);
    this.#handles.delete(name);
    await queue?.close();
  }

  #openQueue(name: string, options: Partial<QueueOptions>): Queue<QueueJobData> {
    const shared = {
      connection: this.#connection.client,
      prefix: this.prefix,
      skipVersionCheck: true,
      skipWaitingForReady: true,
    };
    // Each call reports its own failure, so the error event is ignored.
    return new Queue<QueueJobData>(name, { ...shared, ...options }).on("error", () => {});
  }
}
