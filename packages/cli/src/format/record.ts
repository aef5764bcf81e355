import type { RunRecord } from "#controller/api/history";
import { truncateText } from "../terminal/text.ts";

/** What a run was, in a table's cell. */
export function describeRecord({ name, job, task = "", module, check, retryOf }: Partial<RunRecord>): string {
  const call = [module !== "shell" && module, truncateText(task, 80)].filter(Boolean).join(" ");
  const what = [name ?? job, call].filter(Boolean).join(": ");
  return [what, check && "(check)", retryOf && `(retry of ${retryOf})`].filter(Boolean).join(" ");
}
