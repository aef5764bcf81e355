import { getTypeName, isMapping, isNumeric, requireNumber, toDict, toList } from "./conversion.ts";
import { hashKey } from "./dict.ts";
import { PyObject, requireDefined, Tuple, throwTemplateError } from "./types.ts";

const toExactNumber = (value: unknown): number | bigint =>
  typeof value === "bigint" ? value : requireNumber(value);

function comparePrimitives<Value>(a: Value, b: Value): number {
  if (a < b) return -1;
  // Both comparisons are false for NaN, which equals no value.
  return a > b ? 1 : a >= b ? 0 : Number.NaN;
}

/** Returns primitive sort keys for `a` and `b`, or undefined if their types have no ordering. */
function getSortKeys(a: unknown, b: unknown): [unknown, unknown] | undefined {
  if (typeof a === "string" && typeof b === "string") return [a, b];
  if (isNumeric(a) && isNumeric(b)) return [toExactNumber(a), toExactNumber(b)];
  if (!(a instanceof PyObject && b instanceof PyObject) || a.type !== b.type) return undefined;
  return a.sortKey && b.sortKey && [a.sortKey(), b.sortKey()];
}

export function isEqual(a: unknown, b: unknown): boolean {
  if (requireDefined(a) === requireDefined(b)) return true;
  if (typeof a === "string" || typeof b === "string") return false;
  if (Array.isArray(a) && Array.isArray(b)) {
    const hasSameShape = a instanceof Tuple === b instanceof Tuple && a.length === b.length;
    return hasSameShape && a.every((item, index) => isEqual(item, b[index]));
  }
  if (isMapping(a) && isMapping(b)) {
    const [left, right] = [toDict(a), toDict(b)];
    return (
      left.size === right.size &&
      left.keys().every((key) => right.has(key) && isEqual(left.get(key), right.get(key)))
    );
  }
  const keys = getSortKeys(a, b);
  return keys !== undefined && comparePrimitives(...keys) === 0;
}

export function compareValues(a: unknown, b: unknown): number {
  const keys = getSortKeys(a, b);
  if (keys) return comparePrimitives(...keys);
  if (Array.isArray(a) && Array.isArray(b)) {
    const index = a.findIndex((item, index) => index < b.length && !isEqual(item, b[index]));
    return index === -1 ? a.length - b.length : compareValues(a[index], b[index]);
  }
  return throwTemplateError(
    `cannot compare ${getTypeName(a)} with ${getTypeName(b)}; convert one, as with "| int"`,
  );
}

export function containsItem(container: unknown, item: unknown): boolean {
  if (isMapping(container)) return toDict(container).has(item);
  if (typeof container !== "string") return toList(container).some((other) => isEqual(other, item));
  return typeof item === "string"
    ? container.includes(item)
    : throwTemplateError(`cannot look for a ${getTypeName(item)} in a str`);
}

/** A set that also accepts unhashable values (lists and dicts), which it finds by linear search. */
export class ValueSet {
  readonly #hashes = new Set<unknown>();
  readonly #others: unknown[] = [];

  constructor(items: readonly unknown[] = []) {
    for (const item of items) this.add(item);
  }

  has(item: unknown): boolean {
    const hash = hashKey(item);
    return hash === undefined ? containsItem(this.#others, item) : this.#hashes.has(hash);
  }

  /** Returns false if `item` was already in the set. */
  add(item: unknown): boolean {
    if (this.has(item)) return false;
    const hash = hashKey(item);
    if (hash === undefined) this.#others.push(item);
    else this.#hashes.add(hash);
    return true;
  }
}
