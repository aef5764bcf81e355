// Queue jobs and workers' queues are short-lived, so the board explains why the one on its page is gone.
import type { Operations } from "#controller/operations";
import { ignoreExpiredRun } from "#controller/run/list";
import { isFinal } from "#core/model/outcome";
import type { IndexedHost } from "#store/schema/records";

interface Explanation {
  message: string;
  link: { text: string; href: string };
}

export function formatHostPath(run: string, host: string): string {
  return `/runs/${encodeURIComponent(run)}/hosts/${encodeURIComponent(host)}`;
}

/** Explains why `host` has no queue job. */
export function describeMissingJob(run: string, { name, state }: IndexedHost): Explanation {
  let reason = "is being processed by a worker, which adds a poll job once a job has run for a second";
  if (isFinal(state)) reason = `has ended with the state ${state}`;
  else if (state === "waiting") reason = "is waiting to be admitted";
  return {
    message: `${name} has no queue job, because it ${reason}.`,
    link: { text: `Open ${name}`, href: formatHostPath(run, name) },
  };
}

/** Returns undefined if the queue exists and, given a `jobId`, still has that job. */
export async function describeMissingResource(
  operations: Operations,
  queueName: string,
  jobId = "",
): Promise<Explanation | undefined> {
  const hasQueue = (await operations.listQueues()).some(({ name }) => name === queueName);
  const queueMessage = hasQueue
    ? ""
    : `The queue ${queueName} is gone, because ${queueName.startsWith("zone.") ? "its zone has no worker and no live run" : "its worker has stopped or died"}. `;
  const [, run, index] = /^(\w+)-(\d+)-/.exec(jobId) ?? [];
  if (!run)
    return hasQueue
      ? undefined
      : { message: queueMessage.trim(), link: { text: "See the workers", href: "/workers" } };

  const found = await operations.findQueueJob(run, Number(index)).catch(ignoreExpiredRun);
  if (!found)
    return {
      message: `This job is gone, because run ${run} has expired.`,
      link: { text: "See all runs", href: "/" },
    };
  if (found.job?.id === jobId) return undefined;
  const { message, link } = describeMissingJob(run, found.host);
  return {
    message:
      queueMessage + (found.job ? `A newer queue job of ${found.host.name} has replaced this one.` : message),
    link,
  };
}
