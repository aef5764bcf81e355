import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { Timing, WindowInterval } from "#core/model/plan";
import type { Backend } from "../backend/backend.ts";
import { StoredRun } from "./stored-run.ts";

/** Returns the current or next interval of each set of `windows`. An interval in `previous` is kept until it closes. */
export async function computeWindowIntervals(
  backend: Backend,
  windows: string[][] = [],
  timing: Timing = {},
  previous: WindowInterval[] = [],
): Promise<WindowInterval[]> {
  const [{ findNextOpenInterval }, now] = await Promise.all([
    import("#core/time/maintenance-window"),
    backend.now(),
  ]);
  const intervals = [...previous];
  for (const [index, expressions] of windows.entries()) {
    const interval = previous[index];
    if (interval && now < (interval.closes ?? Number.POSITIVE_INFINITY)) continue;
    intervals[index] = findNextOpenInterval(expressions, Math.max(now, timing.at ?? 0));
    // Each interval takes milliseconds to compute, and a worker must keep sending heartbeats.
    await yieldToEventLoop();
  }
  return intervals;
}

/** Stores when the run's maintenance windows next open and close. */
export async function renewWindowIntervals(backend: Backend, id: string): Promise<void> {
  const run = new StoredRun(backend, id);
  const { metadata, progress } = await run.read();
  const previous = await run.readWindowIntervals(Object.keys(metadata.windows ?? []));
  const intervals = await computeWindowIntervals(backend, metadata.windows, progress.policy.timing, previous);
  await backend.transition("run/renew-windows", { run: id, intervals });
}
