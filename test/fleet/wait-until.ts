import { setTimeout as sleep } from "node:timers/promises";

export interface WaitUntilOptions {
  /** What is awaited, for the error. By default, the condition's source. */
  what?: string;
  /** Milliseconds. It only catches a hang, so it is long. */
  timeout?: number;
}

type Falsy = false | 0 | "" | null | undefined;

/** Polls `condition` until it returns a truthy value, and returns that. If it throws, the wait is rejected. */
export async function waitUntil<T>(
  condition: () => T | Falsy | Promise<T | Falsy>,
  { what = String(condition), timeout = 90_000 }: WaitUntilOptions = {},
): Promise<T> {
  const deadline = Date.now() + timeout;
  for (let delay = 5; ; delay = Math.min(delay * 1.5, 100)) {
    const result = await condition();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`Gave up after ${timeout} ms waiting for: ${what}`);
    await sleep(delay);
  }
}
