// Executes one step on one host: each item of its loop, and each attempt at an item.

import { buildResultsFileKey } from "#ansible/modules/jobs/async-status";
import { HostwaveError } from "#core/errors";
import type { HostError, ModuleResult, Outcome } from "#core/model/outcome";
import type { Step as StepHeading } from "#core/model/run";
import {
  buildErrorOutcome,
  evaluateResultConditions,
  getSkipOutcome,
  toOutcome,
} from "../../evaluation/conditions.ts";
import { renderDisplayName, renderNumber } from "../../evaluation/keywords.ts";
import { renderLoopItems } from "../../evaluation/loop.ts";
import type { CompletedItem } from "../../plan/playbook-plan.ts";
import type { JobResult, JobSpec } from "../../plan/program.ts";
import { advanceControllerAction } from "../actions/registry.ts";
import { getTimeoutResult } from "../actions/task-timeout.ts";
import { getCompletedItems, matchCompletedItems, mergeCompletedItems } from "../state/completed-items.ts";
import type { HostContext, NextState } from "../state/host-context.ts";
import type { CurrentStep } from "../state/play-state.ts";
import { decideRunOnce } from "../state/run-once.ts";
import type { StepPosition } from "../state/traversal.ts";
import { StepScope } from "../variables/step-scope.ts";
import { getJid, handleStatusOutcome } from "./background.ts";
import { advanceModuleCall } from "./module-call.ts";
import { type ItemDetails, StepRecorder } from "./step-recorder.ts";

type CompletedJob = JobResult & { job: JobSpec };

export class StepExecutor {
  readonly #host: HostContext;
  readonly #position: StepPosition;
  readonly #scope: StepScope;
  readonly #recorder: StepRecorder;

  constructor(host: HostContext, position: StepPosition) {
    this.#host = host;
    this.#position = position;
    this.#scope = new StepScope(host, position);
    this.#recorder = new StepRecorder(host, position, this.#scope);
  }

  get #current(): CurrentStep {
    return this.#host.playProgress.step as CurrentStep;
  }

  describeStep(): StepHeading {
    return this.#recorder.describeStep();
  }

  getThrottle(): number | undefined {
    const { throttle } = this.#position.keywords;
    if (throttle === undefined) return undefined;
    return (
      Math.floor(this.#scope.evaluateOr(1, (scope) => renderNumber("throttle", throttle, scope) ?? 0)) ||
      undefined
    );
  }

  isRunOnce(): boolean {
    return this.#scope.getBoolean("run_once", this.#position.keywords.runOnce, true);
  }

  /** `isLeader` is true if the host runs the step on behalf of its batch. */
  begin(isLeader: boolean): undefined {
    const [host, { task, path, keywords }] = [this.#host, this.#position];
    const current = this.#initializeStep();
    current.fatal =
      (isLeader && host.isLockstep) ||
      this.#scope.getBoolean("any_errors_fatal", keywords.anyErrorsFatal, true);
    if (isLeader) {
      current.isLeader = true;
      host.playState.leaderStep = {
        batch: host.playProgress.batch,
        path,
        round: host.peers.round,
        state: "running",
        variableNames: {},
      };
    }
    try {
      const scope = this.#scope.create();
      current.name = renderDisplayName(current.name, scope);
      return task.loop && this.#beginLoop(renderLoopItems({ ...task, loop: task.loop }, scope));
    } catch (error) {
      // `when: users is defined` guards `loop: "{{ users }}"` too.
      const errorOutcome = buildErrorOutcome(error);
      return this.#recorder.endItem(
        this.#scope.evaluateOr(undefined, (scope) => getSkipOutcome(keywords, scope)) ?? errorOutcome,
      );
    }
  }

  /** Advances the current attempt. Returns undefined if it completed without a job or a delay. */
  runAttempt(completedJob?: CompletedJob): NextState | undefined {
    const [host, current, { task, keywords }] = [this.#host, this.#current, this.#position];
    host.hasEvaluated = true;
    const details = completedJob && {
      jid: getJid(host, completedJob.job),
      hidden: completedJob.job.hidden,
      secrets: completedJob.job.action.secrets,
    };
    if (host.progress.cancelled && !completedJob) return this.#recorder.abandonStep(CANCELLED_OUTCOME);
    try {
      const scope = this.#scope.create();
      const isNewItem = current.attempt === 1 && !current.call;
      const earlyOutcome = isNewItem && (this.#getResumedOutcome() ?? getSkipOutcome(keywords, scope));
      if (earlyOutcome) return this.#recorder.endItem(earlyOutcome);
      if (task.call.kind === "error") throw new HostwaveError(task.call.error.code, task.call.error.message);

      const call = { host, position: this.#position, stepScope: this.#scope, scope, current };
      const next =
        getTimeoutResult(call) ??
        (task.call.kind === "module" || task.call.kind === "computed"
          ? advanceModuleCall(call, completedJob)
          : advanceControllerAction(call));
      if (next.kind === "done") return this.#evaluateOutcome(next.outcome, details);
      return this.yieldStep(next.afterSeconds);
    } catch (error) {
      const errorOutcome = buildErrorOutcome(error, completedJob?.outcome);
      return completedJob && !hasResult(completedJob.outcome)
        ? this.#recorder.abandonStep(completedJob.outcome, details?.jid)
        : this.#endItem(errorOutcome, details);
    }
  }

  handleJobResult({ job, backgroundHandle, outcome, jobDirectory }: CompletedJob): NextState | undefined {
    const host = this.#host;
    const jid = getJid(host, job);
    const asyncKeys = this.#position.task.async ? buildResultsFileKey(jobDirectory, jid) : {};
    if (backgroundHandle === undefined) {
      const extendedOutcome = outcome.result
        ? { ...outcome, result: { ...asyncKeys, ...outcome.result } }
        : outcome;
      return this.runAttempt({ job, outcome: handleStatusOutcome(host, job, extendedOutcome) });
    }
    host.hasEvaluated = true;
    host.playState.background.push({ job, handle: backgroundHandle, step: this.describeStep() });
    const result = { changed: true, failed: false, started: true, finished: false, ansible_job_id: jid };
    return this.#evaluateOutcome({ ...outcome, result: { ...result, ...asyncKeys } }, { jid });
  }

  /** Ends the transition in the middle of the step. */
  yieldStep(afterSeconds?: number): NextState {
    this.#host.requests.current = this.describeStep();
    return { kind: "continue", afterSeconds };
  }

  /** Fails the step without evaluating any template, because an earlier evaluation of this step was aborted. */
  failWithoutEvaluation(evaluationError: HostError, completedJob?: CompletedJob): undefined {
    const host = this.#host;
    if (!host.playProgress.step) this.#initializeStep();
    const jid = completedJob && getJid(host, completedJob.job);
    if (completedJob?.backgroundHandle !== undefined)
      host.playState.background.push({
        job: completedJob.job,
        handle: completedJob.backgroundHandle,
        step: this.describeStep(),
      });
    if (completedJob && !hasResult(completedJob.outcome))
      return this.#recorder.abandonStep(completedJob.outcome, jid);
    return this.#recorder.failImmediately(
      buildErrorOutcome(
        new HostwaveError(evaluationError.code, evaluationError.message),
        completedJob?.outcome,
      ),
      {
        jid,
      },
    );
  }

  #initializeStep(): CurrentStep {
    const [{ playProgress }, { task, stack }] = [this.#host, this.#position];
    const top = stack.at(-1);
    if (top?.kind === "handlers")
      playProgress.notified = playProgress.notified.filter((index) => index !== top.index);
    this.#host.hasEvaluated = true;
    playProgress.awaiting = undefined;
    playProgress.step = { name: task.name ?? task.action, itemIndex: 0, attempt: 1, notifies: [] };
    return playProgress.step;
  }

  #beginLoop(items: unknown[]): undefined {
    const [host, { path }] = [this.#host, this.#position];
    const completed = this.#getCompletedItems();
    host.recordChange({
      lists: {
        [`items ${path}`]: items,
        [`results ${path}`]: [],
        [`completed ${path}`]: completed,
        resumed: matchCompletedItems(items, completed),
      },
    });
    this.#current.itemCount = items.length;
    return items.length === 0 ? this.#recorder.endStep() : undefined;
  }

  /** Returns the items that succeeded in earlier runs: on this host, or on any leader of a `run_once` step. */
  #getCompletedItems(): CompletedItem[] {
    const [host, { path, task }] = [this.#host, this.#position];
    if (task.call.kind === "include") return [];
    const completed = host.playProgress.resumedAt === path ? getCompletedItems(host.variables, path) : [];
    const decision = this.#current.isLeader && decideRunOnce(host, path);
    if (decision?.kind !== "run") return completed;
    for (const secret of decision.secrets) host.decryptedSecrets.add(secret);
    return mergeCompletedItems([completed, decision.completedItems]);
  }

  #getResumedOutcome(): Outcome | undefined {
    const { itemCount, itemIndex } = this.#current;
    const result =
      itemCount && (this.#host.variables.lists.resumed?.[itemIndex] as ModuleResult | null | undefined);
    return result ? { state: "ok", started: false, result } : undefined;
  }

  /** Applies `changed_when`, `failed_when` and `until` to the outcome of an attempt. */
  #evaluateOutcome(jobOutcome: Outcome, details: ItemDetails = {}): NextState | undefined {
    const [recorder, current, { task, keywords }] = [this.#recorder, this.#current, this.#position];
    current.call = undefined;
    if (!hasResult(jobOutcome)) {
      const isIgnored =
        jobOutcome.state === "unreachable" &&
        this.#scope.getBoolean("ignore_unreachable", keywords.ignoreUnreachable, false);
      if (!isIgnored) return recorder.abandonStep(jobOutcome, details.jid);
      const result = { changed: false, unreachable: true, msg: jobOutcome.error?.message };
      return this.#endItem({ ...jobOutcome, result }, { ...details, ignored: true });
    }
    const moduleResult = jobOutcome.result ?? {};
    try {
      const { result, error, retry } = evaluateResultConditions(
        task,
        moduleResult,
        current.attempt,
        (latest) => recorder.registerAndGetScope(latest),
      );
      const evaluatedOutcome = error ? { ...jobOutcome, error } : jobOutcome;
      if (!retry) return this.#endItem(toOutcome(result, evaluatedOutcome), details);
      const retriedResult = { ...result, failed: true, failed_when_result: undefined };
      recorder.reportOutcome(toOutcome(retriedResult, evaluatedOutcome), {
        ...details,
        retriesLeft: retry.left,
      });
      current.attempt++;
      return this.yieldStep(retry.afterSeconds);
    } catch (error) {
      return this.#endItem(buildErrorOutcome(error, { ...jobOutcome, result: moduleResult }), details);
    }
  }

  /** Ends the current item, and waits for `loop_control.pause` if more items follow. */
  #endItem(outcome: Outcome, details?: ItemDetails): NextState | undefined {
    this.#recorder.endItem(outcome, details);
    const pause = this.#position.task.loop?.pause;
    if (pause === undefined || !this.#host.playState.playProgress?.step) return undefined;
    return this.yieldStep(this.#scope.evaluateOr(0, (scope) => renderNumber("pause", pause, scope)));
  }
}

const CANCELLED_OUTCOME: Outcome = {
  state: "cancelled",
  started: false,
  error: { code: "cancelled", message: "cancelled before it started" },
};

/** A job without a result is never ignored, rescued or retried, since it may have started. */
function hasResult({ state }: Outcome): boolean {
  return state === "ok" || state === "failed" || state === "timed_out" || state === "skipped";
}
