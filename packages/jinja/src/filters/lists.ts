import type { Plugin } from "../environment/context.ts";
import { getItem } from "../python/members.ts";
import { operators } from "../python/operators.ts";
import { reverseString, toCodePoints } from "../python/strings.ts";
import { compareValues, isEqual, ValueSet } from "../values/comparison.ts";
import { getTypeName, requireInteger, toBoolean, toList, toText } from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import { defineCallables } from "../values/signature.ts";
import { checkLength, createTuple, requireDefined, throwTemplateError, Undefined } from "../values/types.ts";

/** Follows a path such as `"address.city"`, as the `attribute=` of a filter does. */
export function getAttributePath(item: unknown, path: unknown, fallback: unknown = null): unknown {
  if (path === null) return item;
  const keys =
    typeof path === "string" ? path.split(".").map((key) => (/^\d+$/.test(key) ? Number(key) : key)) : [path];
  const value = keys.reduce((owner, key) => getItem(owner, key), item);
  return value instanceof Undefined && fallback !== null ? fallback : value;
}

function normalizeCase(key: unknown, caseSensitive: unknown): unknown {
  return typeof key === "string" && !toBoolean(caseSensitive) ? key.toLowerCase() : key;
}

function sortByKey(items: unknown, getKey: (item: unknown) => unknown, reverse = false): unknown[] {
  return toList(items)
    .map((item) => ({ item, key: getKey(item) }))
    .sort((a, b) => (reverse ? compareValues(b.key, a.key) : compareValues(a.key, b.key)))
    .map(({ item }) => item);
}

export function sortItems(
  items: unknown,
  reverse: unknown = false,
  caseSensitive: unknown = false,
  attribute: unknown = null,
): unknown[] {
  const paths = typeof attribute === "string" ? attribute.split(",") : [attribute];
  return sortByKey(
    items,
    (item) => paths.map((path) => normalizeCase(getAttributePath(item, path), caseSensitive)),
    toBoolean(reverse),
  );
}

export function deduplicateItems(
  items: unknown,
  caseSensitive: unknown = false,
  attribute: unknown = null,
): unknown[] {
  const seen = new ValueSet();
  return toList(items).filter((item) =>
    seen.add(normalizeCase(getAttributePath(item, attribute), caseSensitive)),
  );
}

export function flattenItems(items: unknown, levels: unknown = null, skipNulls: unknown = true): unknown[] {
  return toList(items).flatMap((item) => {
    if (toBoolean(skipNulls) && (requireDefined(item) === null || item === "None" || item === "null"))
      return [];
    if (!Array.isArray(item) || (levels !== null && requireInteger(levels) < 1)) return [item];
    return flattenItems(item, levels === null ? null : requireInteger(levels) - 1, skipNulls);
  });
}

function getItemOrUndefined(items: readonly unknown[], index: number): unknown {
  return items.length > 0 ? items.at(index) : new Undefined("the list is empty");
}

function createMinMaxFilter(reverse: boolean) {
  return (items: unknown, caseSensitive: unknown = false, attribute: unknown = null): unknown =>
    getItemOrUndefined(
      sortByKey(items, (item) => normalizeCase(getAttributePath(item, attribute), caseSensitive), reverse),
      0,
    );
}

function groupBy(
  items: unknown,
  attribute: unknown,
  fallback: unknown = null,
  caseSensitive: unknown = false,
): unknown[] {
  const getKey = (item: unknown): unknown =>
    normalizeCase(getAttributePath(item, attribute, fallback), caseSensitive);
  const groups: unknown[][] = [];
  for (const item of sortByKey(items, getKey)) {
    const last = groups.at(-1);
    if (last && isEqual(getKey(last[0]), getKey(item))) last.push(item);
    else groups.push([item]);
  }
  return groups.map((group) =>
    Object.assign(createTuple([getAttributePath(group[0], attribute, fallback), group]), {
      fields: ["grouper", "list"],
    }),
  );
}

function expandSubelements(items: unknown, path: unknown, skipMissing: unknown = false): unknown[] {
  const keys = typeof path === "string" ? path.split(".") : toList(path);
  return (items instanceof PyDict ? items.values() : toList(items)).flatMap((item) => {
    let inner = item;
    for (const key of keys) {
      if (!(inner instanceof PyDict))
        throwTemplateError(`subelements needs a dict with "${toText(key)}", not a ${getTypeName(inner)}`);
      if (!inner.has(key))
        return toBoolean(skipMissing) ? [] : throwTemplateError(`an item has no key "${toText(key)}"`);
      inner = inner.get(key);
    }
    if (!Array.isArray(inner))
      throwTemplateError(`"${keys.join(".")}" must be a list, and is a ${getTypeName(inner)}`);
    return inner.map((element) => createTuple([item, element]));
  });
}

const padRow = (row: unknown[], length: number, filler: unknown): unknown[] =>
  filler === null ? row : row.concat(Array(checkLength(length - row.length)).fill(filler));

export const listFilters: Record<string, Plugin> = defineCallables({
  list: (items) => [...toList(items)],
  "length count": (items) => {
    if (items instanceof PyDict) return items.size;
    return (typeof items === "string" ? toCodePoints(items) : toList(items)).length;
  },
  first: (items) => getItemOrUndefined(toList(items), 0),
  last: (items) => getItemOrUndefined(toList(items), -1),
  reverse: (items) => (typeof items === "string" ? reverseString(items) : toList(items).toReversed()),
  "join(d, attribute)": (items, separator = "", attribute = null) =>
    toList(items)
      .map((item) => toText(getAttributePath(item, attribute)))
      .join(toText(separator)),
  "sort(reverse, case_sensitive, attribute)": sortItems,
  "unique(case_sensitive, attribute)": deduplicateItems,
  "min(case_sensitive, attribute)": createMinMaxFilter(false),
  "max(case_sensitive, attribute)": createMinMaxFilter(true),
  "sum(attribute, start)": (items, attribute = null, start = 0) =>
    toList(items).reduce((total, item) => operators["+"](total, getAttributePath(item, attribute)), start),
  "flatten(levels, skip_nulls)": flattenItems,
  "groupby(attribute, default, case_sensitive)": groupBy,
  "subelements(subelements, skip_missing)": expandSubelements,
  "batch(linecount, fill_with)": (items, count, filler = null) => {
    const [all, size] = [toList(items), requireInteger(count)];
    const length = checkLength(Math.ceil(all.length / size) || 0);
    return Array.from({ length }, (_, row) => padRow(all.slice(row * size, (row + 1) * size), size, filler));
  },
  "slice(slices, fill_with)": (items, count, filler = null) => {
    const [all, length] = [toList(items), checkLength(requireInteger(count))];
    const [size, longer] = [Math.floor(all.length / length), all.length % length];
    const start = (row: number): number => row * size + Math.min(row, longer);
    return Array.from({ length }, (_, row) =>
      padRow(all.slice(start(row), start(row + 1)), size + 1, filler),
    );
  },
});
