import type { ComparisonLine } from "#controller/report/comparison";
import type { HostState } from "#core/model/outcome";

/** Hosts that ended the same way. */
export interface OutputGroup {
  id: string;
  count: number;
  /** Host names in range notation, such as `web[001-412,414]`. */
  hosts: string;
  /** The name of one of them. */
  example: string;
  state: HostState;
  rc?: number;
  stdout: string;
  stderr: string;
  message: string;
  /** What the module changed, or would change. */
  diff: string;
  /** The loop items that failed on these hosts. */
  items?: string[];
  /** The difference from the largest successful group, even if the filter hides that group. */
  difference?: ComparisonLine[];
}

export interface Outputs {
  /** Largest first. If there are too many, successful groups are omitted first. */
  groups: OutputGroup[];
  /** The number of groups in all. */
  total: number;
}
