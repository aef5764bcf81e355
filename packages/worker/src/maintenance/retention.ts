import { getRemainingResubmitMillis } from "#core/model/scheduled-run";
import type { Store } from "#store/store";
import type { HostPool, HostShell } from "../remote/pool.ts";

/** The delay before retrying a purge that failed, or that a recent claim or a live job prevented. */
const RETRY_MILLIS = 15_000;
const DIRECTORIES_PER_ROUND = 200;

/** For each job directory that has been used, when to next scan it for the files of expired runs. */
type PurgeSchedule = Map<string, number>;

/** Keyed by login and become user, so that a shell which is reopened keeps its schedule. */
const schedules = new WeakMap<HostShell["login"], Map<string | undefined, PurgeSchedule>>();

function getPurgeSchedule({ login, becomeUser }: HostShell): PurgeSchedule {
  return schedules
    .getOrInsertComputed(login, () => new Map())
    .getOrInsertComputed(becomeUser, () => new Map());
}

/** Records that a run with a retention of `keepSeconds` has files in `dir`. */
export function recordRetention(shell: HostShell, dir: string, keepSeconds: number): void {
  const purgeAt = getPurgeSchedule(shell);
  // A directory's first scan is due immediately, to find the files of earlier runs.
  purgeAt.set(dir, Math.min(purgeAt.get(dir) ?? 0, performance.now() + keepSeconds * 1000));
}

/**
 * Removes from hosts the files of runs that Redis no longer has. It opens no connections, so a host is purged when
 * it is next used.
 */
export function purgeExpiredRuns(pool: HostPool, store: Store, storeId: string): void {
  const purge = createPurger(store, storeId);
  let remainingCount = DIRECTORIES_PER_ROUND;
  for (const shell of pool.shells()) {
    for (const dir of listDueDirectories(shell)) {
      // Not awaited, so that a slow host does not delay the others.
      if (shell.requestCount === 0 && remainingCount-- > 0) void purge(shell, dir);
    }
  }
}

/** Purges the directories of a shell that is about to exit, which `purgeExpiredRuns` may never have seen idle. */
export async function purgeBeforeExit(shell: HostShell, store: Store, storeId: string): Promise<void> {
  const purge = createPurger(store, storeId);
  for (const dir of listDueDirectories(shell)) await purge(shell, dir);
}

function listDueDirectories(shell: HostShell): string[] {
  return [...getPurgeSchedule(shell)].filter(([, due]) => due <= performance.now()).map(([dir]) => dir);
}

/** The returned function never rejects, and reads each run's remaining lifetime once. */
function createPurger(store: Store, storeId: string): (shell: HostShell, dir: string) => Promise<void> {
  const lifetimeCache = new Map<string, Promise<number | undefined>>();
  const readLifetime = (run: string): Promise<number | undefined> => {
    const lifetime = lifetimeCache.get(run) ?? store.runIndex.readRemainingLifetime(run);
    lifetimeCache.set(run, lifetime);
    return lifetime;
  };

  return async (shell, dir) => {
    const [{ session }, purgeAt] = [shell, getPurgeSchedule(shell)];
    const scheduleScan = (millis: number): void => {
      purgeAt.set(dir, Math.min(purgeAt.get(dir) ?? 0, performance.now() + millis));
    };
    purgeAt.set(dir, Number.POSITIVE_INFINITY);
    try {
      const runs = await session.listRuns(dir, storeId);
      const lifetimes = await Promise.all(runs.map(readLifetime));
      for (const [index, run] of runs.entries()) {
        // If Redis has lost a scheduled run, only its claims keep the hosts from starting it a second time.
        const lifetime = lifetimes[index] ?? getRemainingResubmitMillis(run);
        if (lifetime !== undefined) scheduleScan(lifetime);
        else if (!(await session.purge(dir, storeId, run))) scheduleScan(RETRY_MILLIS);
      }
    } catch {
      scheduleScan(RETRY_MILLIS);
    }
  };
}
