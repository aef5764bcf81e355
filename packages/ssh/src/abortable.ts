/** Rejects as soon as `signal` aborts. If `work` resolves after that, its result is passed to `discard`. */
export function raceWithSignal<T>(
  work: Promise<T>,
  signal: AbortSignal,
  discard?: (late: T) => void,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(signal.reason);
    if (signal.aborted) onAbort();
    else signal.addEventListener("abort", onAbort);
    work
      .then((result) => (signal.aborted ? discard?.(result) : resolve(result)), reject)
      .finally(() => signal.removeEventListener("abort", onAbort));
  });
}
