import type { JobStatus } from "#core/model/job";
import type { ModuleResult, Outcome } from "#core/model/outcome";
import { buildOutputFields } from "#core/model/output";
import { type Action, type AsyncStatusAction, isOutputInternal } from "../model/action.ts";
import { buildFailure } from "../scripts/result.ts";
import { buildJobOutcome } from "./outcome.ts";

/** Used to interpret the output of a job whose action is unknown. */
export const DEFAULT_ACTION: Action = { module: "shell", line: "", trim: true };

/**
 * Returns the outcome of `async_status`. `jid` is the job's jid on this host, and `original` is the action that
 * it ran. For `cleanup`, `status` was read before the cleanup, which the caller performs if the outcome is `ok`.
 */
export function buildAsyncStatusOutcome(
  { jid, mode }: Pick<AsyncStatusAction, "jid" | "mode">,
  status: JobStatus,
  original: Action = DEFAULT_ACTION,
  { directory, startedAt }: { directory?: string; startedAt?: number } = {},
): Outcome {
  const outcome =
    mode === "cleanup" ? buildCleanupOutcome(jid, status) : buildStatusOutcome(status, original, startedAt);
  const finished = status.kind !== "running" && status.kind !== "draining";
  const started = status.kind !== "withdrawn";
  const result = { stdout: "", stderr: "", ...outcome.result, ansible_job_id: jid, started, finished };
  return { ...outcome, result: { ...result, ...(mode === "status" && buildResultsFileKey(directory, jid)) } };
}

/** Playbooks delete `results_file`, so it names the job's stdout and never its claim, which prevents a second start. */
export function buildResultsFileKey(directory: string | undefined, jid: string): ModuleResult {
  return directory === undefined ? {} : { results_file: `${directory}/${jid}.out` };
}

function buildStatusOutcome(status: JobStatus, original: Action, startedAt?: number): Outcome {
  switch (status.kind) {
    case "absent":
      return buildFailure("job_not_found", "could not find job");
    case "withdrawn":
      return buildFailure("job_cancelled", "The job was cancelled before it started.");
    case "running":
    case "draining":
      return { state: "ok", started: true, result: { changed: false, stdout: "", stderr: "" } };
    case "gone": {
      const cause = status.reason === "rebooted" ? "the host rebooted" : "it was killed";
      const outputKeys = isOutputInternal(original) ? {} : buildOutputFields(status.output);
      const suffix = status.explanation ? `, as ${status.explanation}` : ".";
      return buildFailure("job_lost", `The job is gone with no result: ${cause}${suffix}`, outputKeys);
    }
    case "exited": {
      const outcome = buildJobOutcome(original, { ...status, startedAt });
      // The status query itself completed, even if the queried job was stopped or skipped.
      const state = outcome.state === "ok" || outcome.state === "skipped" ? "ok" : "failed";
      return { ...outcome, state, started: true };
    }
  }
}

function buildCleanupOutcome(jid: string, { kind }: JobStatus): Outcome {
  if (kind === "absent") return buildFailure("job_not_found", "could not find job");
  if (kind === "running" || kind === "draining") {
    return buildFailure(
      "job_running",
      "The job is still running; wait for it or cancel it before cleaning up.",
    );
  }
  return { state: "ok", started: true, result: { changed: false, erased: jid } };
}
