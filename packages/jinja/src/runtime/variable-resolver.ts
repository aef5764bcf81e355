// Turns the stored values of a scope into the values that a template works with.
import { HostwaveError } from "#core/errors";
import type { TemplateEnvironment } from "../environment/environment.ts";
import { isTemplate, isUnsafe, type Layer, LazyMap, Scope } from "../environment/scope.ts";
import { isDict } from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import { IntegralFloat, PyObject, tryOrUndefined, Undefined } from "../values/types.ts";
import { Secret } from "../values/variables.ts";
import { createLazyList, mergeLazily } from "./lazy.ts";

const MAX_DEPTH = 60;
const LONG_LIST_LENGTH = 64;

/** A group's host list is read once by each of its hosts, so copying it would take quadratic time. */
const longLists = new WeakMap<unknown[], readonly unknown[]>();

export function listVariableNames(scope: Scope): string[] {
  return [...new Set(scope.layers.flatMap((layer) => Object.keys(layer.variables)))];
}

/** Resolves variables for one render call, and tracks the secrets that it reads. */
export class VariableResolver {
  readonly decryptedSecrets: Set<string>;
  readonly environment: TemplateEnvironment | undefined;
  /** The texts that came out of inline vault values. */
  readonly inlineVaultTexts = new Set<string>();
  /**
   * If set, collects the non-template strings that were read from user-written layers, as opposed to host
   * output.
   */
  trustedStrings: Set<string> | undefined;
  secretReadCount = 0;
  /** Whether a template may change a list in place, so that none can be shared. */
  copiesLists = false;
  readonly #render: (template: string, scope: Scope) => unknown;
  /** The variables whose templates are being rendered, outermost first. */
  readonly #resolutionStack: string[] = [];

  constructor(scope: Scope, render: (template: string, scope: Scope) => unknown) {
    this.decryptedSecrets = scope.decryptedSecrets;
    this.environment = scope.environment;
    this.#render = render;
  }

  /** Undefined if the scope has no such variable. */
  getVariable(name: string, scope: Scope): unknown {
    const layer = scope.findLayer(name);
    if (!layer) return name === "vars" ? this.resolve(scope, scope, true) : undefined;
    const value = this.resolve(layer.variables[name], scope, layer.templated, name);
    const merges = this.environment?.settings.hashBehaviour === "merge" && !layer.replaces;
    return merges && isDict(layer.variables[name]) && value instanceof PyDict
      ? this.#mergeLayers(name, scope, layer)
      : value;
  }

  #mergeLayers(name: string, scope: Scope, top: Layer): PyDict {
    const dicts: PyDict[] = [];
    for (const { variables, templated, replaces } of scope.layers.slice(
      0,
      scope.layers.lastIndexOf(top) + 1,
    )) {
      if (!Object.hasOwn(variables, name)) continue;
      const dict = isDict(variables[name]) && this.resolve(variables[name], scope, templated, name);
      if (replaces || !(dict instanceof PyDict)) dicts.length = 0;
      if (dict instanceof PyDict) dicts.push(dict);
    }
    return dicts.reduce(mergeLazily);
  }

  /** Converts a stored value to a template value. The contents of dicts and lists are resolved on access. */
  resolve(value: unknown, scope: Scope, templated: boolean, name = "the value"): unknown {
    if (typeof value === "string") {
      if (templated && isTemplate(value)) return this.#renderNested(value, scope, name);
      if (templated) this.trustedStrings?.add(value);
      return value;
    }
    if (typeof value === "function") return this.resolve(value(), scope, templated, name);
    if (typeof value !== "object" || value === null) return value ?? null;
    const inner = (item: unknown): unknown => this.resolve(item, scope, templated, name);
    if (Array.isArray(value)) return this.#resolveList(value, templated, inner);
    if (isDict(value)) {
      if (isUnsafe(value)) return value.__ansible_unsafe;
      const has = (key: string): boolean => Object.hasOwn(value, key);
      return PyDict.lazy({ keys: () => Object.keys(value), has, get: (key) => inner(value[key]) });
    }
    if (value instanceof Secret) {
      const text = this.#reveal(value);
      // As in Ansible, an encrypted file may hold templates, and an inline vault value is plain text.
      return this.resolve(value.number ?? text, scope, templated && value.ciphertext === undefined, name);
    }
    if (value instanceof LazyMap) {
      const has = (key: string): boolean => value.get(key) !== undefined;
      return PyDict.lazy({ keys: value.keys, has, get: (key) => inner(value.get(key)) });
    }
    if (value instanceof Scope) {
      return PyDict.lazy({
        // As in Ansible, another host's variables do not hold `hostvars` again.
        keys: () => listVariableNames(value).filter((key) => key !== "hostvars"),
        has: (key) => value.findLayer(key) !== undefined,
        get: (key) => this.getVariable(key, value),
      });
    }
    if ([IntegralFloat, PyDict, PyObject, Undefined].some((type) => value instanceof type)) return value;
    return value instanceof Date ? value.toISOString() : String(value);
  }

  #resolveList(list: unknown[], templated: boolean, resolve: (item: unknown) => unknown): readonly unknown[] {
    const shared = longLists.get(list);
    if (shared?.length === list.length) return this.copiesLists ? [...shared] : shared;
    const isCostly = (item: unknown): boolean =>
      item instanceof Secret || (templated && typeof item === "string" && isTemplate(item));
    if (list.some(isCostly)) return createLazyList(list, resolve);
    if (
      list.length > LONG_LIST_LENGTH &&
      list.every((item) => typeof item === "string" && !isTemplate(item))
    ) {
      longLists.set(list, Object.freeze([...list]));
    }
    return list.map(resolve);
  }

  #reveal(secret: Secret): string {
    const text = secret.reveal();
    this.decryptedSecrets.add(text);
    if (secret.ciphertext) this.inlineVaultTexts.add(text);
    this.secretReadCount++;
    return text;
  }

  #renderNested(template: string, scope: Scope, name: string): unknown {
    if (this.#resolutionStack.length === MAX_DEPTH) {
      const names = [...new Set(this.#resolutionStack.slice(MAX_DEPTH / 2))].join(", ");
      throw new HostwaveError("template_loop", `a variable is defined in terms of itself: ${names}`);
    }
    this.#resolutionStack.push(name);
    try {
      // A variable that references an undefined one is itself undefined, so `default` applies to it.
      return tryOrUndefined(() => this.#render(template, scope));
    } finally {
      this.#resolutionStack.pop();
    }
  }
}
