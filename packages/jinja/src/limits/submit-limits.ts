// The limits of templates that are rendered at submit, where no separate thread can be terminated.
import { LRUCache } from "lru-cache";
import { HostwaveError } from "#core/errors";
import {
  createStopError,
  createStopReason,
  type EvaluationMonitor,
  type StopReason,
  TIME_LIMIT_SECONDS,
  toRepeatedReason,
} from "./limits.ts";

/**
 * After a template has been stopped on N hosts, its budget is this divided by N, and double that on the
 * second attempt.
 */
const REPEAT_MILLIS = 128;
const MIN_BUDGET_MILLIS = 2;
/** Long enough to reach a run's next host, and short enough for a later run to get the full time again. */
const STOPPED_TEMPLATE_TTL_MILLIS = 10_000;

export function createSubmitMonitor(seconds = TIME_LIMIT_SECONDS): EvaluationMonitor {
  const stoppedTemplates = new LRUCache<string, { reason: StopReason; hosts: number }>({
    max: 100,
    ttl: STOPPED_TEMPLATE_TTL_MILLIS,
  });
  return {
    onStart(template, attempt) {
      const stopped = stoppedTemplates.get(template);
      return stopped ? attempt * Math.max(REPEAT_MILLIS / stopped.hosts, MIN_BUDGET_MILLIS) : seconds * 1000;
    },
    onInterrupt({ template, expression, limit, attempt }) {
      const previous = stoppedTemplates.get(template);
      // A process-wide pause can consume so small a budget, but rarely twice in a row, so retry once.
      if (previous && attempt === 1) return;
      const reason = previous?.reason ?? createStopReason(limit, seconds);
      stoppedTemplates.set(template, { reason, hosts: (previous?.hosts ?? 0) + 1 });
      const { code, message } = createStopError(expression, previous ? toRepeatedReason(reason) : reason);
      throw new HostwaveError(code, message);
    },
  };
}
