import type { ComponentChildren, VNode } from "preact";
import type { RunStatus } from "#controller/api/reports";
import { finalStates, type HostState, hostStates } from "#core/model/outcome";
import type { Counts } from "#core/model/run";
import type { CellKind } from "../../src/live/cells.ts";
import { formatNumber } from "../text/format.ts";
import { Icon } from "./icons.tsx";

export type DisplayState = HostState | CellKind | "paused";

export function getStateLabel(state: DisplayState): string {
  return state === "pending" ? "waiting" : state.replaceAll("_", " ");
}

export function sumCounts(counts: Counts, states: readonly HostState[]): number {
  return states.reduce((sum, state) => sum + (counts[state] ?? 0), 0);
}

export function StateIcon({ state }: { state: DisplayState }): VNode {
  return (
    <span class="mark" data-state={state}>
      <Icon name={state} />
    </span>
  );
}

export function State({
  state,
  label = getStateLabel(state),
}: {
  state: DisplayState;
  label?: string;
}): VNode {
  return (
    <span class="state">
      <StateIcon state={state} />
      {label}
    </span>
  );
}

export function isAwaitingApproval({ pause, cancelling, state }: RunStatus): boolean {
  return state === "paused" && pause?.code === "approval" && !cancelling;
}

export function RunState({ status }: { status: RunStatus }): VNode {
  if (isAwaitingApproval(status)) return <State state="paused" label="awaits approval" />;
  if (status.rejectedBy) return <State state="cancelled" label="rejected" />;
  if (status.state === "finished") {
    const succeededCount = sumCounts(status.counts, ["ok", "skipped"]);
    if (succeededCount === status.total) return <State state="ok" label="finished" />;
    const onlyCancelled = succeededCount + sumCounts(status.counts, ["cancelled"]) === status.total;
    return onlyCancelled ? (
      <State state="cancelled" />
    ) : (
      <State state="failed" label="finished with errors" />
    );
  }
  return status.cancelling ? <State state="cancelled" label="cancelling" /> : <State state={status.state} />;
}

/** Returns the states with a non-zero count: final states first, then live states from latest to earliest. */
export function listPresentStates(counts: Counts): HostState[] {
  const live = hostStates.filter((state) => !(finalStates as readonly string[]).includes(state));
  return [...finalStates, ...live.reverse()].filter((state) => counts[state]);
}

/**
 * A stacked bar. It is hidden from screen readers, because the counts are always shown as text next to it.
 */
export function Bar({ counts, total }: { counts: Counts; total: number }): VNode {
  return (
    <div class="bar" aria-hidden="true">
      {listPresentStates(counts).map((state) => (
        <span key={state} data-state={state} style={{ width: `${(100 * (counts[state] ?? 0)) / total}%` }} />
      ))}
    </div>
  );
}

export function StateCounts({ counts, children }: { counts: Counts; children?: ComponentChildren }): VNode {
  return (
    <div class="tally">
      {listPresentStates(counts).map((state) => (
        <State
          key={state}
          state={state}
          label={`${formatNumber(counts[state] ?? 0)} ${getStateLabel(state)}`}
        />
      ))}
      {children}
    </div>
  );
}
