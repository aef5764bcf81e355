// Regroups a play's results, which are stored by host, by step.
import type { HostState } from "#core/model/outcome";
import type { Counts, Step, StepResult } from "#core/model/run";
import type { NamedHostResult } from "../api/reports.ts";

type Hosts = AsyncIterable<NamedHostResult> | NamedHostResult[];

export interface StepProgress extends Pick<Step, "position" | "play" | "name"> {
  /** The number of hosts in each state for this step. Hosts that have not reached it are not counted. */
  counts: Counts;
}

/** Every host's steps, in the order in which the play took them. */
export async function sortStepResults(hosts: Hosts): Promise<(StepResult & { host: string })[]> {
  const results: (StepResult & { host: string })[] = [];
  for await (const { host, steps = [] } of hosts) for (const step of steps) results.push({ ...step, host });
  const getBackgroundRank = ({ afterwards }: StepResult): number => Number(afterwards ?? false);
  return results.sort(
    (a, b) =>
      getBackgroundRank(a) - getBackgroundRank(b) ||
      a.step.batch - b.step.batch ||
      comparePositions(a.step, b.step),
  );
}

export async function summarizeSteps(hosts: Hosts): Promise<StepProgress[]> {
  const rows = new Map<number, StepProgress>();
  for await (const host of hosts) {
    for (const [{ position, play, name }, state] of getStepStates(host)) {
      const row = rows.getOrInsert(position, { position, play, name, counts: {} });
      row.counts[state] = (row.counts[state] ?? 0) + 1;
    }
  }
  return [...rows.values()].sort((a, b) => a.position - b.position);
}

/** Returns the host's state for each step. A loop has the worst state of its items. */
function getStepStates({
  steps = [],
  step: current,
  state: hostState,
}: NamedHostResult): Iterable<[Step, HostState]> {
  const byPosition = new Map<number, [Step, HostState]>();
  for (const { step, state, retriesLeft } of steps) {
    const earlier = byPosition.get(step.position)?.[1] ?? "skipped";
    const isWorse = earlier === "skipped" || (earlier === "ok" && state !== "skipped");
    if (isWorse && retriesLeft === undefined) byPosition.set(step.position, [step, state]);
  }
  if (current) byPosition.set(current.position, [current, hostState]);
  return byPosition.values();
}

function comparePositions(a: Step, b: Step): number {
  if (a.path === undefined || b.path === undefined) return a.position - b.position;
  return Number(a.path > b.path) - Number(a.path < b.path);
}
