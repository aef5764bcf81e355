import type { Backend } from "../backend/backend.ts";
import type { RoutedQueueJob } from "../queue/queue-job.ts";
import { WorkerRegistry } from "../workers/worker-registry.ts";

/**
 * Reissues those of the `overdueJobs` that no live worker will receive. That covers lost and stalled queue jobs,
 * and a crash between a transition and its enqueue.
 */
export async function rescueQueueJobs(backend: Backend, overdueJobs: RoutedQueueJob[]): Promise<void> {
  const [queues, workers] = await Promise.all([backend.loadQueues(), new WorkerRegistry(backend).listLive()]);
  const servedZones = new Set(workers.filter(({ wrongSecret }) => !wrongSecret).map(({ zone }) => zone));
  const unserved = overdueJobs.filter(({ zone }) => !servedZones.has(zone));
  if (unserved.length > 0) await backend.transition("fleet/expire-unserved", { queueJobs: unserved });

  const liveWorkers = new Set(workers.map(({ id }) => id));
  const { orphaned = [], routable = [] } = Object.groupBy(overdueJobs, ({ worker }) =>
    worker && !liveWorkers.has(worker) ? "orphaned" : "routable",
  );
  const lost = [...orphaned, ...(await queues.findUndeliverable(routable))];
  if (lost.length > 0) await backend.transition("fleet/reissue", { queueJobs: lost });
}
