import type { RunEvent } from "#controller/api/reports";
import { type OutcomeGroup, OutcomeGrouper } from "#controller/report/grouping";
import { type FinalState, finalStates } from "#core/model/outcome";
import type { Counts, Step } from "#core/model/run";
import type { StepSummary } from "./frame.ts";
import { formatItemLabel } from "./message.ts";

/** Limits on the listed loop items. Failed items have the higher limit. The host's page lists all items. */
const MAX_LISTED_ITEMS = 20;
const MAX_LISTED_FAILED_ITEMS = 50;
const HANDLINGS = [undefined, "ignored", "rescued"] as const;

type StepEvent = Extract<RunEvent, { type: "step" }>;

interface Row {
  id: string;
  step: Step;
  /** Each host's index into `finalStates`, or -1 until it has completed the step. */
  states: Int8Array;
  /** Each host's index into `HANDLINGS`. */
  handlings: Uint8Array;
  /** 1 for each host that the step changed. */
  changed: Uint8Array;
  outcomes: OutcomeGrouper;
  /** The label of the failed loop item, by host name. */
  failedItems: Map<string, string>;
  items: Map<string, Counts>;
}

/** The state of each host of a play in each step. A loop counts once, by its worst item, and lists its items. */
export class StepTable {
  readonly #rows = new Map<string, Row>();
  /** The step whose job each host is running. */
  readonly #running: (Row | undefined)[];

  constructor(total: number) {
    this.#running = new Array(total).fill(undefined);
  }

  apply(event: RunEvent): void {
    if (event.type === "started" && event.step) this.#running[event.index] = this.#getOrCreateRow(event.step);
    else if (event.type === "step") this.#record(event);
    else if ("state" in event) this.#running[event.index] = undefined;
  }

  /** Returns the steps that at least one host has reached, in play order. */
  getSummaries(): StepSummary[] {
    return [...this.#rows.values()]
      .sort((a, b) => compareSteps(a.step, b.step))
      .map((row) => this.#summarizeRow(row));
  }

  getGroups(id: string): OutcomeGroup[] {
    return this.#rows.get(id)?.outcomes.getGroups() ?? [];
  }

  /** Returns the loop items that failed on `hosts`. */
  getFailedItems(id: string, hosts: string[]): string[] {
    const { failedItems } = this.#rows.get(id) ?? {};
    return [...new Set(hosts.flatMap((host) => failedItems?.get(host) ?? []))].slice(0, MAX_LISTED_ITEMS);
  }

  #record(event: StepEvent): void {
    const { index, state } = event;
    if (event.retriesLeft !== undefined) return;
    if (!event.afterwards) this.#running[index] = undefined;
    const { states, handlings, changed, outcomes, items, failedItems } = this.#getOrCreateRow(event.step);
    if (state === "ok" && event.result?.changed) changed[index] = 1;
    const item = event.item === undefined ? undefined : formatItemLabel(event.item);
    const isFailure = getSeverity(state) > getSeverity("ok");
    if (
      item !== undefined &&
      (items.has(item) || items.size < (isFailure ? MAX_LISTED_FAILED_ITEMS : MAX_LISTED_ITEMS))
    ) {
      const counts = items.get(item);
      items.set(item, { ...counts, [state]: (counts?.[state] ?? 0) + 1 });
    }
    if (getSeverity(state) < getSeverity(finalStates[states[index] ?? -1])) return;
    states[index] = finalStates.indexOf(state);
    handlings[index] = HANDLINGS.indexOf(event.ignored ? "ignored" : event.rescued ? "rescued" : undefined);
    outcomes.add(event);
    if (item !== undefined && isFailure) failedItems.set(event.host, item);
  }

  #summarizeRow(row: Row): StepSummary {
    const { batch: _, ...step } = row.step;
    const summary: StepSummary = { ...step, id: row.id, counts: {}, changed: 0, ignored: 0, rescued: 0 };
    row.states.forEach((stateIndex, index) => {
      const state = this.#running[index] === row ? "running" : finalStates[stateIndex];
      if (state === undefined) return;
      summary.counts[state] = (summary.counts[state] ?? 0) + 1;
      summary.changed += row.changed[index] ?? 0;
      const handling = HANDLINGS[row.handlings[index] ?? 0];
      if (handling && state !== "running") summary[handling]++;
    });
    if (row.items.size > 0) summary.items = Array.from(row.items, ([item, counts]) => ({ item, counts }));
    return summary;
  }

  #getOrCreateRow(step: Step): Row {
    const total = this.#running.length;
    const id = step.path === undefined ? String(step.position) : `${step.position}-${step.path}`;
    const row = this.#rows.get(id) ?? {
      id,
      step,
      states: new Int8Array(total).fill(-1),
      handlings: new Uint8Array(total),
      changed: new Uint8Array(total),
      outcomes: new OutcomeGrouper(),
      failedItems: new Map(),
      items: new Map(),
    };
    this.#rows.set(id, row);
    return row;
  }
}

/** A path orders the steps of one play, and the batch in which a step was first seen orders the plays. */
function compareSteps(a: Step, b: Step): number {
  if (a.path === undefined || b.path === undefined) return a.position - b.position;
  return a.batch - b.batch || Number(a.path > b.path) - Number(a.path < b.path);
}

function getSeverity(state: FinalState | undefined): number {
  if (state === undefined || state === "skipped") return 0;
  return state === "ok" ? 1 : state === "unknown" ? 2 : 3;
}
