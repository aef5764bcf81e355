// A task's arguments, rendered for one host.
import { type Arguments, parseArguments, throwBadArguments } from "#ansible/modules/arguments/parse";
import {
  getExpressionParameters,
  renderArguments as renderModuleArguments,
} from "#ansible/modules/call-arguments";
import type { ModuleRef } from "#ansible/modules/model/call";
import { renderPreservingFloats, renderText } from "#ansible/templating/render";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import { isTemplate, type Scope } from "#jinja/environment/scope";
import { getTypeName, isDict } from "#jinja/values/conversion";
import type { Variables } from "#jinja/values/variables";
import type { PlaybookPlan, Task } from "../plan/playbook-plan.ts";

export function renderArguments({ args }: Pick<Task, "args">, scope: Scope, module?: ModuleRef): Arguments {
  const layers = args.map((layer) => {
    const isLiteralMapping = module && typeof layer !== "string";
    const rendered = isLiteralMapping
      ? renderModuleArguments(module, layer, scope)
      : (renderPreservingFloats(layer, scope) ?? {});
    if (!isDict(rendered))
      return throwBadArguments(
        `the arguments must render to a mapping, but have type ${getTypeName(rendered)}`,
      );
    const isTemplateLayer = typeof layer === "string";
    const named = isTemplateLayer ? rendered : renderArgumentNames(rendered, scope);
    // A rendered value may come from a host's output, so it must never be evaluated as an expression.
    const isComputed = (name: string): boolean =>
      name in named && (isTemplateLayer || !(name in layer) || named[name] !== rendered[name]);
    const expression = module && getExpressionParameters(module).find(isComputed);
    return expression
      ? throwBadArguments(`${expression} must be written in the playbook, and cannot come from a template`)
      : named;
  });
  return Object.assign({}, ...layers);
}

/** Parses the argument string of a task whose module name is a template, once `module` is known. */
export function parseDeferredArguments(task: Task, module: ModuleRef): Task["args"] {
  return task.args.map((layer) =>
    typeof layer !== "string" && typeof layer.__hostwave_unparsed === "string"
      ? parseArguments(layer.__hostwave_unparsed, { freeForm: module.freeForm })
      : layer,
  );
}

/** Returns the `module_defaults` of `module`. An inner block's entry replaces an outer block's entry entirely. */
export function renderModuleDefaults(
  module: Pick<ModuleRef, "name" | "fullName">,
  { layers, groups }: { layers: readonly Variables[]; groups: PlaybookPlan["actionGroups"] },
  scope: Scope,
): Arguments {
  const entries = Object.entries(Object.assign({}, ...layers.map(shortenModuleNames)));
  const isGroup = (key: string): boolean =>
    Object.hasOwn(groups, key) && Boolean(groups[key]?.includes(module.fullName));
  const isModuleKey = (key: string): boolean =>
    key === module.name || key === stripBuiltinPrefix(module.fullName);
  const matchingEntries = [
    ...entries.filter(([key]) => isGroup(key)),
    ...entries.filter(([key]) => isModuleKey(key)),
  ];
  return renderArguments(
    { args: matchingEntries.map(([, args]) => (args ?? {}) as Arguments | string) },
    scope,
  );
}

function shortenModuleNames(layer: Variables): Variables {
  return Object.fromEntries(Object.entries(layer).map(([key, args]) => [stripBuiltinPrefix(key), args]));
}

function renderArgumentNames(args: Arguments, scope: Scope): Arguments {
  if (!Object.keys(args).some(isTemplate)) return args;
  return Object.fromEntries(Object.entries(args).map(([name, value]) => [renderText(name, scope), value]));
}
