// Validates and inspects a module call's arguments.

import type { Scope } from "#jinja/environment/scope";
import { renderPreservingFloats } from "../templating/render.ts";
import { getBuiltinAction } from "./actions/registry.ts";
import { type Arguments, throwBadArguments } from "./arguments/parse.ts";
import type { FileUse, ModuleRef } from "./model/call.ts";

/** Throws `bad_arguments` if `args` has an unknown name or lacks a required one. Values are not checked. */
export function checkArguments(module: ModuleRef, args: Arguments): void {
  const { parameters, requiredArguments = [] } = getBuiltinAction(module);
  const unknown = parameters ? Object.keys(args).filter((name) => !parameters.includes(name)) : [];
  if (unknown.length > 0) {
    throwBadArguments(
      `${module.name} does not take ${unknown.join(" or ")}; it takes ${parameters?.join(", ")}`,
    );
  }
  for (const names of requiredArguments) {
    if (names.some((name) => args[name] != null)) continue;
    const command = `a command, as one of the following: text after its name, ${names.join(", ")}`;
    throwBadArguments(`${module.name} needs ${names[0] === "cmd" ? command : names.join(" or ")}`);
  }
}

/** Like `checkArguments`, after `omit` has removed arguments. Also rejects mutually exclusive arguments. */
export function checkRenderedArguments(module: ModuleRef, args: Arguments): void {
  checkArguments(module, args);
  // Roles pass `src: "{{ item.src | default('') }}"` together with `content`.
  const isProvided = (name: string): boolean => args[name] != null && !(name === "src" && !args.src);
  const conflictingNames = getBuiltinAction(module).requiredArguments?.find(
    (names) => names.filter(isProvided).length > 1,
  );
  if (conflictingNames)
    throwBadArguments(`${module.name} takes ${conflictingNames.join(" or ")}, but not both`);
}

/** Returns the controller files and directories that the call may read. */
export function listFileUses(module: ModuleRef, args: Arguments): FileUse[] {
  return getBuiltinAction(module).listFileUses?.(args) ?? [];
}

/** The names, which may be templates, of the modules that the call may select with an argument such as `use`. */
export function listSelectedModules(module: ModuleRef, args: Arguments): string[] {
  return getBuiltinAction(module).listSelectedModules?.(args) ?? [];
}

/** The arguments that are expressions without braces: `that` of `assert` and `var` of `debug`. */
export function getExpressionParameters(module: ModuleRef): string[] {
  return getBuiltinAction(module).expressionParameters ?? [];
}

/** Renders all arguments except the expression parameters, which the action evaluates itself. */
export function renderArguments(module: ModuleRef, args: Arguments, scope: Scope): Arguments {
  getBuiltinAction(module).checkUnrenderedArguments?.(args, scope);
  const expressions = getExpressionParameters(module);
  if (expressions.length === 0) return renderPreservingFloats(args, scope);
  const selectArguments = (isExpression: boolean): Arguments =>
    Object.fromEntries(Object.entries(args).filter(([name]) => expressions.includes(name) === isExpression));
  return { ...renderPreservingFloats(selectArguments(false), scope), ...selectArguments(true) };
}
