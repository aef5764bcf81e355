import { createContext, Script } from "node:vm";

/** An attempt that has used this share of its CPU budget is not repeated. */
const MIN_BUDGET_SHARE = 0.8;
const MAX_TIMEOUT_GROWTH = 16;

let sandbox: { script: Script; context: { work?: () => void } } | undefined;

/**
 * Runs synchronous work, such as a user's regular expression, with a budget of `millis` of CPU time. Returns
 * undefined if it exceeds that, and otherwise the result and the CPU time of the work itself. `work` may be
 * interrupted and called again.
 */
export function runWithCpuBudget<Result>(
  millis: number,
  work: () => Result,
): { result: Result; millis: number } | undefined {
  sandbox ??= { script: new Script("work()"), context: createContext() };
  const { script, context } = sandbox;
  let startMillis: number | undefined;
  let done: { result: Result; millis: number } | undefined;
  context.work = () => {
    startMillis = getThreadCpuMillis();
    done = { result: work(), millis: getThreadCpuMillis() - startMillis };
  };
  // The timeout of `vm` is wall time, so it grows until an attempt has had the budget on a throttled CPU too.
  for (let timeout = Math.max(1, millis); !done; startMillis = undefined) {
    try {
      script.runInContext(context, { timeout: Math.ceil(timeout) });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      // The timer is another thread, and can fire before the work begins.
      if (startMillis === undefined) continue;
      const usedMillis = getThreadCpuMillis() - startMillis;
      if (usedMillis >= millis * MIN_BUDGET_SHARE) break;
      timeout *= Math.min(millis / usedMillis, MAX_TIMEOUT_GROWTH);
    }
  }
  context.work = undefined;
  return done;
}

/** Returns the CPU time that the calling thread has used. */
export function getThreadCpuMillis(): number {
  return convertToMillis(process.threadCpuUsage());
}

export function convertToMillis({ user, system }: NodeJS.CpuUsage): number {
  return (user + system) / 1000;
}
