import { evaluateExpression } from "#ansible/templating/render";
import { HostwaveError } from "#core/errors";
import type { Scope } from "#jinja/environment/scope";
import type { Variables } from "#jinja/values/variables";
import { renderBoolean, renderString } from "../../evaluation/keywords.ts";
import { buildExtendedLoopVariable, buildLoopVariables, renderLoopNames } from "../../evaluation/loop.ts";
import { createDataLayer } from "../../evaluation/precedence.ts";
import type { HostContext } from "../state/host-context.ts";
import type { StepPosition } from "../state/traversal.ts";
import { createLoginScope, createStepScope } from "./scope.ts";

/** Builds the scopes of one host's step. Each scope has the host's latest variables and its current loop item. */
export class StepScope {
  readonly #host: HostContext;
  readonly #position: StepPosition;

  constructor(host: HostContext, position: StepPosition) {
    this.#host = host;
    this.#position = position;
  }

  get items(): unknown[] {
    return this.#host.variables.lists[`items ${this.#position.path}`] ?? [];
  }

  create(): Scope {
    const { nesting, keywords } = this.#position;
    return createStepScope(this.#host, nesting, keywords, this.getLoopVariables());
  }

  /** Returns the host that the job runs on, and the scope with its login variables. */
  getTarget(scope: Scope): { name: string; login: Scope } {
    const name = renderString(this.#position.keywords.delegateTo, scope) ?? this.#host.name;
    return {
      name,
      login: createLoginScope(this.#host, name, this.#position.nesting, this.getLoopVariables()),
    };
  }

  /** The task's variables, except that a module is run by the interpreters of the host that it is delegated to. */
  createModuleScope(scope: Scope, { name, login }: { name: string; login: Scope }): Scope {
    if (name === this.#host.name) return scope;
    const names = [scope, login].flatMap(({ layers }) =>
      layers.flatMap(({ variables }) => Object.keys(variables)),
    );
    const interpreters = [...new Set(names.filter((it) => /^ansible_\w+_interpreter$/.test(it)))];
    const delegateInterpreters = interpreters.map((it) => [
      it,
      () => (login.findLayer(it) ? evaluateExpression(it, login) : "auto"),
    ]);
    return scope.with(
      createDataLayer({
        ...Object.fromEntries(delegateInterpreters),
        ansible_facts: () => evaluateExpression("ansible_facts", login),
      }),
    );
  }

  getLoopVariables({ withAllItems = true } = {}): Variables {
    const { task, nesting, keywords } = this.#position;
    const { step } = this.#host.playProgress;
    if (!task.loop || !step?.itemCount) return {};
    const loop = renderLoopNames(task.loop, () => createStepScope(this.#host, nesting, keywords, {}));
    const baseVariables = buildLoopVariables(loop, this.items, step.itemIndex);
    if (!task.loop.extended) return baseVariables;
    const scope = createStepScope(this.#host, nesting, keywords, baseVariables);
    if (!renderBoolean("extended", task.loop.extended, scope)) return baseVariables;
    const includesAllItems =
      withAllItems && (renderBoolean("extended_allitems", task.loop.extendedAllItems, scope) ?? true);
    return {
      ...baseVariables,
      ansible_loop: buildExtendedLoopVariable(this.items, step.itemIndex, includesAllItems),
    };
  }

  /** Renders a boolean keyword without throwing. Returns `fallback` if its template fails. */
  getBoolean(keyword: string, unrendered: unknown, fallback: boolean): boolean {
    if (typeof unrendered !== "string") return Boolean(unrendered);
    return this.evaluateOr(fallback, (scope) => renderBoolean(keyword, unrendered, scope) ?? false);
  }

  evaluateOr<Value>(fallback: Value, read: (scope: Scope) => Value): Value {
    if (this.#host.progress.evaluationError) return fallback;
    try {
      return read(this.create());
    } catch (error) {
      if (error instanceof HostwaveError) return fallback;
      throw error;
    }
  }
}
