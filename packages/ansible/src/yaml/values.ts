import { isUnsafe } from "#jinja/environment/scope";
import { mapLeaves } from "#jinja/values/conversion";
import { IntegralFloat } from "#jinja/values/types";
import { Secret, type Variables } from "#jinja/values/variables";

export type Mapping = Record<string, unknown>;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** Text, a number, a boolean or null. */
export function isScalarValue(value: unknown): boolean {
  return typeof value !== "object" || value === null || value instanceof IntegralFloat;
}

/** Whether Ansible accepts `value` as an empty mapping. */
export function isEmpty(value: unknown): boolean {
  return !value || (Array.isArray(value) && value.length === 0);
}

/** Like `mapping[key] = value`, but a key named `__proto__` stays a key. */
export function setKey(mapping: Mapping, key: string, value: unknown): void {
  if (key !== "__proto__") mapping[key] = value;
  else Object.defineProperty(mapping, key, { value, enumerable: true, writable: true, configurable: true });
}

export function describeType(value: unknown): string {
  if (value === null || value === undefined) return "nothing";
  if (Array.isArray(value)) return "a list";
  if (isMapping(value)) return "a mapping";
  if (value instanceof IntegralFloat || (value instanceof Secret && value.number !== undefined))
    return "a number";
  return typeof value === "string" || value instanceof Secret ? "text" : `a ${typeof value}`;
}

/** JSON has no tags, so Ansible writes a `!vault` value as `{ "__ansible_vault": text }`. */
export function getVaultCiphertext(value: unknown): string | undefined {
  return isMapping(value) && typeof value.__ansible_vault === "string" ? value.__ansible_vault : undefined;
}

/**
 * Converts `value` to Ansible's JSON form: a `!vault` value stays encrypted, and any other secret is
 * decrypted.
 */
export function toAnsibleJson(value: unknown): unknown {
  return mapLeaves(value, (leaf) => {
    if (leaf instanceof IntegralFloat) return leaf.value;
    if (!(leaf instanceof Secret)) return leaf;
    if (leaf.number !== undefined) return toAnsibleJson(leaf.number);
    return leaf.ciphertext ? { __ansible_vault: leaf.ciphertext } : leaf.reveal();
  });
}

/** Makes every string and number a `Secret`, for values from a file that is encrypted as a whole. */
export function markAsSecret(value: unknown): unknown {
  // Only a secret with no ciphertext is rendered as a template, so unsafe text gets an empty one.
  if (isUnsafe(value)) return new Secret(() => value.__ansible_unsafe, "");
  if (typeof value === "string") return new Secret(() => value);
  if (typeof value === "number" || value instanceof IntegralFloat) return Secret.fromNumber(value);
  if (Array.isArray(value)) return value.map(markAsSecret);
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, markAsSecret(item)]));
}

export type HashBehaviour = "replace" | "merge";

/** Sets a variable. With `merge`, a mapping is merged recursively into an existing mapping. */
export function assignVariable(
  variables: Mapping,
  name: string,
  value: unknown,
  behaviour: HashBehaviour,
): void {
  const existing = behaviour === "merge" && Object.hasOwn(variables, name) && variables[name];
  setKey(
    variables,
    name,
    isMergeable(existing) && isMergeable(value) ? combineLayers([existing, value], behaviour) : value,
  );
}

/** Combines `layers` into one mapping. Later layers take precedence. */
export function combineLayers(layers: readonly Variables[], behaviour: HashBehaviour): Mapping {
  const result: Mapping = {};
  for (const layer of layers) for (const name in layer) assignVariable(result, name, layer[name], behaviour);
  return result;
}

function isMergeable(value: unknown): value is Mapping {
  return isMapping(value) && !isUnsafe(value);
}
