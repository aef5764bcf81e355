import type { Backend } from "../backend/backend.ts";
import type { RoutedQueueJob } from "../queue/queue-job.ts";
import { renewWindowIntervals } from "../runs/window-intervals.ts";
import { HEARTBEAT_TIMEOUT_MILLIS, WorkerRegistry } from "../workers/worker-registry.ts";
import { rescueQueueJobs } from "./queue-job-rescuer.ts";
import { deleteExpiredRun } from "./retention.ts";

interface OverdueWork {
  queueJobs?: RoutedQueueJob[];
  timedOutWorkers?: string[];
  stoppedWorkers?: string[];
  runsToAdvance?: string[];
  runsAtWindowEdge?: string[];
  expiredRuns?: string[];
}

/**
 * Does the work that depends on time and not on a transition. Every worker calls this periodically,
 * and only one of them per `interval` milliseconds is given the work.
 */
export async function reconcile(backend: Backend, worker: string, interval: number): Promise<void> {
  const request = { worker, interval, heartbeatTimeout: HEARTBEAT_TIMEOUT_MILLIS };
  const overdue = (await backend.transition<OverdueWork>("fleet/scan-overdue", request)) ?? {};
  const { timedOutWorkers = [], stoppedWorkers = [] } = overdue;

  // This comes first, because the other steps can fail without the memory that it frees.
  for (const run of overdue.expiredRuns ?? []) await deleteExpiredRun(backend, run);
  for (const id of new Set([...timedOutWorkers, ...stoppedWorkers])) {
    // After an outage of Redis this worker's own heartbeat is old too, until it sends the next one.
    if (id !== worker) await new WorkerRegistry(backend).retire(id, { died: timedOutWorkers.includes(id) });
  }
  for (const run of overdue.runsToAdvance ?? []) await backend.transition("run/advance", { run });
  if (overdue.queueJobs) await rescueQueueJobs(backend, overdue.queueJobs);
  // These run concurrently, so that a run whose time zone this worker lacks does not delay the others.
  await Promise.all((overdue.runsAtWindowEdge ?? []).map((run) => renewWindowIntervals(backend, run)));
}
