// Keeps the hosts of a batch in lockstep: barriers, steps that a leader runs for the batch, and fatal failures.

import type { HostVariables, VariableChanges } from "../../plan/host-variables.ts";
import { executeMetaAction } from "../actions/meta.ts";
import { controllerActions } from "../actions/registry.ts";
import { buildStoppedOutcome, type HostContext, type NextState } from "../state/host-context.ts";
import type { LeaderStep, PlayProgress } from "../state/play-state.ts";
import { getPathAfter } from "../state/position.ts";
import { decideRunOnce, selectVariables } from "../state/run-once.ts";
import { advanceStack, getPendingFailure, isRescued, type Stack } from "../state/stack.ts";
import { getStepPosition, propagateFailure, type StepPosition, seekTask } from "../state/traversal.ts";
import { StepExecutor } from "../steps/step-executor.ts";
import { formatHaltMessage, getBatchHalt } from "./halt.ts";

const CANCELLED_MESSAGE =
  "The host's remaining steps did not start: it was cancelled, or missed them while it was unresponsive.";

/** Begins the host's current step, or returns the barrier at which it must first wait for the other hosts. */
export function enterStep(host: HostContext): NextState | undefined {
  const { playProgress, progress } = host;
  const position = getStepPosition(host);
  if (playProgress.awaiting && playProgress.passedBarrier !== getPathAfter(position.path))
    return awaitPeerStep(host, position, playProgress.awaiting);
  if (playProgress.awaiting) return handlePeerStepResult(host, position);
  if (position.task.implicit && position.task.action === "meta") {
    return seekTask(host, [...position.stack, { kind: "handlers", node: position.id, index: 0 }]);
  }
  if (progress.cancelled) return stopCancelledHost(host);

  const step = new StepExecutor(host, position);
  const throttle =
    (progress.batchSize ?? 1) > 1 && !progress.evaluationError ? step.getThrottle() : undefined;
  if (playProgress.passedBarrier !== position.path && (host.isLockstep || throttle)) {
    playProgress.passedBarrier = position.path;
    host.requests.current = step.describeStep();
    return { kind: "barrier", key: position.path, throttle };
  }
  if (host.hasEvaluated) return { kind: "continue" };

  const halt = getPendingFailure(position.stack) ? undefined : getBatchHalt(host);
  if (halt?.fatal && !isRescued(host.run.plan.nodes, position.stack))
    return handlePeerFailure(host, halt.message);
  if (halt) return host.stop("stopped", halt.message);
  if (progress.evaluationError) return step.failWithoutEvaluation(progress.evaluationError);
  const runsOnce = host.play.strategy === "linear" && step.isRunOnce();
  const decision = runsOnce ? decideRunOnce(host, position.path) : undefined;
  if (decision?.kind === "stop") return host.stop("stopped", formatHaltMessage(decision.reason));
  if (decision?.kind === "reuse") {
    applyLeaderResult(host, position, decision);
    return seekTask(host, advanceStack(position.stack));
  }
  // The only host of a batch is also a leader, so that its result is recorded for a resume.
  const isBatchWide = runsOnce || (host.isLockstep && isBatchWideStep(position));
  return isBatchWide && host.isLockstep && !progress.first
    ? awaitPeerStep(host, position, { event: "leader" })
    : step.begin(isBatchWide);
}

export function stopCancelledHost(host: HostContext): undefined {
  return host.stop("cancelled", CANCELLED_MESSAGE);
}

function isBatchWideStep({ task: { call, args } }: StepPosition): boolean {
  return call.kind === "controller" && (controllerActions[call.name]?.isBatchWide?.(args) ?? false);
}

function awaitPeerStep(
  host: HostContext,
  { path }: StepPosition,
  awaiting: PlayProgress["awaiting"],
): NextState {
  Object.assign(host.playProgress, { awaiting, passedBarrier: getPathAfter(path) });
  return { kind: "barrier", key: getPathAfter(path) };
}

/** Called when the barrier after a step has opened, so the other hosts' results for that step are stored. */
function handlePeerStepResult(host: HostContext, position: StepPosition): NextState | undefined {
  const { playProgress, peers, progress } = host;
  const isThisStep = (step: Pick<LeaderStep, "batch" | "path"> | undefined): boolean =>
    step?.batch === playProgress.batch && step.path === position.path;
  if (playProgress.awaiting?.event === "fatal") {
    const hasFailed = peers.memoize(`failed at ${position.path}`, () =>
      peers.getBatchMembers(playProgress.batch).some(({ playState }) => isThisStep(playState?.fatalFailure)),
    );
    if (!hasFailed || progress.cancelled) return seekTask(host, playProgress.awaiting.nextStack);
    markResumePointAfterStep(host, playProgress.awaiting.nextStack);
    return handlePeerFailure(host, formatHaltMessage("a host failed at a step with any_errors_fatal"));
  }

  // A leader that began in the current round has taken over the step, so its result is not yet available.
  const leader = peers.memoize(`leader at ${position.path}`, () =>
    peers
      .getBatchMembers(playProgress.batch)
      .map(({ playState }) => playState)
      .find(
        (it) =>
          isThisStep(it?.leaderStep) &&
          it?.leaderStep?.state !== "free" &&
          (it?.leaderStep?.round ?? 0) < peers.round,
      ),
  );
  if (leader?.leaderStep?.state === "done")
    return followLeader(host, position, leader.leaderStep, peers.getHostVariables(leader.name));
  if (progress.cancelled) return stopCancelledHost(host);
  if (!leader?.leaderStep)
    return progress.first
      ? new StepExecutor(host, position).begin(true)
      : awaitPeerStep(host, position, { event: "leader" });
  if (leader.leaderStep.state !== "failed") {
    return host.stop(
      "stopped",
      formatHaltMessage(`the outcome of a run_once step on ${leader.name} is unknown`),
    );
  }
  copyLeaderVariables(host, position, leader.leaderStep, peers.getHostVariables(leader.name));
  return handlePeerFailure(host, formatHaltMessage("a host failed at a step with run_once"));
}

function followLeader(
  host: HostContext,
  position: StepPosition,
  leaderStep: LeaderStep,
  hostVariables: HostVariables,
): undefined {
  copyLeaderVariables(host, position, leaderStep, hostVariables);
  return seekTask(
    host,
    (leaderStep.meta && executeMetaAction(leaderStep.meta, host, position)) || advanceStack(position.stack),
  );
}

/** Copies the variables that the leader's step set. */
function copyLeaderVariables(
  host: HostContext,
  position: StepPosition,
  { variableNames }: LeaderStep,
  hostVariables: HostVariables,
): void {
  applyLeaderResult(host, position, {
    variables: selectVariables(hostVariables, variableNames),
    secrets: hostVariables.secrets,
  });
}

function applyLeaderResult(
  host: HostContext,
  { handler }: StepPosition,
  { variables, secrets }: { variables: VariableChanges; secrets: string[] },
): void {
  host.recordChange(variables);
  for (const secret of secrets) host.decryptedSecrets.add(secret);
  host.playProgress.notified = host.playProgress.notified.filter((index) => index !== handler?.index);
}

/** The step succeeded on this host, so a resumed run must continue at `nextStack`. */
function markResumePointAfterStep(host: HostContext, nextStack: Stack): void {
  const { stack } = host.playProgress;
  if (isRescued(host.run.plan.nodes, stack)) return;
  host.playProgress.stack = nextStack;
  host.markResumePoint();
  host.playProgress.stack = stack;
}

/** As in Ansible, the host goes through `rescue` and `always` as if it had failed itself. */
function handlePeerFailure(host: HostContext, message: string): undefined {
  if (!isRescued(host.run.plan.nodes, host.playProgress.stack)) host.markResumePoint();
  return propagateFailure(host, { cause: "stopped", outcome: buildStoppedOutcome("stopped", message) });
}
