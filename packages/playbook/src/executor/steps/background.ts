// Jobs started with `poll: 0`. A host does not finish until the end of each such job has been observed.

import { buildAsyncStatusOutcome } from "#ansible/modules/jobs/async-status";
import type { Outcome } from "#core/model/outcome";
import { formatJid } from "#core/model/run";
import type { JobSpec } from "../../plan/program.ts";
import type { HostContext } from "../state/host-context.ts";
import type { BackgroundJob } from "../state/play-state.ts";
import { redactOutcome } from "./redact.ts";

export function getJid({ run, progress }: HostContext, { number }: JobSpec): string {
  return formatJid(run.id, progress.index, number);
}

export function findBackgroundJob(host: HostContext, jid: string): BackgroundJob | undefined {
  return host.playState.background.find(({ job }) => getJid(host, job) === jid);
}

/** Records the `async_status` result for one of the host's background jobs, and returns the outcome to report. */
export function handleStatusOutcome(host: HostContext, { action }: JobSpec, outcome: Outcome): Outcome {
  if (action.module !== "async_status" || !outcome.result?.finished) return outcome;
  const queriedJob = findBackgroundJob(host, action.jid);
  // A cleanup leaves the job's claim on the host, which would otherwise look like a job with empty output.
  if (queriedJob?.erased) return buildAsyncStatusOutcome(action, { kind: "absent" });
  if (queriedJob) Object.assign(queriedJob, { ended: true, erased: "erased" in outcome.result });
  return outcome;
}

export function followBackgroundJob({ playState }: HostContext): { kind: "continue" } {
  const { job, handle: backgroundHandle } = playState.background.find(({ ended }) => !ended) as BackgroundJob;
  playState.job = { ...job, background: false, backgroundHandle };
  return { kind: "continue" };
}

/** Reports a background job's outcome. As in Ansible, a failure that no task queried does not fail the host. */
export function handleBackgroundJobOutcome(host: HostContext, job: JobSpec, outcome: Outcome): undefined {
  const { playState } = host;
  const jid = getJid(host, job);
  const entry = findBackgroundJob(host, jid) as BackgroundJob;
  entry.ended = true;
  const redactedOutcome = redactOutcome(outcome, host.decryptedSecrets, job.hidden);
  const { state } = outcome;
  const ignored = state === "failed" || state === "timed_out" || state === "lost";
  host.steps.push({
    step: entry.step,
    ...redactedOutcome,
    jid,
    afterwards: true,
    ...(ignored && { ignored }),
  });
  if (state === "cancelled") return host.removeFromPlay("cancelled", redactedOutcome);
  if (state !== "unknown") return undefined;
  // The job may still be running, so `unknown` overrides any earlier exit outcome of the host.
  host.removeFromPlay("failed", redactedOutcome);
  playState.exit &&= { ...playState.exit, outcome: redactedOutcome };
  return undefined;
}
