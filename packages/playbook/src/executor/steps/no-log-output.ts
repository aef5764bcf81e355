// The output of `no_log` jobs stays on the host while a replay may need it, and is removed when the host ends.
import type { JobResult, JobSpec, StoredOutput, Transition } from "../../plan/program.ts";
import type { HostContext, NextState } from "../state/host-context.ts";
import { getJid } from "./background.ts";

const LIST_NAME = "no_log outputs";

/** Adds the job that has just ended to the host's journal, if it has output to remove. */
export function trackNoLogOutput(host: HostContext, job: JobSpec, { jobDirectory }: JobResult): void {
  // A job with a `backgroundHandle` was added when it started.
  if (!job.hidden || job.backgroundHandle || jobDirectory === undefined) return;
  const output: StoredOutput = { jid: getJid(host, job), dir: jobDirectory, destination: job.destination };
  host.recordChange({ appended: { [LIST_NAME]: [output] } });
}

/**
 * Adds the tracked outputs to a transition that ends the host. The worker removes them before it stores that
 * transition, so the last job's result is first stored in a separate transition. A killed worker then loses
 * neither.
 */
export function planOutputRemoval(
  host: HostContext,
  next: NextState,
  jobResult: JobResult | undefined,
): Pick<Transition, "next" | "outputsToRemove"> {
  const outputs = host.variables.lists[LIST_NAME] as StoredOutput[] | undefined;
  if (next.kind !== "end" || !outputs) return { next };
  // An unknown job must end its host in the same transition, for `refresh`. It is not among `outputs`.
  if (jobResult && next.outcome.state !== "unknown") return { next: { kind: "continue" } };
  host.recordChange({ lists: { [LIST_NAME]: [] } });
  return { next, outputsToRemove: outputs };
}
