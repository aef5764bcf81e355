import type { ExecutionLog } from "../fleet/execution-log.ts";

/** Wraps `command` so that it appends its start and end to the execution log, which is in chronological order. */
export function withStartEndMarkers({ path }: ExecutionLog, command: string): string {
  const buildMarker = (word) => `echo "${word} $HOSTWAVE_HOST $HOSTWAVE_RUN" >> ${path}`;
  return `${buildMarker("begin")}; ${command}; ${buildMarker("end")}`;
}

export function readTimeline(executionLog: ExecutionLog) {
  return executionLog.lines().map((line) => {
    const [word, host, run] = line.split(" ");
    return { begins: word === "begin", host, run };
  });
}

export function listStartedHosts(executionLog: ExecutionLog): string[] {
  return readTimeline(executionLog).flatMap(({ begins, host }) => (begins ? [host] : []));
}

/** Returns the highest number of concurrent jobs among the hosts of any one group. */
export function measurePeakConcurrency(
  executionLog: ExecutionLog,
  getGroup = (_host: string): unknown => "all",
): number {
  const running = new Map();
  let peak = 0;
  for (const { begins, host } of readTimeline(executionLog)) {
    const count = (running.get(getGroup(host)) ?? 0) + (begins ? 1 : -1);
    running.set(getGroup(host), count);
    peak = Math.max(peak, count);
  }
  return peak;
}
