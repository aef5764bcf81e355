import type { RunEvent, RunStatus } from "#controller/api/reports";
import type { Counts, Step } from "#core/model/run";
import type { CellKind } from "./cells.ts";

/**
 * The data that the run page renders. The first frame of a stream has every cell, and later frames have only
 * the changes.
 */
export interface Frame {
  status: RunStatus;
  cells: string;
  /** Some cells have not been read yet. */
  loading: boolean;
  /** Seconds since the run was submitted, up to its end. */
  elapsed: number;
  /** Incremented whenever a host's outcome is recorded, which tells the page to refetch outputs. */
  revision: number;
  progress: Progress;
  durations: Durations;
  slowest: SlowEntry[];
  steps: StepSummary[];
  /** The latest of the events that concern the whole run, oldest first. */
  activity: Activity[];
}

/** Cumulative host counts at evenly spaced times, from the submission to `elapsed`. */
export interface Progress {
  started: number[];
  ended: number[];
  /** Those of `ended` that were neither ok nor skipped. */
  unsuccessful: number[];
}

/** `counts[i]` jobs took from `from + i * width` seconds up to the next bin. */
export interface Durations {
  from: number;
  width: number;
  counts: number[];
  median?: number;
  p95?: number;
}

export interface SlowEntry {
  host: string;
  kind: CellKind;
  seconds: number;
  lastLine?: string;
}

export interface StepSummary extends Omit<Step, "batch"> {
  /** Tells apart the steps of a file that is included twice. */
  id: string;
  counts: Counts;
  changed: number;
  /** Hosts that failed it under `ignore_errors`. */
  ignored: number;
  /** Hosts that failed it in a block with a `rescue`. */
  rescued: number;
  items?: { item: string; counts: Counts }[];
}

export type Activity = Exclude<RunEvent, { host: string }>;
