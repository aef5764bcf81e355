import { operators } from "../python/operators.ts";
import { isLower, isUpper } from "../python/strings.ts";
import { containsItem, isEqual, ValueSet } from "../values/comparison.ts";
import {
  getTypeName,
  isFloat,
  isNumeric,
  parseBoolean,
  toBoolean,
  toList,
  toText,
} from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import { defineCallables } from "../values/signature.ts";
import { PyObject, throwTemplateError, Undefined } from "../values/types.ts";

function requireTaskResult(value: unknown): PyDict {
  return value instanceof PyDict
    ? value
    : throwTemplateError(`this test needs a task's result, not a ${getTypeName(value)}`);
}

function getResultFlag(result: unknown, key: string, fallback = false): boolean {
  return requireTaskResult(result).has(key) ? toBoolean(requireTaskResult(result).get(key)) : fallback;
}

function isChanged(result: unknown): boolean {
  const items = requireTaskResult(result).get("results");
  const hasChangedItem =
    Array.isArray(items) && items.some((item) => item instanceof PyDict && getResultFlag(item, "changed"));
  return getResultFlag(result, "changed", hasChangedItem);
}

function isTruthy(value: unknown, convert: unknown = false): boolean {
  return toBoolean(convert) && typeof value === "string" && parseBoolean(value.trim()) === false
    ? false
    : toBoolean(value);
}

function isSubset(a: unknown, b: unknown): boolean {
  const all = new ValueSet(toList(b));
  return toList(a).every((item) => all.has(item));
}

const hasRemainder = (value: unknown, divisor: unknown, rest: number): boolean =>
  isEqual(operators["%"](value, divisor), rest);

export const tests = defineCallables({
  defined: (value) => !(value instanceof Undefined),
  undefined: (value) => value instanceof Undefined,
  none: (value) => value === null,
  true: (value) => value === true,
  false: (value) => value === false,
  "truthy(convert_bool)": isTruthy,
  "falsy(convert_bool)": (value, convert = false) => !isTruthy(value, convert),
  boolean: (value) => typeof value === "boolean",
  string: (value) => typeof value === "string",
  number: isNumeric,
  integer: (value) => getTypeName(value) === "int",
  float: isFloat,
  "nan isnan": (value) => Number.isNaN(value),
  mapping: (value) => value instanceof PyDict,
  "sequence iterable": (value) => ["str", "list", "tuple", "dict", "bytes"].includes(getTypeName(value)),
  callable: (value) => value instanceof PyObject && value.call !== undefined,
  // No text is marked as markup here.
  escaped: () => false,
  lower: (value) => isLower(toText(value)),
  upper: (value) => isUpper(toText(value)),
  even: (value) => hasRemainder(value, 2, 0),
  odd: (value) => hasRemainder(value, 2, 1),
  "divisibleby(num)": (value, divisor) => hasRemainder(value, divisor, 0),
  "eq equalto ==(other)": operators["=="],
  "ne !=(other)": operators["!="],
  "lt lessthan <(other)": operators["<"],
  "le <=(other)": operators["<="],
  "gt greaterthan >(other)": operators[">"],
  "ge >=(other)": operators[">="],
  "sameas(other)": (value, other) => value === other,
  "in(seq)": operators.in,
  "contains(value)": containsItem,
  "subset issubset(b)": isSubset,
  "superset issuperset(b)": (a, b) => isSubset(b, a),
  any: (items) => toList(items).some(toBoolean),
  all: (items) => toList(items).every(toBoolean),
  "changed change": isChanged,
  "failed failure": (result) => getResultFlag(result, "failed"),
  "succeeded success successful": (result) => !getResultFlag(result, "failed"),
  "skipped skip": (result) => getResultFlag(result, "skipped"),
  unreachable: (result) => getResultFlag(result, "unreachable"),
  reachable: (result) => !getResultFlag(result, "unreachable"),
  timedout: (result) =>
    getResultFlag(result, "timedout") && getResultFlag(requireTaskResult(result).get("timedout"), "period"),
  started: (result) => getResultFlag(result, "started", true),
  finished: (result) => getResultFlag(result, "finished", true),
});
