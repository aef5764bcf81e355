import { HostwaveError } from "#core/errors";
import type { Store } from "#store/store";
import type { Fleet } from "../api/fleet.ts";
import type { RunStatus } from "../api/reports.ts";
import { readRunStatus } from "./status.ts";

const RUNS_PER_READ = 50;

export async function listRuns(
  store: Store,
  { limit = RUNS_PER_READ, before, search = "" }: NonNullable<Parameters<Fleet["runs"]>[0]>,
): Promise<RunStatus[]> {
  const words = search.split(/\s+/).filter(Boolean);
  const found: RunStatus[] = [];
  for (let from = before; found.length < limit;) {
    const ids = await store.runIndex.listRunIds(RUNS_PER_READ, from);
    const statuses = await readRunStatuses(store, ids);
    const matching = await Promise.all(statuses.map((status) => matchesSearch(store, status, words)));
    found.push(...statuses.filter((_, index) => matching[index]));
    if (ids.length < RUNS_PER_READ) break;
    from = ids.at(-1);
  }
  return found.slice(0, limit);
}

/** Leaves out the runs that have expired. */
export async function readRunStatuses(store: Store, ids: string[]): Promise<RunStatus[]> {
  const [workers, now] = await Promise.all([store.workerRegistry.listLive(), store.backend.now()]);
  const reading = ids.map((id) =>
    readRunStatus(store.getRunForDisplay(id), workers, now).catch(ignoreExpiredRun),
  );
  return (await Promise.all(reading)).filter((status) => status !== undefined);
}

export function ignoreExpiredRun(error: unknown): undefined {
  if (error instanceof HostwaveError && error.code === "run_not_found") return undefined;
  throw error;
}

/** Each of `words` must occur in the run's description, or be a host state, a prefix of its date, or a host name. */
async function matchesSearch(store: Store, status: RunStatus, words: string[]): Promise<boolean> {
  const { run, state, name, job, target, module, task, startedBy, counts, createdAt } = status;
  const text = [run, state, name, job, target, module, task, `${startedBy.user}@${startedBy.machine}`]
    .join("\n")
    .toLowerCase();
  for (const word of words) {
    const lower = word.toLowerCase();
    const isDate = /^\d{4}-\d\d/.test(word) && createdAt.startsWith(word);
    if (text.includes(lower) || Object.hasOwn(counts, lower) || isDate) continue;
    if (!(await store.getRun(run).findHost(word).catch(ignoreExpiredRun))) return false;
  }
  return true;
}
