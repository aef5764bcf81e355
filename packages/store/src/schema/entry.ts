import type { ModuleResult } from "#core/model/outcome";
import type { Stream } from "#core/model/output";
import type { JobNumber, StepResult } from "#core/model/run";

// A host's results are a list of entries, one for each transition that produced data. Large values are stored once
// per run, under their hash.

export interface StoredStream {
  hash: string;
  /** The size before truncation. */
  size: number;
  /** The offset at which the tail begins. Omitted if the stream is not truncated. */
  cutAt?: number;
}

export interface StoredJob extends Partial<Record<Stream, StoredStream>> {
  number: JobNumber;
  /** Encrypted. Omitted if it is the target's destination. */
  destination?: string;
}

/** `shows` says that the result's `stdout` and `stderr` are the job's output, and so are not repeated. */
export type StoredResult = ({ keys: ModuleResult } | { hash: string }) & { shows?: "trimmed" | "whole" };

export interface StoredEntry {
  job?: StoredJob;
  /** `item` is part of a rendered step, so it is encrypted. */
  steps?: (Omit<StepResult, "result" | "item"> & { result?: StoredResult; item?: string })[];
  /** The host's own result, in the entry that ended it. */
  result?: StoredResult;
}
