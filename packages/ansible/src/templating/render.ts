// Ansible's entry points to the Jinja engine. They throw a `HostwaveError` with the code undefined_variable,
// template_syntax, template_loop, template_error, template_timeout or template_memory, and may also throw
// `Pending`.

import type { Extensions, FileOptions } from "#jinja/environment/context";
import { isTemplate, type Scope } from "#jinja/environment/scope";
import { type Renderer, withRenderer } from "#jinja/runtime/rendering";
import {
  type Dict,
  getTypeName,
  toBoolean,
  toData,
  toExactData,
  toList,
  toText,
} from "#jinja/values/conversion";
import { omit, requireDefined, throwTemplateError } from "#jinja/values/types";
import { isEncrypted, Vault } from "../files/vault.ts";
import { isMountPoint } from "../lookups/files.ts";
import { invokeLookup } from "../lookups/registry.ts";
import { callPython } from "../plugins/plugins.ts";
import { parseYaml } from "../yaml/document.ts";

export { isBuiltinLookup } from "../lookups/registry.ts";
export type { FileOptions };

const extensions: Extensions = {
  runLookup: invokeLookup,
  callPlugin: callPython,
  isMountPoint,
  parseYaml: (text) => parseYaml(text, "text").value,
  decryptVault: (text, getPassword) =>
    isEncrypted(text) ? new Vault([getPassword()]).createSecret(text, "unvault").reveal() : undefined,
};

const convertOmitToUndefined = (data: unknown): unknown => (data === omit ? undefined : data);

export function renderText(template: string, scope: Scope): string {
  if (!isTemplate(template)) return template;
  return withRenderer(scope, extensions, (renderer) => toText(renderer.run(template, "inline", scope) ?? ""));
}

/**
 * Renders every string in `value`, and returns plain data. A lone `{{ x }}` keeps the type of `x`. Keys and
 * items that evaluate to `omit` are removed, and if `value` itself does, the result is `undefined`.
 */
export function renderValue(value: unknown, scope: Scope): unknown {
  return convertOmitToUndefined(
    withRenderer(scope, extensions, (renderer) => toData(renderer.resolver.resolve(value, scope, true))),
  );
}

/**
 * Like `renderValue`, but `3.0` stays an `IntegralFloat`, for a value that may later be converted to a
 * string.
 */
export function renderPreservingFloats(value: Dict, scope: Scope): Dict;
export function renderPreservingFloats(value: unknown, scope: Scope): unknown;
export function renderPreservingFloats(value: unknown, scope: Scope): unknown {
  return convertOmitToUndefined(
    withRenderer(scope, extensions, (renderer) => toExactData(renderer.resolver.resolve(value, scope, true))),
  );
}

/** Renders the text of a file for the `template` module. */
export function renderFile(template: string, scope: Scope, options: FileOptions = {}): string {
  return withRenderer(scope, extensions, (renderer) =>
    toText(renderer.runFile(template, scope, options) ?? ""),
  );
}

/** The value of an expression written without braces. */
export function evaluateExpression(expression: string, scope: Scope): unknown {
  return convertOmitToUndefined(
    withRenderer(scope, extensions, (renderer) => toData(renderer.run(expression, "expression", scope))),
  );
}

/**
 * Returns the items of `with_NAME`. `terms` are already rendered, and a value that is not a list counts as
 * one term. `subdirectory` is where `first_found` searches first.
 */
export function runLookup(
  name: string,
  terms: unknown,
  scope: Scope,
  options: { subdirectory?: string } = {},
): unknown[] {
  return withRenderer(scope, extensions, (renderer) => {
    const context = renderer.createRuntime(scope);
    const list = [...toList(context.resolve([terms].flat()))];
    return toExactData(invokeLookup(name, { terms: list, options: {}, context, ...options })) as unknown[];
  });
}

/**
 * Evaluates a `when`, `until` or `that` condition. As in Ansible, a result that is not a boolean is an error.
 */
export function evaluateCondition(condition: string | boolean, scope: Scope): boolean {
  if (typeof condition === "boolean") return condition;
  const lenient = scope.environment?.settings.allowBrokenConditionals;
  return withRenderer(scope, extensions, (renderer) => {
    const value = requireDefined(getConditionValue(condition.trim(), scope, renderer));
    if (typeof value === "boolean") return value;
    if (lenient) return value === undefined || toBoolean(value);
    if (value === undefined) return throwTemplateError("a condition is empty");
    return throwTemplateError(
      `the condition "${condition}" gives a ${getTypeName(value)}, not true or false; compare it, or add "| bool"`,
    );
  });
}

/** Undefined for an empty condition. */
function getConditionValue(condition: string, scope: Scope, renderer: Renderer): unknown {
  if (!/^\{[{%#].*[}%#]\}$/s.test(condition))
    return condition ? renderer.run(condition, "expression", scope) : undefined;
  renderer.resolver.trustedStrings = new Set();
  const value = renderer.run(condition, "inline", scope);
  if (typeof value !== "string") return value;
  if (value.trim() === "") return undefined;
  // `when: "{{ rule }}"` evaluates the text of `rule` as an expression, unless that text came from a host.
  if (renderer.resolver.trustedStrings.has(value)) return renderer.run(value, "expression", scope);
  return throwTemplateError(
    `the condition "${condition}" gives a str, not true or false; write it without the braces`,
  );
}
