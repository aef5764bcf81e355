import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

/** Waits, and throws the signal's own reason if it is aborted. */
export async function sleepUnlessAborted(millis: number, signal: AbortSignal | undefined): Promise<void> {
  await sleep(millis, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

/** Calls `listener` when any of the signals aborts. Disposing of the result stops listening. */
export function listenForAbort(signals: (AbortSignal | undefined)[], listener: () => void): Disposable {
  const listeners = new DisposableStack();
  for (const signal of signals) if (signal) listeners.use(addAbortListener(signal, listener));
  return listeners;
}

/** Settles as `work` does, or rejects with the reason of the first signal that aborts. */
export async function withAbortSignals<Result>(
  work: Promise<Result>,
  signals: (AbortSignal | undefined)[],
): Promise<Result> {
  const aborted = Promise.withResolvers<never>();
  const check = (): void => {
    const signal = signals.find((signal) => signal?.aborted);
    if (signal) aborted.reject(signal.reason);
  };
  using _listeners = listenForAbort(signals, check);
  check();
  return await Promise.race([aborted.promise, work]);
}
