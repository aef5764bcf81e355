import type { BinaryOperator, ComparisonOperator } from "../syntax/ast.ts";
import { compareValues, containsItem, isEqual } from "../values/comparison.ts";
import {
  getTypeName,
  isFloat,
  isNumeric,
  requireInteger,
  requireNumber,
  toText,
} from "../values/conversion.ts";
import { toBigInt } from "../values/numbers.ts";
import {
  checkLength,
  checkTextLength,
  createTuple,
  normalizeInteger,
  PyObject,
  Tuple,
  throwLimitError,
  throwTemplateError,
  toFloat,
} from "../values/types.ts";
import { parseIsoDate } from "./datetime.ts";
import { formatPercentStyle } from "./format.ts";

type Operator = (a: unknown, b: unknown) => unknown;

const MAX_POWER_BITS = 1_000_000;

/** Applies an arithmetic operator to dates, time deltas and other `PyObject`s. */
function applyObjectOperator(operator: string, left: unknown, right: unknown): unknown {
  const [a, b] = [parseIsoDate(left), parseIsoDate(right)];
  const result =
    (a instanceof PyObject ? a.operate?.(operator, b, false) : undefined) ??
    (b instanceof PyObject ? b.operate?.(operator, a, true) : undefined);
  return (
    result ??
    throwTemplateError(
      `cannot use ${operator} on ${getTypeName(left)} and ${getTypeName(right)}; convert one, as with "| int"`,
    )
  );
}

/** Without `computeBigInt`, the result is always a float. */
function createArithmeticOperator(
  operator: string,
  compute: (a: number, b: number) => number,
  computeBigInt?: (a: bigint, b: bigint) => bigint,
): Operator {
  return (a, b) => {
    if (!isNumeric(a) || !isNumeric(b)) return applyObjectOperator(operator, a, b);
    const [x, y] = [requireNumber(a), requireNumber(b)];
    if (y === 0 && ["/", "//", "%"].includes(operator)) throwTemplateError("division by zero");
    const result = compute(x, y);
    if (!computeBigInt || isFloat(a) || isFloat(b) || (operator === "**" && y < 0)) return toFloat(result);
    // Adding zero turns -0 into 0.
    if (Number.isSafeInteger(result) && Number.isSafeInteger(x) && Number.isSafeInteger(y)) return result + 0;
    return normalizeInteger(computeBigInt(toBigInt(a), toBigInt(b)));
  };
}

// In Python a remainder has the sign of the divisor.
const computeModulo = (a: number, b: number): number =>
  a % b !== 0 && a < 0 !== b < 0 ? (a % b) + b : (a % b) + 0;
const computeBigModulo = (a: bigint, b: bigint): bigint => ((a % b) + b) % b;

const sum = createArithmeticOperator(
  "+",
  (a, b) => a + b,
  (a, b) => a + b,
);
const product = createArithmeticOperator(
  "*",
  (a, b) => a * b,
  (a, b) => a * b,
);
const remainder = createArithmeticOperator("%", computeModulo, computeBigModulo);

function computePower(base: bigint, exponent: bigint): bigint {
  if (base.toString(2).length * Number(exponent) > MAX_POWER_BITS) throwLimitError("the power is too large");
  return base ** exponent;
}

function addValues(a: unknown, b: unknown): unknown {
  if (typeof a === "string" && typeof b === "string") return checkTextLength(a + b);
  if (!Array.isArray(a) || !Array.isArray(b)) return sum(a, b);
  checkLength(a.length + b.length);
  return a instanceof Tuple && b instanceof Tuple ? createTuple([...a, ...b]) : [...a, ...b];
}

const isSequence = (value: unknown): value is string | unknown[] =>
  typeof value === "string" || Array.isArray(value);

function multiplyValues(a: unknown, b: unknown): unknown {
  if (!isSequence(a)) return isSequence(b) && isNumeric(a) ? multiplyValues(b, a) : product(a, b);
  if (!isNumeric(b)) return product(a, b);
  const length = checkLength(a.length * requireInteger(b));
  if (typeof a === "string") return length === 0 ? "" : a.repeat(length / a.length);
  const items = Array.from({ length }, (_, index) => a[index % a.length]);
  return a instanceof Tuple ? createTuple(items) : items;
}

export const operators: Record<BinaryOperator | ComparisonOperator, Operator> = {
  "+": addValues,
  "-": createArithmeticOperator(
    "-",
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  "*": multiplyValues,
  "/": createArithmeticOperator("/", (a, b) => a / b),
  "//": createArithmeticOperator(
    "//",
    (a, b) => Math.round((a - computeModulo(a, b)) / b),
    (a, b) => (a - computeBigModulo(a, b)) / b,
  ),
  "%": (a, b) => (typeof a === "string" ? formatPercentStyle(a, b) : remainder(a, b)),
  "**": createArithmeticOperator(
    "**",
    (a, b) => (a === 0 && b < 0 ? throwTemplateError("division by zero") : a ** b),
    computePower,
  ),
  "~": (a, b) => checkTextLength(toText(a) + toText(b)),
  "==": isEqual,
  "!=": (a, b) => !isEqual(a, b),
  "<": (a, b) => compareOperands(a, b) < 0,
  "<=": (a, b) => compareOperands(a, b) <= 0,
  ">": (a, b) => compareOperands(a, b) > 0,
  ">=": (a, b) => compareOperands(a, b) >= 0,
  in: (a, b) => containsItem(b, a),
  "not in": (a, b) => !containsItem(b, a),
};

function compareOperands(a: unknown, b: unknown): number {
  return a instanceof PyObject || b instanceof PyObject
    ? compareValues(parseIsoDate(a), parseIsoDate(b))
    : compareValues(a, b);
}

export function negateValue(value: unknown): unknown {
  return product(value, -1);
}
