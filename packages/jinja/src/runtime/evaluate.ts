import { HostwaveError } from "#core/errors";
import { stripBuiltinPrefix } from "../environment/plugin-name.ts";
import { invokePlugin } from "../filters/registry.ts";
import { getAttribute, getItem, getSlice } from "../python/members.ts";
import { negateValue, operators } from "../python/operators.ts";
import type { ArgumentList, Expression, FilterCall } from "../syntax/ast.ts";
import { getTypeName, requireString, toBoolean, toDict, toList } from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import {
  type Arguments,
  createTuple,
  PyObject,
  requireDefined,
  throwTemplateError,
  tryOrUndefined,
  Undefined,
} from "../values/types.ts";
import type { Frame } from "./frame.ts";

/** Filters that return one of their arguments. As in Ansible, an error in an unused argument is ignored. */
const SELECTOR_FILTERS = new Set(["default", "d", "ternary"]);

export function evaluateNode(node: Expression, frame: Frame): unknown {
  const { runtime } = frame.document;
  const evaluateChild = (inner: Expression): unknown => evaluateNode(inner, frame);
  switch (node.kind) {
    case "constant":
      return node.value;
    case "embedded":
      return runtime.renderEmbedded(node.template);
    case "name":
      return runtime.trackRead(frame.get(node.name));
    case "list":
      return node.items.map(evaluateChild);
    case "tuple":
      return createTuple(node.items.map(evaluateChild));
    case "dict":
      return new PyDict(node.entries.map((entry) => entry.map(evaluateChild)));
    case "attribute":
      return runtime.trackRead(getItem(evaluateChild(node.owner), node.name, node.owner.source));
    case "item":
      return runtime.trackRead(
        getItem(evaluateChild(node.owner), evaluateChild(node.key), node.owner.source),
      );
    case "slice":
      return getSlice(
        evaluateChild(node.owner),
        node.bounds.map((bound) => (bound ? evaluateChild(bound) : null)),
      );
    case "call":
      return evaluateCall(node, frame);
    case "filter":
      return applyFilter(node, evaluateChild(node.subject), frame);
    case "test":
      return invokePlugin(
        "test",
        node.name,
        evaluateChild(node.subject),
        evaluateArguments(node.args, evaluateChild),
        runtime,
      );
    case "not":
      return !toBoolean(evaluateChild(node.operand));
    case "negative":
      return negateValue(evaluateChild(node.operand));
    case "positive":
      return operators["+"](0, evaluateChild(node.operand));
    case "and":
    case "or": {
      const left = evaluateChild(node.left);
      return toBoolean(left) === (node.kind === "or") ? left : evaluateChild(node.right);
    }
    case "binary":
      return operators[node.operator](evaluateChild(node.left), evaluateChild(node.right));
    case "comparison": {
      let left = evaluateChild(node.first);
      for (const [operator, operand] of node.rest) {
        const right = evaluateChild(operand);
        if (!operators[operator](left, right)) return false;
        left = right;
      }
      return true;
    }
    case "conditional":
      if (toBoolean(evaluateChild(node.test))) return evaluateChild(node.value);
      return node.otherwise ? evaluateChild(node.otherwise) : "";
  }
}

function evaluateArguments(list: ArgumentList, evaluateChild: (node: Expression) => unknown): Arguments {
  const positional = list.positional
    .map(evaluateChild)
    .concat(list.morePositional ? toList(evaluateChild(list.morePositional)) : []);
  const named = list.named.map(([name, value]) => [name, evaluateChild(value)]);
  const more = list.moreNamed ? toDict(evaluateChild(list.moreNamed)).entries() : [];
  return {
    positional,
    named: Object.fromEntries([...named, ...more.map(([name, value]) => [requireString(name), value])]),
  };
}

export function applyFilter({ name, args }: FilterCall, subject: unknown, frame: Frame): unknown {
  const isSelector = SELECTOR_FILTERS.has(stripBuiltinPrefix(name));
  const evaluateChild = (node: Expression): unknown => {
    try {
      return evaluateNode(node, frame);
    } catch (error) {
      if (isSelector && error instanceof HostwaveError && error.code === "template_error") return error;
      throw error;
    }
  };
  const result = invokePlugin(
    "filter",
    name,
    subject,
    evaluateArguments(args, evaluateChild),
    frame.document.runtime,
  );
  if (result instanceof HostwaveError) throw result;
  return result;
}

/** In a call, a method takes precedence over a dict entry of the same name. */
function resolveCallee(node: Expression, frame: Frame): unknown {
  if (node.kind !== "attribute") return evaluateNode(node, frame);
  const owner = evaluateNode(node.owner, frame);
  return getAttribute(owner, node.name) ?? getItem(owner, node.name, node.owner.source);
}

/** `extra` holds additional keyword arguments. */
export function evaluateCall(
  node: Expression & { kind: "call" },
  frame: Frame,
  extra?: Arguments["named"],
): unknown {
  const callee = resolveCallee(node.callee, frame);
  const { positional, named } = evaluateArguments(node.args, (inner) => evaluateNode(inner, frame));
  if (callee instanceof Undefined) return callee;
  if (!(callee instanceof PyObject) || !callee.call) {
    return throwTemplateError(`'${node.callee.source}' is a ${getTypeName(callee)}, which cannot be called`);
  }
  return tryOrUndefined(() => {
    // Only macros and global functions such as `lookup` accept an undefined argument.
    if (callee.type === "function" && node.callee.kind !== "name") positional.forEach(requireDefined);
    return callee.call?.({ positional, named: { ...named, ...extra } });
  });
}
