import { negateValue } from "../python/operators.ts";
import { Random } from "../python/random.ts";
import {
  isFloat,
  isNumeric,
  requireInteger,
  requireNumber,
  toBoolean,
  toList,
  toText,
} from "../values/conversion.ts";
import { formatFixed, parseInteger, parsePythonFloat, toBigInt } from "../values/numbers.ts";
import { defineCallables } from "../values/signature.ts";
import { normalizeInteger, throwTemplateError, toFloat } from "../values/types.ts";

const PREFIXES = "BKMGTPEZY";
const PREFIX_NAMES = ["", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"];

function toInteger(value: unknown, fallback: unknown = 0, base: unknown = 10): unknown {
  if (typeof value === "bigint") return value;
  const exact = typeof value === "string" ? parseInteger(value, requireInteger(base)) : undefined;
  const approximate = parsePythonFloat(value);
  return exact ?? (Number.isFinite(approximate) ? normalizeInteger(toBigInt(approximate)) : fallback);
}

function roundNumber(value: unknown, precision: unknown = 0, method: unknown = "common"): unknown {
  const [number, digits] = [requireNumber(value), requireInteger(precision)];
  if (method === "ceil" || method === "floor")
    return toFloat((Math[method](number * 10 ** digits) + 0) / 10 ** digits);
  if (method !== "common") throwTemplateError("round's method must be common, ceil or floor");
  const rounded =
    digits < 0
      ? Number(formatFixed(number / 10 ** -digits, 0)) * 10 ** -digits
      : Number(formatFixed(number, digits));
  return isFloat(value) ? toFloat(rounded) : rounded + 0;
}

/** Python raises an error where JavaScript gives NaN or Infinity. */
function toFiniteFloat(result: number): unknown {
  return Number.isFinite(result)
    ? toFloat(result)
    : throwTemplateError("the number is out of the function's range");
}

function pickRandom(
  end: unknown,
  start: unknown = null,
  step: unknown = null,
  seed: unknown = null,
): unknown {
  const generator = new Random(seed);
  if (!isNumeric(end) || isFloat(end)) {
    return start || step
      ? throwTemplateError("start and step are only for a number")
      : generator.choice(toList(end));
  }
  const [first, stride] = [toBigInt(start || 0), toBigInt(step || 1)];
  const count = (toBigInt(end) - first + stride + (stride > 0n ? -1n : 1n)) / stride;
  return normalizeInteger(first + stride * generator.nextBelow(count));
}

function formatByteSize(value: unknown, bits: unknown = false, unit: unknown = null): string {
  const size = requireNumber(value);
  const prefixIndex = [...PREFIXES].findLastIndex((prefix, power) =>
    unit ? toText(unit).toUpperCase() === prefix : size >= 1024 ** power,
  );
  const [baseUnit, letter] = toBoolean(bits) ? ["bits", "b"] : ["Bytes", "B"];
  return prefixIndex > 0
    ? `${formatFixed(size / 1024 ** prefixIndex, 2)} ${PREFIXES[prefixIndex]}${letter}`
    : `${formatFixed(size, 2)} ${baseUnit}`;
}

function parseByteSize(value: unknown, defaultUnit: unknown = null, bits: unknown = false): unknown {
  const [, size, unit = toText(defaultUnit ?? "B")] =
    /^(\d*\.?\d+)\s*([a-z]+)?\s*$/i.exec(toText(value)) ??
    throwTemplateError("human_to_bytes needs a size such as 2G");
  const prefix = unit.charAt(0).toUpperCase();
  const power = PREFIXES.indexOf(prefix);
  const [word, letter] = toBoolean(bits) ? ["bit", "b"] : ["byte", "B"];
  const isValidUnit =
    unit.length === 1 ||
    unit.toLowerCase() === PREFIX_NAMES[power] + word ||
    (power > 0 && unit === prefix + letter);
  if (power === -1 || !isValidUnit)
    throwTemplateError(`human_to_bytes takes a unit such as M or M${letter}, not ${unit}`);
  return normalizeInteger(BigInt(formatFixed(Number(size) * 1024 ** power, 0)));
}

function formatFileSize(value: unknown, binary: unknown = false): string {
  const [size, base] = [
    parsePythonFloat(value) ?? throwTemplateError("filesizeformat needs a number"),
    toBoolean(binary) ? 1024 : 1000,
  ];
  if (size < base) return size === 1 ? "1 Byte" : `${Math.trunc(size)} Bytes`;
  const power = [...PREFIXES].findLastIndex((_, exponent) => size >= base ** exponent);
  const unit = toBoolean(binary) ? `${PREFIXES[power]}iB` : `${PREFIXES[power]}B`.replace("K", "k");
  return `${formatFixed(size / base ** power, 1)} ${unit}`;
}

export const numberFilters = defineCallables({
  "int(default, base)": toInteger,
  "float(default)": (value, fallback = toFloat(0)) => {
    const number = parsePythonFloat(value);
    return number === undefined ? fallback : toFloat(number);
  },
  bool: (value) =>
    typeof value === "string"
      ? /^(yes|on|true|1)$/i.test(value)
      : isNumeric(value) && requireNumber(value) === 1,
  abs: (value) =>
    requireNumber(value) < 0 ? negateValue(value) : typeof value === "boolean" ? Number(value) : value,
  "round(precision, method)": roundNumber,
  "log(base)": (value, base = Math.E) =>
    toFiniteFloat(
      base === 10
        ? Math.log10(requireNumber(value))
        : Math.log(requireNumber(value)) / Math.log(requireNumber(base)),
    ),
  "pow(y)": (value, power) => toFiniteFloat(requireNumber(value) ** requireNumber(power)),
  "root(base)": (value, base = 2) =>
    toFiniteFloat(
      base === 2 ? Math.sqrt(requireNumber(value)) : requireNumber(value) ** (1 / requireNumber(base)),
    ),
  "random(start, step, seed)": pickRandom,
  "shuffle(seed)": (value, seed = null) =>
    value === null || isNumeric(value) ? value : new Random(seed || null).shuffle(toList(value)),
  "human_readable(isbits, unit)": formatByteSize,
  "human_to_bytes(default_unit, isbits)": parseByteSize,
  "filesizeformat(binary)": formatFileSize,
});
