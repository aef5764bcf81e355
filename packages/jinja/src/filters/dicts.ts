import type { Plugin } from "../environment/context.ts";
import { getAttribute, getItem } from "../python/members.ts";
import { containsItem } from "../values/comparison.ts";
import { repr, requireString, toBoolean, toDict, toList, toText } from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import { defineCallables, getOwnEntry } from "../values/signature.ts";
import { createTuple, throwTemplateError, Undefined } from "../values/types.ts";
import { flattenItems, sortItems } from "./lists.ts";

const LIST_MERGES: Record<string, (old: unknown[], added: unknown[]) => unknown[]> = {
  replace: (_, added) => added,
  keep: (old) => old,
  append: (old, added) => [...old, ...added],
  prepend: (old, added) => [...added, ...old],
  append_rp: (old, added) => [...old.filter((item) => !containsItem(added, item)), ...added],
  prepend_rp: (old, added) => [...added, ...old.filter((item) => !containsItem(added, item))],
};

const combine: Plugin = (
  first,
  { positional, named: { recursive = false, list_merge: listMerge = "replace", ...others } },
) => {
  if (Object.keys(others).length > 0) throwTemplateError("combine takes only recursive= and list_merge=");
  const mergeLists =
    getOwnEntry(LIST_MERGES, toText(listMerge)) ??
    throwTemplateError(`list_merge must be one of ${Object.keys(LIST_MERGES).join(", ")}`);
  const merge = (base: PyDict, override: PyDict): PyDict => {
    const merged = new PyDict(base.entries());
    for (const [key, value] of override.entries()) {
      const old = merged.get(key);
      if (old instanceof PyDict && value instanceof PyDict && toBoolean(recursive))
        merged.set(key, merge(old, value));
      else merged.set(key, Array.isArray(old) && Array.isArray(value) ? mergeLists(old, value) : value);
    }
    return merged;
  };
  const dicts = flattenItems([first, ...positional], 1);
  return dicts.length === 1 ? dicts[0] : dicts.map(toDict).reduce(merge, new PyDict());
};

function requireKey(item: unknown, key: unknown): unknown {
  return toDict(item).has(key)
    ? toDict(item).get(key)
    : throwTemplateError(`an item has no key ${repr(key)}`);
}

export const dictFilters: Record<string, Plugin> = {
  combine,
  ...defineCallables({
    items: (dict) => toDict(dict).entries().map(createTuple),
    "attr(name)": (value, name) =>
      getAttribute(value, requireString(name)) ?? new Undefined(`there is no attribute ${repr(name)}`),
    "extract(container, morekeys)": (key, container, more = null) =>
      [key].concat(more ?? []).reduce((value, next) => getItem(value, next), container),
    "dictsort(case_sensitive, by, reverse)": (dict, caseSensitive = false, by = "key", reverse = false) => {
      if (by !== "key" && by !== "value") throwTemplateError("dictsort sorts by key or by value");
      return sortItems(toDict(dict).entries().map(createTuple), reverse, caseSensitive, by === "key" ? 0 : 1);
    },
    "dict2items(key_name, value_name)": (dict, keyName = "key", valueName = "value") =>
      toDict(dict)
        .entries()
        .map(
          ([key, value]) =>
            new PyDict([
              [keyName, key],
              [valueName, value],
            ]),
        ),
    "items2dict(key_name, value_name)": (items, keyName = "key", valueName = "value") =>
      new PyDict(toList(items).map((item) => [requireKey(item, keyName), requireKey(item, valueName)])),
    "rekey_on_member(key, duplicates)": (items, key, duplicates = "error") => {
      if (duplicates !== "error" && duplicates !== "overwrite")
        throwTemplateError("duplicates must be error or overwrite");
      const result = new PyDict();
      for (const item of items instanceof PyDict ? items.values() : toList(items)) {
        const name = requireKey(item, key);
        if (result.has(name) && duplicates === "error")
          throwTemplateError(`the key ${repr(name)} is not unique`);
        result.set(name, item);
      }
      return result;
    },
  }),
};
