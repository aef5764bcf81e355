// Lookups that need nothing but their terms and the variables.

import { computeProduct, zipLists } from "#jinja/filters/sets";
import { formatPercentStyle } from "#jinja/python/format";
import { Random } from "#jinja/python/random";
import { compilePythonRegex, findFirstMatch } from "#jinja/python/regex";
import {
  type Dict,
  getTypeName,
  requireString,
  toBoolean,
  toDict,
  toList,
  toText,
} from "#jinja/values/conversion";
import { PyDict } from "#jinja/values/dict";
import { parseInteger } from "#jinja/values/numbers";
import { checkLength, createTuple, throwTemplateError, Undefined } from "#jinja/values/types";
import { matchTerms, type PatternIndex, splitPattern } from "../inventory/model/pattern.ts";
import { isEnabled, type Lookup, splitTerm } from "./request.ts";

const SHORT_SEQUENCE =
  /^(?:(?<start>0?x?[\da-f]+)-)?(?<end>0?x?[\da-f]+)(?:\/(?<stride>0?x?[\da-f]+))?(?::(?<format>.+))?$/i;

function generateSequence(term: unknown, namedOptions: Dict): string[] {
  const short = SHORT_SEQUENCE.exec(toText(term))?.groups;
  const [words, inlineOptions] = short
    ? ["", short]
    : splitTerm(term, ["start", "end", "stride", "count", "format"]);
  if (words) throwTemplateError(`sequence does not understand "${words}"`);
  const [start = 1, end, stride = 1, count] = ["start", "end", "stride", "count"].map((name) => {
    const value = inlineOptions[name] ?? namedOptions[name];
    return value == null
      ? undefined
      : Number(parseInteger(toText(value), 0) ?? throwTemplateError(`${name} must be an integer`));
  });
  if ((end === undefined) === (count === undefined)) throwTemplateError("sequence needs either end or count");
  if (end !== undefined && (end - start) * stride < 0)
    throwTemplateError(`sequence cannot count from start=${start} to end=${end} with stride=${stride}`);
  const length = stride === 0 ? 0 : checkLength(count ?? Math.floor(((end as number) - start) / stride) + 1);
  return Array.from({ length }, (_, index) =>
    formatPercentStyle(toText(inlineOptions.format ?? namedOptions.format ?? "%d"), start + index * stride),
  );
}

const subelements: Lookup = ({ terms: [items, path, flags = new PyDict(), ...more] }) => {
  if (typeof path !== "string" || more.length > 0)
    throwTemplateError("subelements takes a list, a key and perhaps a dict of flags");
  const skipMissing = isEnabled(toDict(flags).get("skip_missing"));
  const wasSkipped = (result: unknown): boolean => toBoolean(toDict(result).get("skipped"));
  if (items instanceof PyDict && wasSkipped(items)) return [];
  /** The list at the end of the keys, and a copy of the item without it. */
  const detach = (item: unknown, [key, ...rest]: string[]): [PyDict, unknown[]] | undefined => {
    if (!(item instanceof PyDict) || !item.has(key))
      return skipMissing ? undefined : throwTemplateError(`an item has no key "${key}"`);
    const [copy, inner] = [new PyDict(item.entries()), item.get(key)];
    if (rest.length === 0) {
      copy.delete(key);
      return [
        copy,
        Array.isArray(inner)
          ? inner
          : throwTemplateError(`"${path}" must be a list, and is a ${getTypeName(inner)}`),
      ];
    }
    const deeper = detach(inner, rest);
    copy.set(key, deeper?.[0]);
    return deeper && [copy, deeper[1]];
  };
  return (items instanceof PyDict ? items.values() : toList(items)).flatMap((item) => {
    const [owner, elements = []] = (wasSkipped(item) ? undefined : detach(item, path.split("."))) ?? [];
    return elements.map((element) => createTuple([owner, element]));
  });
};

const inventoryHostnames: Lookup = ({ terms, context }) => {
  const entries = toDict(context.getVariable("groups")).entries();
  const groups = new Map(entries.map(([name, hosts]) => [toText(name), toList(hosts).map(toText)]));
  const hosts = new Map([...groups.values()].flat().map((name) => [name, name]));
  const inventory: PatternIndex = {
    hosts,
    groups,
    getMembers: (name: string) => groups.get(name) ?? [],
    resolveImplicitHost: () => undefined,
  };
  return matchTerms(inventory, terms.flat().map(toText).flatMap(splitPattern), () => {});
};

function requireLists(terms: unknown[]): (readonly unknown[])[] {
  return terms.length > 0 ? terms.map(toList) : throwTemplateError("the lookup needs at least one list");
}

export const dataLookups: Record<string, Lookup> = {
  list: ({ terms }) => terms,
  items: ({ terms }) => terms.flat(),
  indexed_items: ({ terms }) => terms.flat().map((item, index) => createTuple([index, item])),
  dict: ({ terms }) =>
    terms.flatMap((dict) =>
      toDict(dict)
        .entries()
        .map(([key, value]) => PyDict.of({ key, value })),
    ),
  nested: ({ terms }) => computeProduct(requireLists(terms)).map((row) => row.flat(2)),
  together: ({ terms }) =>
    zipLists(requireLists(terms), Math.max(...requireLists(terms).map((list) => list.length))).map((row) =>
      row.flat(),
    ),
  random_choice: ({ terms }) => (terms.length > 0 ? [new Random().choice(terms)] : []),
  sequence: ({ terms, options }) =>
    (terms.length > 0 ? terms : [""]).flatMap((term) => generateSequence(term, options)),
  subelements,
  inventory_hostnames: inventoryHostnames,
  vars: ({ terms, options, context }) =>
    terms.map((name) => {
      const value = context.getVariable(requireString(name));
      return value instanceof Undefined && "default" in options ? options.default : value;
    }),
  varnames: ({ terms, context }) =>
    terms.flatMap((term) =>
      context
        .getVariableNames()
        .filter((name) => findFirstMatch(compilePythonRegex(requireString(term)), name)),
    ),
};
