import { throwBadArguments } from "#ansible/modules/arguments/parse";
import { renderPreservingFloats, renderText, runLookup } from "#ansible/templating/render";
import type { ModuleResult } from "#core/model/outcome";
import { isTemplate, type Scope } from "#jinja/environment/scope";
import { getTypeName, isDict, mapValues } from "#jinja/values/conversion";
import { isUndefinedError } from "#jinja/values/types";
import { VARIABLE_NAME, type Variables } from "#jinja/values/variables";
import type { Loop, Task } from "../plan/playbook-plan.ts";
import { hasFailed } from "./conditions.ts";

export function renderLoopItems(
  { loop, action }: Pick<Task, "action"> & { loop: Loop },
  scope: Scope,
): unknown[] {
  const { items, lookup } = loop;
  if (lookup !== undefined) {
    const terms =
      lookup === "first_found" ? renderDefinedTerms(items, scope) : renderPreservingFloats(items, scope);
    return runLookup(lookup, terms ?? [], scope, { subdirectory: getLookupSubdirectory(action) });
  }
  const value = renderPreservingFloats(items, scope) ?? null;
  return Array.isArray(value)
    ? value
    : throwBadArguments(`loop needs a list, and was given a ${getTypeName(value)}`);
}

/** Returns the subdirectory that `with_first_found` searches first, which depends on the task's `action`. */
export function getLookupSubdirectory(action: string): string {
  return ["template", "var", "file", "task"].find((word) => action.includes(word))?.concat("s") ?? "files";
}

/** The loop, with `loop_var` and `index_var` rendered if they are templates. */
export function renderLoopNames(loop: Loop, scope: () => Scope): Loop {
  const renderName = (unrendered: string): string => {
    if (!isTemplate(unrendered)) return unrendered;
    const name = renderText(unrendered, scope());
    return VARIABLE_NAME.test(name)
      ? name
      : throwBadArguments(`${unrendered} must render to the name of a variable`);
  };
  const { variable, indexVariable } = loop;
  return {
    ...loop,
    variable: renderName(variable),
    indexVariable: indexVariable && renderName(indexVariable),
  };
}

export function buildLoopVariables(loop: Loop, items: readonly unknown[], itemIndex: number): Variables {
  const { variable, indexVariable } = loop;
  const index = indexVariable && { [indexVariable]: itemIndex, ansible_index_var: indexVariable };
  return { [variable]: items[itemIndex] ?? null, ansible_loop_var: variable, ...index };
}

/** `ansible_loop`, which `loop_control.extended` asks for. */
export function buildExtendedLoopVariable(
  items: readonly unknown[],
  itemIndex: number,
  withAllItems: boolean,
): Variables {
  const { length } = items;
  return {
    index: itemIndex + 1,
    index0: itemIndex,
    first: itemIndex === 0,
    last: itemIndex === length - 1,
    length,
    revindex: length - itemIndex,
    revindex0: length - itemIndex - 1,
    ...(withAllItems && { allitems: items }),
    ...(itemIndex > 0 && { previtem: items[itemIndex - 1] }),
    ...(itemIndex < length - 1 && { nextitem: items[itemIndex + 1] }),
  };
}

/** What a step with a loop registers. */
export function aggregateLoopResults(results: ModuleResult[]): ModuleResult {
  if (results.length === 0) {
    return { changed: false, skipped: true, skipped_reason: "No items in the list", results };
  }
  const changed = results.some((result) => result.changed);
  const unreachable = results.some((result) => result.unreachable) && { unreachable: true };
  if (results.some(hasFailed)) {
    return {
      changed,
      skipped: false,
      failed: true,
      ...unreachable,
      msg: "One or more items failed",
      results,
    };
  }
  const skipped = results.every((result) => result.skipped);
  return {
    changed,
    skipped,
    ...unreachable,
    msg: skipped ? "All items skipped" : "All items completed",
    results,
  };
}

/** Renders the terms of `with_first_found`, omitting those that reference an undefined variable. */
function renderDefinedTerms(unrendered: unknown, scope: Scope): unknown {
  if (Array.isArray(unrendered))
    return unrendered.map((it) => renderDefinedTerms(it, scope)).filter((it) => it !== undefined);
  if (isDict(unrendered) && "files" in unrendered)
    return mapValues(unrendered, (part) => renderDefinedTerms(part, scope) ?? []);
  try {
    return renderPreservingFloats(unrendered, scope);
  } catch (error) {
    if (isUndefinedError(error)) return undefined;
    throw error;
  }
}
