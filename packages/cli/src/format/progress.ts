import type { RunStatus, SlowHost } from "#controller/api/reports";
import type { StepProgress } from "#controller/run/step-progress";
import { finalStates, hostStates } from "#core/model/outcome";
import { formatTable } from "../terminal/table.ts";
import { formatDuration, truncateText } from "../terminal/text.ts";

export function countEndedHosts({ counts }: RunStatus): number {
  return finalStates.reduce((sum, state) => sum + (counts[state] ?? 0), 0);
}

/** `12 running, 40 ok, 1 failed` */
export function describeCounts({ counts, outOfContact }: RunStatus): string {
  const words = hostStates.filter((state) => counts[state]).map((state) => `${counts[state]} ${state}`);
  return `${words.join(", ")}${outOfContact ? ` (${outOfContact} out of contact)` : ""}`;
}

/** `3.2 hosts/s, about 40s left`; empty until there is an estimate. */
export function describeRate({ state, rate, secondsLeft }: RunStatus): string {
  if (!rate) return "";
  const speed = rate >= 0.1 ? `${rate.toFixed(1)} hosts/s` : `${(rate * 60).toFixed(1)} hosts/min`;
  return state === "running" && secondsLeft !== undefined
    ? `${speed}, about ${formatDuration(secondsLeft)} left`
    : speed;
}

export function formatSlowestHosts(slowest: SlowHost[]): string[] {
  const rows = slowest.map(({ host, seconds, lastLine = "" }) => [
    host,
    formatDuration(seconds),
    truncateText(lastLine, 200),
  ]);
  return rows.length > 0 ? formatTable(rows).split("\n") : [];
}

/** `Upgrade the packages  running=2 ok=10` */
export function formatStepProgress(steps: StepProgress[]): string[] {
  const rows = steps.map(({ name, counts }) => {
    const pairs = hostStates.filter((state) => counts[state]).map((state) => `${state}=${counts[state]}`);
    return [name, pairs.join(" ")];
  });
  return rows.length > 0 ? formatTable(rows).split("\n") : [];
}
