import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "#controller/api/fleet";
import { waitUntil } from "../fleet/wait-until.ts";
import type { WorkerProcess } from "../fleet/worker.ts";
import type { SoakContext } from "./context.ts";

interface Job {
  run: Run;
  host: string;
  jid: string;
}

/**
 * Ends the busiest worker other than the long-lived one, and starts another. Returns the seconds until the last of
 * its running jobs was polled again, or undefined if it had none.
 */
export async function replaceWorker(
  context: SoakContext,
  signal: NodeJS.Signals,
): Promise<number | undefined> {
  const { fleet, longLivedWorker, frozen } = context;
  const candidates = await Promise.all(
    fleet.workers
      .filter((worker) => worker.running && worker !== longLivedWorker && !frozen.has(worker))
      .map(async (worker) => ({ worker, jobs: await listRunningJobs(context, worker) })),
  );
  const [victim] = candidates.sort((a, b) => b.jobs.length - a.jobs.length);
  if (!victim) throw new Error("the workers have ended by themselves");

  const { worker, jobs } = victim;
  const diedAt = Date.now();
  worker.signal(signal);
  const replacing = fleet.startWorker();
  const seenAt = Math.max(...(await Promise.all(jobs.map((job) => waitForNextPoll(job, diedAt)))));
  await (signal === "SIGSTOP" ? worker.kill() : worker.finished);
  await replacing;
  return seenAt > diedAt ? (seenAt - diedAt) / 1000 : undefined;
}

/** Returns when the job was first polled or ended after the time `after`. */
function waitForNextPoll({ run, host, jid }: Job, after: number): Promise<number> {
  return waitUntil(async () => {
    // Polls are 15 s apart, so looking rarely misses none, and takes no time from the workers.
    await sleep(1000);
    const { polledAt = "", endedAt, ...now } = await run.host(host);
    if (Date.parse(polledAt) > after) return Date.parse(polledAt);
    if (endedAt) return Date.parse(endedAt);
    // A host in a play that has moved on keeps no time of that, and may wait long for the others.
    return (now.state !== "running" || now.jid !== jid) && Date.now();
  });
}

/** Those behind a relay are left out: they may be waiting on a half-open connection. */
async function listRunningJobs(
  { fleet, library, relays }: SoakContext,
  worker: WorkerProcess,
): Promise<Job[]> {
  const ids = (await fleet.redis.command("SMEMBERS", `hostwave:worker:${worker.id}:hosts`)) as string[];
  const jobs = await Promise.all(
    ids.map(async (id) => {
      const [reference = "", index] = id.split(" ");
      const run = await library.getRun(reference);
      const host = fleet.hosts[Number(index)] as string;
      const { state, outOfContact, jid } = await run.host(host);
      return state === "running" && !outOfContact && !relays[Number(index)] ? [{ run, host, jid }] : [];
    }),
  );
  return jobs.flat();
}
