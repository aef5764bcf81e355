// A custom module that is a standalone program and does not import Ansible.

import { splitWords } from "#core/text/words";
import type { Scope } from "#jinja/environment/scope";
import { IntegralFloat, mapValues, toData, toText } from "#jinja/values/conversion";
import { evaluateExpression } from "../../../templating/render.ts";
import type { Arguments } from "../../arguments/parse.ts";
import type { CustomAction, Payload } from "../../model/action.ts";
import { type BuiltinAction, createMainJob, type ModuleRef, skipCall } from "../../model/call.ts";

export const program: BuiltinAction = {
  begin({ module, args, scope, checkMode, diff, noLog }) {
    const { knowsCheckMode, ...code } = module.program as NonNullable<ModuleRef["program"]>;
    if (checkMode && !knowsCheckMode)
      return skipCall(`The module ${module.name} does not support check mode.`);
    return createMainJob({
      ...buildCustomAction({ name: module.name, ...code }, args, scope),
      ...((checkMode || diff || noLog) && { modes: { checkMode, diff, noLog } }),
    });
  },
};

function buildCustomAction(
  { name, file, convention }: Pick<CustomAction, "name" | "file" | "convention">,
  args: Arguments,
  scope: Scope,
): CustomAction {
  // An action is stored as JSON, where `3.0` is `3`. A module that reads `key=value` must still see `3.0`.
  const formatIntegralFloat = (value: unknown): unknown =>
    value instanceof IntegralFloat ? toText(value) : value;
  const data = toData(convention === "pairs" ? mapValues(args, formatIntegralFloat) : args) as Arguments;
  return { module: "custom", name, convention, args: data, file: withHostInterpreter(file, scope) };
}

/** Honours `ansible_python_interpreter`, `ansible_perl_interpreter` and so on. */
function withHostInterpreter(file: Payload, scope: Scope): Payload {
  const [program = "", ...rest] = file.interpreter;
  const name = /\w+$/.exec(program)?.[0];
  const interpreter = name
    ? toText(evaluateExpression(`ansible_${name}_interpreter | default('auto')`, scope))
    : "auto";
  if (!interpreter.startsWith("auto")) return { ...file, interpreter: [...splitWords(interpreter), ...rest] };
  // By Ansible's convention this line means "the host's Python", and few hosts have the file.
  return program === "/usr/bin/python" ? { ...file, interpreter: ["python3", ...rest] } : file;
}
