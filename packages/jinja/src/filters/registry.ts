// Finds a filter or a test by its name, and calls it.

import type { Context, Plugin } from "../environment/context.ts";
import { stripBuiltinPrefix } from "../environment/plugin-name.ts";
import { checkLimits } from "../limits/limits.ts";
import { requireString, toBoolean, toList } from "../values/conversion.ts";
import { getOwnEntry } from "../values/signature.ts";
import {
  type Arguments,
  requireDefined,
  throwTemplateError,
  tryOrUndefined,
  Undefined,
} from "../values/types.ts";
import { dataFilters } from "./data.ts";
import { dictFilters } from "./dicts.ts";
import { hashFilters } from "./hashes.ts";
import { getAttributePath, listFilters } from "./lists.ts";
import { markupFilters } from "./markup.ts";
import { numberFilters } from "./numbers.ts";
import { pathFilters, pathTests } from "./paths.ts";
import { regexFilters, regexTests } from "./regex.ts";
import { setFilters } from "./sets.ts";
import { tests } from "./tests.ts";
import { textFilters } from "./text.ts";
import { timeFilters } from "./time.ts";
import { urlFilters, urlTests } from "./urls.ts";
import { versionTests } from "./versions.ts";

type Kind = "filter" | "test";

/** These plugins accept an undefined input. Every other plugin returns an undefined input unchanged. */
const ACCEPTS_UNDEFINED = new Set([
  "default",
  "d",
  "mandatory",
  "ternary",
  "type_debug",
  "defined",
  "undefined",
]);

/**
 * Returns the items that `map`, `select` and similar filters iterate over. A falsy input, such as None, has
 * none.
 */
const toItems = (items: unknown): readonly unknown[] => (toBoolean(items) ? toList(items) : []);

function createSelectFilter(keep: boolean, byAttribute: boolean): Plugin {
  return (items, args, context) => {
    const [test, ...positional] = args.positional.slice(byAttribute ? 1 : 0);
    return toItems(items).filter((item) => {
      const value = byAttribute ? getAttributePath(item, args.positional[0]) : item;
      if (test === undefined) return keep === toBoolean(value);
      return (
        keep === toBoolean(invokePlugin("test", requireString(test), value, { ...args, positional }, context))
      );
    });
  };
}

const map: Plugin = (items, { positional: [filter, ...positional], named }, context) =>
  toItems(items).map((item) =>
    filter === undefined
      ? getAttributePath(
          item,
          named.attribute ?? throwTemplateError("map needs a filter's name or attribute="),
          named.default,
        )
      : invokePlugin("filter", requireString(filter), item, { positional, named }, context),
  );

const registry: Record<Kind, Record<string, Plugin>> = {
  filter: {
    ...textFilters,
    ...markupFilters,
    ...regexFilters,
    ...numberFilters,
    ...listFilters,
    ...setFilters,
    ...dictFilters,
    ...dataFilters,
    ...hashFilters,
    ...pathFilters,
    ...timeFilters,
    ...urlFilters,
    map,
    select: createSelectFilter(true, false),
    reject: createSelectFilter(false, false),
    selectattr: createSelectFilter(true, true),
    rejectattr: createSelectFilter(false, true),
  },
  test: {
    ...tests,
    ...regexTests,
    ...versionTests,
    ...pathTests,
    ...urlTests,
    filter: (name, _, context) => hasPlugin("filter", requireString(name), context),
    test: (name, _, context) => hasPlugin("test", requireString(name), context),
  },
};

export function isBuiltin(kind: Kind, name: string): boolean {
  return Object.hasOwn(registry[kind], stripBuiltinPrefix(name));
}

function hasPlugin(kind: Kind, name: string, context: Context): boolean {
  if (isBuiltin(kind, name)) return true;
  return (
    context.environment?.external !== undefined &&
    context.extensions.callPlugin({ kind, name }, undefined, context) === true
  );
}

export function invokePlugin(
  kind: Kind,
  name: string,
  subject: unknown,
  args: Arguments,
  context: Context,
): unknown {
  checkLimits();
  const short = stripBuiltinPrefix(name);
  const plugin = getOwnEntry(registry[kind], short);
  if (subject instanceof Undefined && !ACCEPTS_UNDEFINED.has(short)) return subject;
  return tryOrUndefined(() => {
    if (!ACCEPTS_UNDEFINED.has(short))
      [...args.positional, ...Object.values(args.named)].forEach(requireDefined);
    if (plugin) return plugin(subject, args, context);
    return context.extensions.callPlugin(
      { kind, name },
      { ...args, positional: [subject, ...args.positional] },
      context,
    );
  });
}
