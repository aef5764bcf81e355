import type { LogoutRisks } from "./logout.ts";
import type { Stream } from "./output.ts";
import type { JobNumber } from "./run.ts";
import type { Destination, Origin } from "./target.ts";

/** The properties of a host that `doctor` checks. */
export interface HostCheckResult extends LogoutRisks {
  user: string;
  dir: string;
  /** Undefined if `df` does not report it. */
  freeBytes: number | undefined;
  processGroups: "setsid" | "perl" | "bash";
}

interface JobQuery {
  run: string;
  index: number;
  job: JobNumber;
  /** The entry of the host's results that recorded the job. It is left out while the job is running. */
  entry?: number;
}

/** A request that a worker makes of a host on behalf of a controller, which has no SSH of its own. */
export type HostQuery =
  /** A negative offset counts from the end. */
  | (JobQuery & { kind: "read"; stream: Stream; offset: number; length: number })
  | (JobQuery & { kind: "clean" })
  | { kind: "check"; destination: Destination; origin?: Origin };

export interface HostQueryResponses {
  /** Undefined when the host has no such output, or it may not be shown. */
  read: { base64: string; size: number } | undefined;
  clean: "cleaned" | "running" | "absent";
  check: HostCheckResult;
}
