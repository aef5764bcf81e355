import { setTimeout as sleep } from "node:timers/promises";
import { KeyedSemaphore } from "#ssh/keyed-semaphore";
import type { WorkerCoordinator } from "#ssh/transport";
import type { Store } from "#store/store";

const RETRY_MILLIS = 15;

/** Returns the state that transports share with other workers through Redis: host keys and jump host permits. */
export function createSshCoordination(
  { hostKeys, jumpHosts }: Store,
  permitsPerJumpHost: number,
): WorkerCoordinator {
  const pollingLock = new KeyedSemaphore(1);

  async function waitForPermit(jumpHost: string, signal: AbortSignal): Promise<() => void> {
    for (;;) {
      signal.throwIfAborted();
      const releasePermit = await jumpHosts.tryAcquirePermit(jumpHost, permitsPerJumpHost);
      // A permit that is not released expires.
      if (releasePermit) return () => void releasePermit().catch(() => {});
      await sleep(RETRY_MILLIS * (0.5 + Math.random()));
    }
  }

  return {
    pinHostKey: (host, key) => hostKeys.pin(host, key),
    // For each jump host, only one of this worker's logins polls Redis at a time.
    async acquirePermit(jumpHost, signal) {
      const unlock = await pollingLock.acquirePermit(jumpHost, signal);
      return waitForPermit(jumpHost, signal).finally(unlock);
    },
  };
}
