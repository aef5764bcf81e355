import type { Destination } from "#core/model/target";
import type { WaitListener } from "#ssh/pool/pool";
import { ConnectError } from "#ssh/transport";
import { StoreError } from "#store/redis/errors";
import type { HostLease } from "#store/runs/lease";
import { toHostError } from "./job-decision.ts";
import type { LoadedRun } from "./run-cache.ts";
import type { WorkerContext } from "./worker-context.ts";

interface ProbeRequest {
  run: LoadedRun;
  lease: HostLease;
  destination: Destination;
  waitListener: WaitListener;
}

/** Checks whether an offline host is reachable. It only logs in, so it needs none of the run's slots or locks. */
export async function probeHost(
  context: WorkerContext,
  { run, lease, ...connectionRequest }: ProbeRequest,
): Promise<void> {
  try {
    await context.pool.use(
      { ...connectionRequest, origin: run.settings.origin, run: run.id },
      async () => {},
    );
  } catch (error) {
    if (error instanceof StoreError || context.signal.aborted) throw error;
    if (error instanceof ConnectError && (error.retry === "later" || error.retry === "busy"))
      return lease.markOffline(toHostError(error));
    // Other failures, such as a rejected login, are permanent. The launch will fail in the same way and report
    // them.
  }
  await lease.markOnline();
}
