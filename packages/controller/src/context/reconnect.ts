import { HostwaveError } from "#core/errors";
import type { Context } from "./context.ts";
import { sleepUnlessAborted } from "./signals.ts";

const MAX_OUTAGE_MILLIS = 120_000;
const RETRY_MILLIS = 250;

/** Retries a read while Redis restarts or fails over, so that following a run survives it. */
export async function retryOnRedisOutage<Result>(
  context: Context,
  signal: AbortSignal | undefined,
  read: () => Promise<Result>,
): Promise<Result> {
  const deadline = performance.now() + MAX_OUTAGE_MILLIS;
  for (;;) {
    try {
      return await read();
    } catch (error) {
      signal?.throwIfAborted();
      context.signal.throwIfAborted();
      const isTemporary = error instanceof HostwaveError && error.code === "redis_unavailable";
      if (!isTemporary || performance.now() > deadline) throw error;
      await context.ensureLocalStack?.();
      await sleepUnlessAborted(RETRY_MILLIS, signal);
    }
  }
}
