import pLimit from "p-limit";
import { HostwaveError } from "#core/errors";
import { type HostError, isFinal } from "#core/model/outcome";
import { DEFAULT_ZONE } from "#core/model/run";
import { StoreError } from "#store/redis/errors";
import type { StoredRun } from "#store/runs/stored-run";
import type { IndexedHost } from "#store/schema/records";
import type { SteerHostsOptions } from "../api/fleet.ts";
import type { CleanupReport } from "../api/reports.ts";
import { type Context, getUserName } from "../context/context.ts";
import { selectHosts } from "../run/select.ts";

const HOST_CONCURRENCY = 32;

const JOB_RUNNING_ERROR: HostError = {
  code: "job_running",
  message: "its job may still be running, so its files were left.",
};

export async function cleanUpHosts(
  { hostQueries }: Context,
  run: StoredRun,
  { limit, by = getUserName(), signal }: SteerHostsOptions & { signal?: AbortSignal },
): Promise<CleanupReport> {
  const results = run.createResultReader();

  async function cleanUpHost({
    index,
    state,
    entryCount = 0,
    zone = DEFAULT_ZONE,
  }: IndexedHost): Promise<HostError | undefined> {
    if (!isFinal(state) || state === "unknown") return JOB_RUNNING_ERROR;
    try {
      const worker = await run.locateHost(index);
      const entries = await results.readEntries(
        Array.from({ length: entryCount }, (_, entry) => ({ index, entry })),
      );
      for (const [entry, { job }] of entries.entries()) {
        const query = job && ({ kind: "clean", run: run.id, index, job: job.number, entry } as const);
        if (query && (await hostQueries.send(query, { zone, worker, signal })) === "running")
          return JOB_RUNNING_ERROR;
      }
      return undefined;
    } catch (error) {
      if (!(error instanceof HostwaveError) || error instanceof StoreError) throw error;
      return { code: error.code, message: error.message };
    }
  }

  const hosts = await selectHosts(run, { limit }, ({ job }) => job !== undefined);
  const errors = await pLimit(HOST_CONCURRENCY).map(hosts, cleanUpHost);
  const cleaned = hosts.filter((_, offset) => !errors[offset]).map(({ name }) => name);
  const left = hosts.flatMap(({ name }, offset) => (errors[offset] ? [[name, errors[offset]]] : []));
  await run.appendEvent({ type: "steered", action: "cleanup", by, hosts: cleaned.length });
  return { cleaned, left: Object.fromEntries(left) };
}
