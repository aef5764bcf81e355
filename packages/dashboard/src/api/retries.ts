import type { Fleet, Run } from "#controller/api/fleet";
import { ignoreExpiredRun } from "#controller/run/list";
import { liveStates, retriedByDefault } from "#core/model/outcome";
import { HttpError } from "../http/errors.ts";
import type { DashboardOptions } from "./options.ts";

type RetryRequest = NonNullable<Parameters<Run["retry"]>[0]> & { knownRetries?: number };

/** Starts a retry, unless one of its hosts is in a retry that has not ended. */
export async function retryOnce(
  { fleet, jobs }: Pick<DashboardOptions, "fleet" | "jobs">,
  run: Run,
  { knownRetries, ...request }: RetryRequest,
): Promise<Run> {
  const { retries = [] } = await run.status();
  const unseen = retries[knownRetries ?? retries.length];
  if (unseen) {
    const message = `This run has been retried meanwhile, as ${unseen}, so nothing more was started.`;
    throw new HttpError(409, "already_retried", message, { run: unseen });
  }
  const { limit, states = [...retriedByDefault] } = request;
  const requestedHosts = new Set<string>();
  for await (const { host } of run.hosts({ limit, states, brief: true })) requestedHosts.add(host);
  await checkNotRunning(fleet, retries, requestedHosts);
  return jobs ? jobs.retry(run.id, request) : run.retry(request);
}

async function checkNotRunning(fleet: Fleet, retries: string[], requestedHosts: Set<string>): Promise<void> {
  for (const id of retries) {
    const retry = await fleet.getRun(id).catch(ignoreExpiredRun);
    if (!retry) continue;
    for await (const { host } of retry.hosts({ states: [...liveStates], brief: true })) {
      if (!requestedHosts.has(host)) continue;
      const message = `Run ${id} is retrying ${host} already, so nothing was started.`;
      throw new HttpError(409, "already_retried", message, { run: id });
    }
    await checkNotRunning(fleet, (await retry.status()).retries ?? [], requestedHosts);
  }
}
