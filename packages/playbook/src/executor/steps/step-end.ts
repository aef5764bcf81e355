// Moves a host past a finished step, and updates its recap.
import type { ModuleResult, Outcome } from "#core/model/outcome";
import { hasFailed } from "../../evaluation/conditions.ts";
import type { Block } from "../../plan/playbook-plan.ts";
import { isMeta } from "../actions/meta.ts";
import type { HostContext } from "../state/host-context.ts";
import type { CurrentStep, LeaderStep } from "../state/play-state.ts";
import { recordRunOnceResult } from "../state/run-once.ts";
import { advanceStack, isRescued, type Stack } from "../state/stack.ts";
import {
  getIncludeListName,
  type IncludedItem,
  propagateFailure,
  type StepPosition,
  seekTask,
} from "../state/traversal.ts";

export function completeStep(host: HostContext, position: StepPosition, result: ModuleResult): undefined {
  const { playProgress } = host;
  const { task, stack, path, id } = position;
  const step = playProgress.step as CurrentStep;
  const items =
    task.call.kind === "include"
      ? ((host.variables.lists[getIncludeListName(stack.length, id)] ?? []) as IncludedItem[])
      : [];
  const included = result.skipped || result.failed ? 0 : items.filter(Boolean).length;
  if (!isMeta(task)) updateRecap(host, result, Math.max(included, 1));
  if (step.itemCount !== undefined) {
    host.recordChange({
      lists: { [`items ${path}`]: [], [`results ${path}`]: [], [`completed ${path}`]: [], resumed: [] },
    });
  }
  finishLeaderStep(host, "done", result.skipped === true || isMeta(task));
  clearPendingHandler(host, position);

  const markedStack = result.skipped || isMeta(task) ? stack : markRolesRun(host, position);
  const nextStack: Stack =
    step.nextStack ??
    (included > 0 ? [...markedStack, { kind: "include", node: id, index: 0 }] : advanceStack(markedStack));
  // If the step failed on another host, this host must enter the same `rescue` or `always`, so it waits for their
  // results.
  if (!step.fatal || step.isLeader || !host.isLockstep || !hasRescueOrAlways(host, stack))
    return seekTask(host, nextStack);
  Object.assign(playProgress, { step: undefined, awaiting: { event: "fatal", nextStack } });
  return undefined;
}

export function failStep(
  host: HostContext,
  position: StepPosition,
  outcome: Outcome,
  result: ModuleResult,
): undefined {
  const { playState, playProgress, run } = host;
  const { fatal, name } = playProgress.step as CurrentStep;
  if (fatal) playState.fatalFailure = { batch: playProgress.batch, path: position.path };
  if (isRescued(run.plan.nodes, position.stack)) {
    const { action, args, register = null } = position.task;
    const failedTask = {
      name: position.task.name === undefined ? "" : name,
      action,
      args: args.at(-1) ?? {},
      register,
    };
    host.setVariables({ values: { ansible_failed_task: failedTask, ansible_failed_result: result } });
    playState.recap.rescued = (playState.recap.rescued ?? 0) + 1;
  } else {
    playState.recap.failed++;
    playState.deactivatedAt = { play: playState.play, round: host.peers.round };
    host.requests.failed = true;
    recordResumePoint(host, position);
  }
  finishLeaderStep(host, "failed");
  playProgress.stack = markRolesRun(host, position);
  return propagateFailure(host, { cause: "failed", outcome, fatal });
}

/**
 * Ends a step whose job may have started but has no result. The host runs nothing more, not even `rescue` or
 * `always`.
 */
export function abandonStep(host: HostContext, position: StepPosition, outcome: Outcome): undefined {
  const { playState, playProgress } = host;
  const { state, started } = outcome;
  const { fatal, itemIndex, attempt } = playProgress.step as CurrentStep;
  recordResumePoint(host, position);
  if (state === "cancelled") {
    // Another host may take over a `run_once` step, unless that could run it twice on the `delegate_to` host.
    const mayHaveRun = started !== false || itemIndex > 0 || attempt > 1;
    finishLeaderStep(host, mayHaveRun && position.keywords.delegateTo !== undefined ? "abandoned" : "free");
    return host.removeFromPlay("cancelled", outcome);
  }
  finishLeaderStep(host, state === "unreachable" ? "failed" : "abandoned");
  if (fatal && state === "unreachable")
    playState.fatalFailure = { batch: playProgress.batch, path: position.path };
  playState.recap[state === "lost" ? "failed" : "unreachable"]++;
  return host.removeFromPlay(state === "unreachable" ? "unreachable" : "failed", outcome, fatal);
}

function updateRecap({ playState: { recap } }: HostContext, result: ModuleResult, okCount: number): void {
  if (result.skipped) recap.skipped++;
  else recap.ok += okCount;
  if (hasFailed(result) || result.unreachable) recap.ignored++;
  if (result.changed && !result.skipped) recap.changed++;
}

/** A handler that did not succeed is still due when the run is resumed. */
function recordResumePoint(host: HostContext, { stack }: StepPosition): void {
  const { playProgress } = host;
  const [top, { notified }] = [stack.at(-1), playProgress];
  if (top?.kind === "handlers") playProgress.notified = [...notified, top.index];
  host.markResumePoint();
  playProgress.notified = notified;
}

/** A handler that succeeds after a failure, under `force_handlers`, is not due when the run is resumed. */
function clearPendingHandler({ playState }: HostContext, { stack }: StepPosition): void {
  const [top, resumeProgress] = [stack.at(-1), playState.resumeAt?.playProgress];
  if (top?.kind !== "handlers" || !resumeProgress || !playState.resumeAt) return;
  // The resume point is inside this handler if one of the tasks that it includes has failed.
  if (resumeProgress.stack.some(({ kind, index }) => kind === "handlers" && index === top.index)) return;
  const notified = resumeProgress.notified.filter((index) => index !== top.index);
  playState.resumeAt = { ...playState.resumeAt, playProgress: { ...resumeProgress, notified } };
}

/** `isRepeatable` is true for a step that started nothing, which a resumed run evaluates again. */
function finishLeaderStep(host: HostContext, state: LeaderStep["state"], isRepeatable = false): void {
  const { leaderStep } = host.playState;
  if (!host.playProgress.step?.isLeader || !leaderStep) return;
  leaderStep.state = state;
  if (!isRepeatable) recordRunOnceResult(host, leaderStep);
}

/** Records in the enclosing roles that one of their tasks has run. */
function markRolesRun(host: HostContext, { stack }: StepPosition): Stack {
  return stack.map((frame) =>
    frame.kind === "block" && (host.run.plan.nodes[frame.node] as Block).once
      ? { ...frame, hasRun: true }
      : frame,
  );
}

function hasRescueOrAlways({ run }: HostContext, stack: Stack): boolean {
  return stack.some(({ kind, node }) => {
    const block = run.plan.nodes[node] as Block;
    return kind === "block" && block.rescue.length + block.always.length > 0;
  });
}
