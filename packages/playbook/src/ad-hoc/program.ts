// The program of an ad hoc run: the jobs of one module call.

import { applyConnectTimeout, type NextJob } from "#ansible/modules/model/call";
import type { CallState } from "#ansible/modules/run-call";
import type { Outcome } from "#core/model/outcome";
import { maskOutcome } from "#jinja/values/mask";
import type { HostProgress, Program, Transition } from "../plan/program.ts";
import type { TaskPlan, TaskStart } from "../plan/run-plan.ts";

/** The host's current job. It is stored only in a call of several jobs. */
type AdHocState = NextJob<CallState>;

export function createAdHocProgram(plan: TaskPlan): Program<AdHocState> {
  function getTaskStart({ target }: HostProgress<AdHocState>): TaskStart {
    const hostStart = target as TaskStart;
    return hostStart.action || hostStart.outcome ? hostStart : plan;
  }

  return {
    getCurrentJob(progress) {
      const { destination, error } = progress.target;
      const start = getTaskStart(progress);
      const job: Partial<AdHocState> = progress.playState ?? { action: start.action, ...start.job };
      // A delayed first job is scheduled by `advance`, which stores it in `playState`.
      if (!job.action || !destination || error || (job.afterSeconds && !progress.playState)) return undefined;
      const limits = [plan.timeLimit, job.timeLimit].filter((limit) => limit !== undefined);
      const timeLimit = limits.length > 0 ? Math.min(...limits) : undefined;
      return {
        number: job.key || 0,
        action: job.action,
        destination: applyConnectTimeout(destination, job),
        timeLimit,
        hidden: job.hidden,
      };
    },

    async advance(progress, jobResult) {
      const { error } = progress.target;
      const { action, job, outcome } = getTaskStart(progress);
      if (error) return { next: { kind: "end", outcome: { state: "failed", started: false, error } } };
      if (!jobResult) {
        if (action && job) return continueWithJob({ kind: "job", action, ...job });
        return { next: { kind: "end", outcome: outcome ?? { state: "failed", started: false } } };
      }
      const currentJob = progress.playState ?? { action, ...job };
      const endCall = (result: Outcome): Transition<AdHocState> => ({
        next: { kind: "end", outcome: maskOutcome(result, currentJob.action?.secrets) },
      });
      if (!currentJob.state || !plan.module) return endCall(jobResult.outcome);
      const { continueCall } = await import("#ansible/modules/run-call");
      const context = { now: Date.now(), getModuleDefaults: () => ({}) };
      const next = continueCall(
        plan.module,
        { state: currentJob.state, outcome: jobResult.outcome },
        context,
      );
      return next.kind === "job" ? continueWithJob(next) : endCall(next.outcome);
    },
  };
}

function continueWithJob(job: AdHocState): Transition<AdHocState> {
  return { playState: job, next: { kind: "continue", afterSeconds: job.afterSeconds } };
}
