import { compareValues, isEqual } from "../values/comparison.ts";
import { isMapping, repr, requireInteger, toBoolean, toDict, toList } from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import { type Callable, defineCallables } from "../values/signature.ts";
import { type Arguments, checkLength, createTuple, throwTemplateError } from "../values/types.ts";

function findIndex(items: unknown[], item: unknown, start: unknown = 0): number {
  const index = items.findIndex((other, index) => index >= requireInteger(start) && isEqual(other, item));
  return index === -1 ? throwTemplateError(`${repr(item)} is not in the list`) : index;
}

/** A Python method that mutates its receiver returns None. */
const returnNone = (_result: unknown): null => null;

export const tupleMethods = defineCallables<unknown[]>({
  "index(value, start)": findIndex,
  "count(value)": (items, item) => items.filter((other) => isEqual(other, item)).length,
});

export const listMethods: Record<string, Callable<unknown[]>> = {
  ...tupleMethods,
  ...defineCallables<unknown[]>({
    "append(value)": (items, item) => returnNone(checkLength(items.push(item))),
    "extend(items)": (items, more) => {
      for (const item of [...toList(more)]) checkLength(items.push(item));
      return null;
    },
    "insert(index, value)": (items, index, item) => returnNone(items.splice(requireInteger(index), 0, item)),
    "remove(value)": (items, item) => returnNone(items.splice(findIndex(items, item), 1)),
    "pop(index)": (items, index = -1) =>
      items.at(requireInteger(index)) === undefined
        ? throwTemplateError("the index of pop is out of range")
        : items.splice(requireInteger(index), 1)[0],
    clear: (items) => returnNone(items.splice(0)),
    reverse: (items) => returnNone(items.reverse()),
    "sort(reverse)": (items, reverse = false) =>
      returnNone(items.sort((a, b) => compareValues(a, b) * (toBoolean(reverse) ? -1 : 1))),
    copy: (items) => [...items],
  }),
};

/** Python's `dict(...)`. */
export function createDict({ positional: [from = []], named }: Arguments): PyDict {
  const toPair = (item: unknown): readonly unknown[] =>
    toList(item).length === 2 ? toList(item) : throwTemplateError("a dict is made of pairs");
  const pairs = isMapping(from) ? toDict(from).entries() : toList(from).map(toPair);
  return new PyDict([...pairs, ...Object.entries(named)]);
}

export const dictMethods: Record<string, Callable<PyDict>> = {
  update: (dict, args) => {
    for (const [key, value] of createDict(args).entries()) dict.set(key, value);
    return null;
  },
  ...defineCallables<PyDict>({
    keys: (dict) => dict.keys(),
    values: (dict) => dict.values(),
    items: (dict) => dict.entries().map(createTuple),
    "get(key, default)": (dict, key, fallback = null) => (dict.has(key) ? dict.get(key) : fallback),
    "setdefault(key, default)": (dict, key, value = null) => {
      if (!dict.has(key)) dict.set(key, value);
      return dict.get(key);
    },
    "pop(key, default)": (dict, key, ...fallback) => {
      const value = dict.has(key) ? dict.get(key) : fallback[0];
      dict.delete(key);
      return value === undefined ? throwTemplateError(`the dict has no key ${repr(key)}`) : value;
    },
    popitem: (dict) => {
      const entry = dict.entries().at(-1) ?? throwTemplateError("the dict is empty");
      dict.delete(entry[0]);
      return createTuple(entry);
    },
    clear: (dict) => {
      for (const key of dict.keys()) dict.delete(key);
      return null;
    },
    copy: (dict) => new PyDict(dict.entries()),
    "fromkeys(keys, value)": (_, keys, value = null) => new PyDict(toList(keys).map((key) => [key, value])),
  }),
};
