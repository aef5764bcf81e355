import { setTimeout as sleep } from "node:timers/promises";
import type { Destination } from "#core/model/target";
import { ConnectError } from "#ssh/transport";
import type { HostPool } from "../remote/pool.ts";
import type { LoadedRun } from "./run-cache.ts";

const FIRST_DELAY_MILLIS = 500;

export interface UntrackedJob {
  run: LoadedRun;
  index: number;
  jid: string;
  destination: Destination;
}

/**
 * Polls a job whose files are missing, and releases its host's lock when it has no processes left. If this worker
 * stops first, or the host cannot list them, the lock remains until `hostwave give-up`.
 */
export async function watchUntrackedJob(
  job: UntrackedJob,
  pool: HostPool,
  signal: AbortSignal,
): Promise<void> {
  const { run, index, jid, destination } = job;
  const connectionRequest = { destination, origin: run.settings.origin };
  for (let delay = FIRST_DELAY_MILLIS; ; delay *= 1.5) {
    if (!(await run.stored.readHosts([index]))[0]?.untracked) return;
    const isAlive = await pool
      .use(connectionRequest, ({ session }) => session.hasProcesses(jid))
      .catch(assumeAlive);
    if (isAlive === undefined) return;
    if (!isAlive) return run.stored.control.endUntrackedJob(index, jid);
    await sleep(Math.min(delay, run.settings.pollInterval * 1000), undefined, { signal });
  }
}

function assumeAlive(error: unknown): true {
  if (error instanceof ConnectError && error.retry !== "never") return true;
  throw error;
}
