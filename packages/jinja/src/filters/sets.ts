// Filters that make one list of several.

import type { Plugin } from "../environment/context.ts";
import { checkLimits } from "../limits/limits.ts";
import { ValueSet } from "../values/comparison.ts";
import { requireInteger, toList } from "../values/conversion.ts";
import { defineCallables } from "../values/signature.ts";
import { checkLength, createTuple, type Tuple, throwLimitError } from "../values/types.ts";
import { deduplicateItems } from "./lists.ts";

const ROWS_PER_MILLI = 1000;

/**
 * Removes duplicates. Python's sets are unordered, but in practice iterate small integers in ascending order,
 * and playbooks rely on that.
 */
function toSet(items: unknown[]): unknown[] {
  const distinct = deduplicateItems(items, true);
  return distinct.every(Number.isInteger) ? (distinct as number[]).sort((a, b) => a - b) : distinct;
}

function filterByMembership(a: unknown, b: unknown, inBoth: boolean): unknown[] {
  const others = new ValueSet(toList(b));
  return toList(a).filter((item) => others.has(item) === inBoth);
}

/** A row uses a few hundred bytes, so its limit is lower than that of `checkLength`. */
function checkRowCount(count: number): void {
  if (count > 1_000_000) throwLimitError("the result has too many rows, over a million");
  checkLimits(count / ROWS_PER_MILLI);
}

export function computeProduct(lists: (readonly unknown[])[]): Tuple[] {
  checkRowCount(lists.reduce((count, list) => count * list.length, 1));
  return lists.reduce<Tuple[]>(
    (rows, list) => rows.flatMap((row) => list.map((item) => createTuple([...row, item]))),
    [createTuple([])],
  );
}

export function zipLists(lists: (readonly unknown[])[], length: number, filler: unknown = null): Tuple[] {
  return Array.from({ length }, (_, index) =>
    createTuple(lists.map((list) => (index < list.length ? list[index] : filler))),
  );
}

/** Returns the permutations of `size` items if `isOrdered`, and otherwise the combinations. */
function listCombinations(items: readonly unknown[], size: number, isOrdered: boolean): Tuple[] {
  let count = 1;
  for (let index = 0; index < size && count > 0; index++)
    count *= (items.length - index) / (isOrdered ? 1 : index + 1);
  checkRowCount(count);
  const pick = (rest: readonly unknown[], remainingCount: number): unknown[][] => {
    if (remainingCount > rest.length) return [];
    if (remainingCount === 0) return [[]];
    return rest.flatMap((item, index) =>
      pick(isOrdered ? rest.toSpliced(index, 1) : rest.slice(index + 1), remainingCount - 1).map((tail) => [
        item,
        ...tail,
      ]),
    );
  };
  return pick(items, size).map(createTuple);
}

export const setFilters: Record<string, Plugin> = {
  zip: (first, { positional }) => {
    const lists = [first, ...positional].map(toList);
    return zipLists(lists, Math.min(...lists.map((list) => list.length)));
  },
  zip_longest: (first, { positional, named }) => {
    const lists = [first, ...positional].map(toList);
    return zipLists(lists, Math.max(...lists.map((list) => list.length)), named.fillvalue);
  },
  product: (first, { positional, named: { repeat = 1 } }) =>
    computeProduct(
      Array.from({ length: checkLength(requireInteger(repeat)) }, () =>
        [first, ...positional].map(toList),
      ).flat(),
    ),
  ...defineCallables({
    "union(b)": (a, b) => toSet([...toList(a), ...toList(b)]),
    "intersect(b)": (a, b) => toSet(filterByMembership(a, b, true)),
    "difference(b)": (a, b) => toSet(filterByMembership(a, b, false)),
    "symmetric_difference(b)": (a, b) =>
      toSet([...filterByMembership(a, b, false), ...filterByMembership(b, a, false)]),
    "permutations(r)": (items, size = null) =>
      listCombinations(toList(items), requireInteger(size ?? toList(items).length), true),
    "combinations(r)": (items, size) => listCombinations(toList(items), requireInteger(size), false),
  }),
};
