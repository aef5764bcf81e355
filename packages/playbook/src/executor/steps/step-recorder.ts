// Records the effects of a step: its reports, variables, handler notifications and recap counts.

import { renderValue } from "#ansible/templating/render";
import { HostwaveError } from "#core/errors";
import type { ModuleResult, Outcome } from "#core/model/outcome";
import type { Step, StepResult } from "#core/model/run";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import type { Scope } from "#jinja/environment/scope";
import { maskValue } from "#jinja/values/mask";
import { buildErrorOutcome, hasFailed } from "../../evaluation/conditions.ts";
import { areConditionsTrue, renderString } from "../../evaluation/keywords.ts";
import { aggregateLoopResults } from "../../evaluation/loop.ts";
import { createDataLayer } from "../../evaluation/precedence.ts";
import { getFullRoleName, getInnermostRole } from "../../plan/nesting.ts";
import type { Node } from "../../plan/playbook-plan.ts";
import { isMeta } from "../actions/meta.ts";
import type { HostContext } from "../state/host-context.ts";
import type { CurrentStep } from "../state/play-state.ts";
import { isRescued, type Stack } from "../state/stack.ts";
import type { StepPosition } from "../state/traversal.ts";
import { extractFacts, storeResultVariables } from "../variables/facts.ts";
import type { StepScope } from "../variables/step-scope.ts";
import { findNotifiedHandlers } from "./notify.ts";
import { redactOutcome } from "./redact.ts";
import { abandonStep, completeStep, failStep } from "./step-end.ts";

export interface ItemDetails extends Pick<StepResult, "jid" | "retriesLeft" | "ignored"> {
  /** Hide the output regardless of the task's `no_log`. */
  hidden?: boolean;
  /** Additional strings to mask, such as the words that a secret was split into. */
  secrets?: string[];
  /** The item's `loop_control.label`, if that has been rendered already. */
  label?: unknown;
}

export class StepRecorder {
  readonly #host: HostContext;
  readonly #position: StepPosition;
  readonly #scope: StepScope;

  constructor(host: HostContext, position: StepPosition, scope: StepScope) {
    this.#host = host;
    this.#position = position;
    this.#scope = scope;
  }

  get #current(): CurrentStep {
    return this.#host.playProgress.step as CurrentStep;
  }

  describeStep(): Step {
    const [{ playProgress, play, decryptedSecrets, run }, { task, nesting, handler, path }] = [
      this.#host,
      this.#position,
    ];
    const role = getInnermostRole(nesting, run.plan.roles);
    const name = maskValue(playProgress.step?.name ?? task.name ?? task.action, decryptedSecrets);
    // Each handler flush reserves one position for each handler that was known when the flush was compiled.
    const isReserved =
      handler &&
      handler.index < (handler.flush.handlerPositions ?? 0) &&
      play.handlers[handler.index]?.task === this.#position.id;
    return {
      position: isReserved ? handler.flush.position + handler.index : task.position,
      path,
      batch: playProgress.batch,
      play: play.name,
      name: role ? `${getFullRoleName(role)} : ${name}` : name,
      module: task.call.kind === "module" ? task.call.module.name : stripBuiltinPrefix(task.action),
      ...(role && { role: getFullRoleName(role) }),
      ...(handler ? { handler: true } : getEnclosingBlock(this.#position.stack, run.plan.nodes)),
    };
  }

  /** Registers a provisional `result`, and returns a scope in which the task's conditions can read it. */
  registerAndGetScope(result: ModuleResult): Scope {
    this.#registerResult(result);
    return this.#scope.create().with(createDataLayer(extractFacts(this.#position.task, result)));
  }

  /** Returns the outcome as it was reported. */
  reportOutcome(
    outcome: Outcome,
    { hidden: isForcedHidden, secrets = [], label, ...details }: ItemDetails = {},
  ): Outcome {
    const [{ decryptedSecrets, steps, run }, { keywords, stack, task }] = [this.#host, this.#position];
    const hidden = isForcedHidden || this.#scope.getBoolean("no_log", keywords.noLog, true);
    const item = this.#current.itemCount
      ? { item: hidden ? null : maskValue(label ?? this.#getLabel(), decryptedSecrets) }
      : {};
    const delegate = details.jid && !hidden && maskValue(this.#getDelegate(), decryptedSecrets);
    const reportedOutput = details.jid && this.#host.reportedOutput;
    const reported = reportedOutput
      ? { ...outcome, result: { ...outcome.result, ...reportedOutput } }
      : outcome;
    const redactedOutcome = redactOutcome(reported, new Set([...decryptedSecrets, ...secrets]), hidden);
    const isFailure =
      hasFailed(outcome.result ?? {}) && !details.ignored && details.retriesLeft === undefined;
    const rescued = isFailure && isRescued(run.plan.nodes, stack) && { rescued: true };
    if (isMeta(task) && !isFailure) return redactedOutcome;
    steps.push({
      step: this.describeStep(),
      ...redactedOutcome,
      ...item,
      ...(delegate && { delegate }),
      ...rescued,
      ...details,
    });
    return redactedOutcome;
  }

  endItem(itemOutcome: Outcome, details: ItemDetails = {}): undefined {
    const { outcome, label } = this.#renderLabel(itemOutcome);
    const [host, current, { task, keywords, path }] = [this.#host, this.#current, this.#position];
    const result: ModuleResult = {
      ...outcome.result,
      ...this.#scope.evaluateOr({}, () => this.#scope.getLoopVariables({ withAllItems: false })),
    };
    const ignored =
      details.ignored ??
      (hasFailed(result) && this.#scope.getBoolean("ignore_errors", keywords.ignoreErrors, false));
    const redactedOutcome = this.reportOutcome(outcome, { ...details, label, ...(ignored && { ignored }) });
    if (hasFailed(result) && !ignored) current.failure ??= redactedOutcome;
    this.#registerResult(result);
    let shouldBreak = false;
    try {
      if (!hasFailed(result) && !result.skipped) this.#applyResult(result);
      shouldBreak =
        Boolean(task.loop?.breakWhen.length) &&
        areConditionsTrue(task.loop?.breakWhen ?? [], this.#scope.create());
    } catch (error) {
      current.failure ??= this.reportOutcome(buildErrorOutcome(error));
    }
    if (current.itemCount === undefined) return this.endStep(result);

    const { changed, skipped, unreachable } = result;
    const failed = hasFailed(result);
    host.recordChange({
      appended: { [`results ${path}`]: [task.register ? result : { changed, failed, skipped, unreachable }] },
    });
    if (shouldBreak || current.itemIndex + 1 >= current.itemCount) return this.endStep();
    Object.assign(current, { itemIndex: current.itemIndex + 1, attempt: 1, call: undefined });
    return undefined;
  }

  /** `singleResult` is the result of a step that has no loop. */
  endStep(singleResult?: ModuleResult): undefined {
    const [host, current, position] = [this.#host, this.#current, this.#position];
    const result =
      singleResult ??
      aggregateLoopResults((host.variables.lists[`results ${position.path}`] ?? []) as ModuleResult[]);
    if (current.itemCount === 0) this.reportOutcome({ state: "skipped", started: false, result });
    if (!singleResult) this.#registerResult(result);
    const failure =
      current.failure ?? (result.changed && !hasFailed(result) ? this.#notifyHandlers() : undefined);
    return failure ? failStep(host, position, failure, result) : completeStep(host, position, result);
  }

  /** Fails the step regardless of `ignore_errors`, and skips the remaining items of its loop. */
  failImmediately(outcome: Outcome, details: ItemDetails): undefined {
    return failStep(this.#host, this.#position, this.reportOutcome(outcome, details), outcome.result ?? {});
  }

  /** Ends a step whose job has no result to evaluate. */
  abandonStep(outcome: Outcome, jid?: string): undefined {
    return abandonStep(this.#host, this.#position, this.reportOutcome(outcome, { jid }));
  }

  #applyResult(result: ModuleResult): void {
    const [host, current, { task, keywords }] = [this.#host, this.#current, this.#position];
    const delegate = this.#scope.getBoolean("delegate_facts", keywords.delegateFacts, false)
      ? this.#getDelegate()
      : undefined;
    storeResultVariables(host, task, result, delegate);
    if (!keywords.notify?.length) return;
    const scope = this.#scope.create();
    const topics = keywords.notify.flatMap((topic) => [renderValue(topic, scope) ?? []].flat().map(String));
    current.notifies = [...new Set([...current.notifies, ...topics])];
  }

  /** Returns a failure outcome if a handler cannot be found. */
  #notifyHandlers(): Outcome | undefined {
    const { playProgress, run } = this.#host;
    for (const topic of this.#current.notifies) {
      const handlers = findNotifiedHandlers(this.#host, topic);
      playProgress.notified = [...new Set([...playProgress.notified, ...handlers])];
      if (handlers.length > 0 || !run.plan.settings.errorOnMissingHandler) continue;
      return this.reportOutcome(
        buildErrorOutcome(
          new HostwaveError("handler_not_found", `no handler is named "${topic}" or listens for it`),
        ),
      );
    }
    return undefined;
  }

  #registerResult(result: ModuleResult): void {
    const { register } = this.#position.task;
    const { invocation: _, ...registered } = result;
    if (register) this.#host.setVariables({ values: { [register]: registered } });
  }

  #getDelegate(): string | undefined {
    const { delegateTo } = this.#position.keywords;
    const name = delegateTo && this.#scope.evaluateOr(undefined, (scope) => renderString(delegateTo, scope));
    return name === this.#host.name ? undefined : name;
  }

  /** As in Ansible, a label that cannot be rendered fails its item, although the item has run. */
  #renderLabel(outcome: Outcome): { outcome: Outcome; label?: unknown } {
    const [label, result = {}] = [this.#position.task.loop?.label, outcome.result];
    const hasFailedAlready = hasFailed(result) || result.unreachable || this.#host.progress.evaluationError;
    if (label === undefined || !this.#current.itemCount || hasFailedAlready) return { outcome };
    try {
      return { outcome, label: renderValue(label, this.registerAndGetScope(result)) };
    } catch (error) {
      if (!(error instanceof HostwaveError)) throw error;
      const labelError = new HostwaveError(
        error.code,
        `loop_control.label cannot be rendered: ${error.message}`,
      );
      return { outcome: buildErrorOutcome(labelError, outcome) };
    }
  }

  #getLabel(): unknown {
    const { label } = this.#position.task.loop ?? {};
    // A label often exists to hide the item, so a label that fails to render does not fall back to the item.
    if (label !== undefined)
      return this.#scope.evaluateOr(null, (scope) => renderValue(label, scope) ?? null);
    return this.#scope.items[this.#current.itemIndex];
  }
}

function getEnclosingBlock(stack: Stack, nodes: readonly Node[]): Pick<Step, "block" | "section"> {
  const explicitBlocks = stack.flatMap((frame) => {
    const { name } = nodes[frame.node] as Node;
    return frame.kind === "block" && name !== undefined ? { name, section: frame.section } : [];
  });
  const block = explicitBlocks.findLast(({ name }) => name)?.name;
  const section = explicitBlocks.map((it) => it.section).findLast((it) => it !== "block");
  return { ...(block && { block }), ...(section && { section }) };
}
