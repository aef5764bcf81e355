import { type Job, Worker } from "bullmq";
import type { Backend } from "../backend/backend.ts";
import { Backlog } from "../queue/backlog.ts";
import { PollJob } from "../queue/poll-job.ts";
import {
  formatQueueJobId,
  getWorkerQueueName,
  getZoneQueueName,
  type QueueJob,
  type QueueJobData,
  type RoutedQueueJob,
} from "../queue/queue-job.ts";
import type { Queues } from "../queue/queues.ts";
import { FORMAT } from "../schema/records.ts";

export interface ConsumerOptions {
  worker: string;
  zone: string;
  concurrency: number;
  /** Processes a queue job. It must not reject. */
  deliver(queueJob: QueueJob): Promise<void>;
  onError(error: Error): void;
}

function listQueueNames({ zone, worker }: ConsumerOptions): string[] {
  return [getZoneQueueName(zone), getWorkerQueueName(worker)];
}

/** Consumes one worker's two queues: that of its zone, and its own. */
export class Consumer {
  readonly #options: ConsumerOptions;
  readonly #queues: Queues;
  readonly #backend: Backend;
  readonly #backlog: Backlog;
  readonly #workers: Worker[];
  /** By BullMQ job id. */
  readonly #pollJobs = new Map<string, PollJob>();

  private constructor(backend: Backend, queues: Queues, options: ConsumerOptions) {
    this.#options = options;
    this.#queues = queues;
    this.#backend = backend;
    this.#backlog = new Backlog(options.concurrency, options.deliver);
    backend.intercept = (queueJob) =>
      queueJob.isContinuation === true &&
      queueJob.kind === "launch" &&
      queueJob.worker === options.worker &&
      this.#backlog.add(queueJob);
    this.#workers = listQueueNames(options).map((name) => this.#consume(name));
  }

  static async start(backend: Backend, options: ConsumerOptions): Promise<Consumer> {
    const queues = await backend.loadQueues();
    await queues.prepare(listQueueNames(options));
    return new Consumer(backend, queues, options);
  }

  /** The queue jobs that wait in this process, and on no queue. */
  get backlog(): readonly QueueJob[] {
    return this.#backlog.waiting;
  }

  /** Recreates the queues, in case Redis lost them or they were removed while this worker seemed dead. */
  restoreQueues(): Promise<void> {
    return this.#queues.prepare(listQueueNames(this.#options));
  }

  /** BullMQ's delays use the clock of the process that set them, so a delayed job goes on this worker's own queue. */
  async addDelayed(queueJob: QueueJob, kind: RoutedQueueJob["kind"], delay: number): Promise<void> {
    const { worker, zone } = this.#options;
    await this.#queues.addDelayed({ ...queueJob, kind, zone, worker, jid: undefined }, delay);
  }

  createPollJob(queueJob: QueueJob, jid: string): PollJob {
    const { worker, zone } = this.#options;
    const id = formatQueueJobId(queueJob);
    const routedJob: RoutedQueueJob = { ...queueJob, kind: "poll", zone, worker, jid };
    const pollJob = new PollJob(this.#queues, routedJob, () => this.#pollJobs.delete(id));
    this.#pollJobs.set(id, pollJob);
    return pollJob;
  }

  resize(concurrency: number): void {
    for (const source of [...this.#workers, this.#backlog]) source.concurrency = concurrency;
  }

  /** While `isOnStandby`, leaves the zone's queue to the other workers. */
  async setStandby(isOnStandby: boolean): Promise<void> {
    const [zoneWorker] = this.#workers;
    if (isOnStandby) await zoneWorker?.pause(true);
    else await zoneWorker?.resume();
  }

  /** Stops receiving and adding jobs. The reconciler reissues those that were received. */
  async close(): Promise<void> {
    this.#backend.intercept = undefined;
    this.#backlog.waiting.length = 0;
    for (const pollJob of this.#pollJobs.values()) pollJob.detach();
    await Promise.allSettled(this.#workers.map((worker) => worker.close(true)));
  }

  #consume(name: string): Worker {
    const { concurrency, deliver, onError } = this.#options;
    const processJob = async (job: Job<QueueJobData>, token?: string): Promise<void> => {
      if (job.data.v !== FORMAT) return;
      const pollJob = this.#pollJobs.get(job.id ?? "");
      await (pollJob ? pollJob.process(job, token, () => deliver(job.data)) : deliver(job.data));
    };
    const worker = new Worker(name, processJob, {
      connection: this.#backend.connection.client,
      prefix: this.#queues.prefix,
      concurrency,
      skipVersionCheck: true,
      runRetryDelay: 500,
      drainDelay: 2,
    });
    return worker.on("error", onError);
  }
}
