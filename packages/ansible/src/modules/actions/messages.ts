// debug, assert and fail, which need no host.

import type { ModuleResult } from "#core/model/outcome";
import type { Scope } from "#jinja/environment/scope";
import { toData, toText } from "#jinja/values/conversion";
import { isUndefinedError } from "#jinja/values/types";
import { evaluateCondition, evaluateExpression, renderText, renderValue } from "../../templating/render.ts";
import { throwBadArguments } from "../arguments/parse.ts";
import { type BuiltinAction, type CallStep, completeCall } from "../model/call.ts";

export const debug: BuiltinAction = {
  parameters: ["msg", "var", "verbosity"],
  expressionParameters: ["var"],
  begin({ args, options, scope, verbosity }) {
    if (args.msg != null && args.var != null) throwBadArguments("debug takes msg or var, but not both");
    if (options.getNumber("verbosity", 0) > verbosity) {
      return completeWithResult("skipped", { skipped: true, skipped_reason: "Verbosity threshold not met." });
    }
    if (args.var != null) return completeWithResult("ok", evaluateDebugVariable(toText(args.var), scope));
    return completeWithResult("ok", { msg: toMessage("msg" in args ? args.msg : "Hello world!") });
  },
};

export const assert: BuiltinAction = {
  parameters: ["that", "fail_msg", "msg", "success_msg", "quiet"],
  requiredArguments: [["that"]],
  expressionParameters: ["that"],
  begin({ args, scope }) {
    const assertion = listConditions(args.that, scope).find(
      (condition) => !evaluateCondition(condition, scope),
    );
    if (assertion === undefined) {
      return completeWithResult("ok", { msg: toMessage(args.success_msg ?? "All assertions passed") });
    }
    const msg = toMessage(args.fail_msg ?? args.msg ?? "Assertion failed");
    return completeWithResult("failed", { assertion, evaluated_to: false, msg });
  },
};

export const fail: BuiltinAction = {
  parameters: ["msg"],
  begin: ({ args }) =>
    completeWithResult("failed", { msg: toMessage(args.msg ?? "Failed as requested from task") }),
};

function completeWithResult(state: "ok" | "failed" | "skipped", result: ModuleResult): CallStep<undefined> {
  return completeCall({ state, started: false, result: { changed: false, ...result } });
}

/** A message keeps its type, so a list is displayed as a list. */
function toMessage(value: unknown): string {
  return toData(value) as string;
}

function evaluateDebugVariable(unrendered: string, scope: Scope): ModuleResult {
  const expression = renderText(unrendered, scope);
  // A templated name may come from a host's output, which must not be evaluated as an expression.
  if (expression !== unrendered && !/^\w+(\.\w+|\[(\d+|'[\w .:/-]*'|"[\w .:/-]*")\])*$/.test(expression)) {
    throwBadArguments("a templated var must render to a variable name");
  }
  try {
    return { [expression]: evaluateExpression(expression, scope) };
  } catch (error) {
    if (!isUndefinedError(error)) throw error;
    return { [expression]: "VARIABLE IS NOT DEFINED!" };
  }
}

/** Returns the conditions in `that`. `"{{ checks }}"` is expanded to a list only if the variable is user-defined. */
function listConditions(that: unknown, scope: Scope): (string | boolean)[] {
  const [, name] = (typeof that === "string" && /^\{\{\s*(\w+)\s*\}\}$/.exec(that)) || [];
  const listed = name && scope.findLayer(name)?.templated ? renderValue(that, scope) : undefined;
  return (Array.isArray(listed) ? listed : [that].flat()) as (string | boolean)[];
}
