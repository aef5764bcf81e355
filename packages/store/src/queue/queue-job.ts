/** Tells a worker to process a host. Any queue job may be lost or delivered twice without harm. */
export interface QueueJob {
  run: string;
  index: number;
  /** The host's name, for the queue board. */
  host: string;
  /** The job is valid while the host has this `fencingToken` and `sequence`. */
  fencingToken: number;
  /** Counts the queue jobs that one worker has added under the token. */
  sequence: number;
}

/** The data of a BullMQ job. */
export interface QueueJobData extends QueueJob {
  /** The stored format. Workers drop jobs of any other. */
  v: number;
  /** For the queue board: the jid that a poll job checks, and when a delayed job is next due. */
  jid?: string;
  dueAt?: number;
}

/** A queue job and its queue: that of `worker` if it is set, and otherwise that of `zone`. */
export interface RoutedQueueJob extends QueueJob, Pick<QueueJobData, "jid"> {
  kind: "launch" | "poll";
  zone: string;
  worker?: string;
  /** The host has had its first launch job, and this one continues its play. */
  isContinuation?: true;
}

export const getZoneQueueName = (zone: string): string => `zone.${zone}`;
export const getWorkerQueueName = (worker: string): string => `worker.${worker}`;

export function getQueueName({ worker, zone }: RoutedQueueJob): string {
  return worker ? getWorkerQueueName(worker) : getZoneQueueName(zone);
}

/** BullMQ's ids cannot contain a colon or consist only of digits. */
export function formatQueueJobId({ run, index, fencingToken, sequence }: QueueJob): string {
  return `${run}-${index}-${fencingToken}-${sequence}`;
}
