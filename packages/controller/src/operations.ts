import { DEFAULT_ZONE } from "#core/model/run";
import { TokenStore } from "#store/fleet/tokens";
import { formatQueueJobId, getWorkerQueueName, getZoneQueueName } from "#store/queue/queue-job";
import type { Queue, QueueLoad } from "#store/queue/queues";
import { type AuditAction, History } from "#store/runs/history";
import type { IndexedHost } from "#store/schema/records";
import type { Store } from "#store/store";
import type { DeadWorker } from "#store/workers/worker-registry";
import type { Fleet, Run, SavedJobs } from "./api/fleet.ts";
import type { JobDefaults, JobDefinition } from "./api/jobs.ts";

/** What the dashboard needs beyond the library's interface. */
export interface Operations {
  ping(): Promise<void>;
  /** Records an action that concerns no run in the audit log. Actions on runs are recorded automatically. */
  audit(action: AuditAction): Promise<void>;
  /** Tells workers where alerts should link to. */
  setDashboardUrl(url: string): Promise<void>;
  /** Milliseconds, on Redis's clock. */
  now(): Promise<number>;
  tokens: TokenStore;
  listDeadWorkers(): Promise<DeadWorker[]>;
  /** The ids of the runs that have not finished. */
  listLiveRuns(): Promise<string[]>;
  /** Returns the host, and the queue job that it currently has, if any. */
  findQueueJob(
    run: string,
    index: number,
  ): Promise<{ host: IndexedHost; job?: { queue: string; id: string } }>;
  /** Returns the name of the saved job in the run's encrypted spec. */
  readSavedJobName(run: string): Promise<string | undefined>;
  readParameters(run: string): Promise<Record<string, unknown>>;
  listQueues(): Promise<Queue[]>;
  /**
   * Returns the load of each queue. Per-worker queues are summed by zone, including the workers' in-memory
   * backlogs.
   */
  readQueueStats(): Promise<(QueueLoad & { zone: string; kind: "zone" | "worker" })[]>;
  readCounters(): Promise<Record<string, number>>;
  readLatestCursor(run: string): Promise<string>;
}

/** Saved jobs, with what the dashboard needs beyond the library's interface. */
export interface InternalSavedJobs extends SavedJobs {
  definitions(): JobDefinition[];
  /** As `Run.retry`, with this jobs file and its defaults. */
  retry(runId: string, options: Parameters<Run["retry"]>[0]): Promise<Run>;
}

export interface InternalFleet extends Fleet {
  operations: Operations;
  jobs(file: string, defaults?: JobDefaults): Promise<InternalSavedJobs>;
}

export function createOperations(store: Store): Operations {
  return {
    now: () => store.backend.now(),
    listDeadWorkers: () => store.workerRegistry.listDead(),
    listLiveRuns: () => store.runIndex.listLiveRuns(),
    async findQueueJob(run, index) {
      const [[host], queues] = await Promise.all([
        store.getRun(run).readHosts([index]),
        store.backend.loadQueues(),
      ]);
      const { name, owner, zone = DEFAULT_ZONE, fencingToken = 0, sequence = 0 } = host as IndexedHost;
      const id = formatQueueJobId({ run, index, host: name, fencingToken, sequence });
      for (const queue of [...(owner ? [getWorkerQueueName(owner)] : []), getZoneQueueName(zone)]) {
        if ((await queues.readJobState(queue, id)) !== "unknown")
          return { host: host as IndexedHost, job: { queue, id } };
      }
      return { host: host as IndexedHost };
    },
    tokens: new TokenStore(store.backend),
    async readParameters(id) {
      // Until the run finishes, require an authenticated spec, so that an approver never sees forged parameters.
      const run = (await store.getRun(id).read()).progress.finishedAt
        ? store.getRunForDisplay(id)
        : store.getRun(id);
      return (await import("./jobs/stored-parameters.ts")).readMaskedParameters(run);
    },
    readSavedJobName: async (run) => (await store.getRun(run).readSpec()).savedJob?.name,
    audit: (action) => new History(store.backend).recordAction(action),
    setDashboardUrl: (url) => store.notifications.setDashboardUrl(url),
    async ping() {
      await Promise.all([store.backend.now(), store.backend.connection.checkPrimary()]);
    },
    async listQueues() {
      const [queues, listed] = await Promise.all([store.backend.loadQueues(), store.statistics.listQueues()]);
      await queues.closeHandlesExcept(listed.map(({ name }) => name));
      return listed.map(({ name }) => queues.getQueue(name));
    },
    async readQueueStats() {
      const [queues, listed] = await Promise.all([store.backend.loadQueues(), store.statistics.listQueues()]);
      await queues.closeHandlesExcept(listed.map(({ name }) => name));
      const sums = new Map<string, Awaited<ReturnType<Operations["readQueueStats"]>>[number]>();
      for (const { name, zone, kind } of listed) {
        const load = await queues.readLoad(name);
        const { depth = 0, delayed = 0, lagSeconds = 0 } = sums.get(`${kind} ${zone}`) ?? {};
        sums.set(`${kind} ${zone}`, {
          zone,
          kind,
          depth: depth + load.depth,
          delayed: delayed + load.delayed,
          lagSeconds: Math.max(lagSeconds, load.lagSeconds),
        });
      }
      for (const { zone, backlog = 0 } of await store.workerRegistry.listLive()) {
        const workerQueueStats = sums.get(`worker ${zone}`);
        if (workerQueueStats) workerQueueStats.depth += backlog;
      }
      return [...sums.values()];
    },
    readCounters: () => store.statistics.readCounters(),
    readLatestCursor: (run) => store.getRun(run).openEventLog().readLatestCursor(),
  };
}
