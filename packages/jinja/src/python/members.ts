// `value.name`, `value[key]` and `value[start:stop]`.
import {
  getTypeName,
  isFloat,
  isNumeric,
  requireInteger,
  requireNumber,
  toDict,
  toList,
  toText,
} from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import { toBigInt } from "../values/numbers.ts";
import { boundMethod, type Callable, defineCallables } from "../values/signature.ts";
import {
  createTuple,
  normalizeInteger,
  PyObject,
  requireDefined,
  Tuple,
  throwTemplateError,
  Undefined,
} from "../values/types.ts";
import { dictMethods, listMethods, tupleMethods } from "./collections.ts";
import { parseIsoDate } from "./datetime.ts";
import { formatBraceStyle } from "./format.ts";
import { stringMethods, toCodePoints } from "./strings.ts";

const textMethods: Record<string, Callable<string>> = {
  ...stringMethods,
  format: (text, args) => formatBraceStyle(text, args, getItem),
  format_map: (text, { positional: [values] }) =>
    formatBraceStyle(text, { positional: [], named: Object.fromEntries(toDict(values).entries()) }, getItem),
};

const createBitwiseMethod = (compute: (a: bigint, b: bigint) => bigint) => (a: unknown, b: unknown) =>
  normalizeInteger(compute(toBigInt(a), toBigInt(b)));

const numberMethods = defineCallables({
  is_integer: (value) => Number.isInteger(requireNumber(value)),
  bit_length: (value) => toBigInt(value).toString(2).replace(/^[-0]/, "").length,
  "__and__(other)": createBitwiseMethod((a, b) => a & b),
  "__or__(other)": createBitwiseMethod((a, b) => a | b),
  "__xor__(other)": createBitwiseMethod((a, b) => a ^ b),
  "__lshift__(other)": createBitwiseMethod((a, b) => a << b),
  "__rshift__(other)": createBitwiseMethod((a, b) => a >> b),
});

/** Returns the Python attribute `name` of `value`. For most types, every attribute is a method. */
export function getAttribute(value: unknown, name: string): unknown {
  if (value instanceof PyDict) return boundMethod(dictMethods, value, name);
  if (value instanceof PyObject) return value.getAttribute?.(name);
  if (value instanceof Tuple) {
    return value.fields?.includes(name)
      ? value[value.fields.indexOf(name)]
      : boundMethod(tupleMethods, value, name);
  }
  if (Array.isArray(value)) return boundMethod(listMethods, value, name);
  if (typeof value !== "string")
    return isNumeric(value) ? boundMethod(numberMethods, value, name) : undefined;
  const method = boundMethod(textMethods, value, name);
  const date = method ? undefined : parseIsoDate(value);
  return date instanceof PyObject ? date.getAttribute?.(name) : method;
}

function getElement(value: unknown, key: unknown): unknown {
  if (value instanceof PyDict) return value.get(key);
  if (!isNumeric(key) || isFloat(key)) return undefined;
  if (typeof value === "string") return toCodePoints(value).at(requireNumber(key));
  return (Array.isArray(value) ? value : value instanceof PyObject ? value.items?.() : undefined)?.at(
    requireNumber(key),
  );
}

/** Evaluates `value.key` or `value[key]`. `sourceText` is the source of `value`, for the error message. */
export function getItem(value: unknown, key: unknown, sourceText?: string): unknown {
  if (value instanceof Undefined) return value;
  if (key instanceof Undefined) return key;
  let item = getElement(value, key);
  if (item === undefined && typeof key === "string") item = getAttribute(value, key);
  if (item !== undefined) return item;
  return new Undefined(
    `${sourceText ? `'${sourceText}'` : `a ${getTypeName(value)}`} has no attribute '${toText(key)}'`,
  );
}

/** `value[start:stop:step]`, where null stands for a bound left out. */
export function getSlice(value: unknown, bounds: unknown[]): unknown {
  if (value instanceof Undefined) return value;
  if (typeof value !== "string" && !Array.isArray(value))
    throwTemplateError(`a ${getTypeName(value)} cannot be sliced`);
  const [start, stop, step = 1] = bounds.map((bound) =>
    requireDefined(bound) === null ? undefined : requireInteger(bound),
  );
  if (step === 0) throwTemplateError("a slice's step cannot be zero");
  if (typeof value === "string" && step === 1 && toCodePoints(value) === value)
    return value.slice(start, stop);
  const all = toList(value);
  // Counted from the other end, item n is item -1 - n.
  const mirror = (bound?: number): number | undefined => (bound === undefined ? bound : -1 - bound);
  const range = step > 0 ? all.slice(start, stop) : all.toReversed().slice(mirror(start), mirror(stop));
  const items = range.filter((_, index) => index % step === 0);
  if (typeof value === "string") return items.join("");
  return value instanceof Tuple ? createTuple(items) : items;
}
