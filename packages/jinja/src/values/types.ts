// The Python types that have no JavaScript equivalent. None is null, a list is an array, and an int is a
// number, or a bigint outside the safe integer range.
import { HostwaveError } from "#core/errors";
import { checkLimits } from "../limits/limits.ts";

/** About how many items a list can be filled with in a millisecond. */
const ITEMS_PER_MILLI = 20_000;

export function throwTemplateError(message: string): never {
  throw new HostwaveError("template_error", message);
}

/** `withRenderer` appends the current expression to `message`. */
export function throwLimitError(message: string): never {
  throw new HostwaveError("template_limit", message);
}

/**
 * Checks the `length` of a collection before it is allocated, so that `"x" * 10**10` cannot exhaust memory.
 * Returns it, clamped to 0 or more.
 */
export function checkLength(length: number): number {
  if (!(length <= 10_000_000)) throwLimitError("the result has too many items, over ten million");
  checkLimits(length / ITEMS_PER_MILLI);
  return Math.max(length, 0);
}

export function checkTextLength(text: string): string {
  return text.length <= 100_000_000
    ? text
    : throwLimitError("the text is too long, over a hundred million characters");
}

/** The value of a missing variable or key. It causes an error only when it is used. */
export class Undefined {
  readonly reason: string;

  constructor(reason: string) {
    this.reason = reason;
  }
}

export function requireDefined(value: unknown): unknown {
  if (value instanceof Undefined) throw new HostwaveError("undefined_variable", value.reason);
  return value;
}

export function isUndefinedError(error: unknown): error is HostwaveError {
  return error instanceof HostwaveError && error.code === "undefined_variable";
}

/** Returns the result of `compute`, or `Undefined` if it throws `undefined_variable`. */
export function tryOrUndefined(compute: () => unknown): unknown {
  try {
    return compute();
  } catch (error) {
    if (isUndefinedError(error)) return new Undefined(error.message);
    throw error;
  }
}

/** The value of `omit`: the key or item that holds it is left out. */
export const omit = Symbol("omit");

/** A float with no fraction, which JavaScript cannot tell from an integer and Python prints as `3.0`. */
export class IntegralFloat {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }

  toString(): string {
    return formatFloat(this.value);
  }

  toJSON(): number {
    return this.value;
  }
}

export function toFloat(value: number): number | IntegralFloat {
  return Number.isInteger(value) ? new IntegralFloat(value) : value;
}

export function formatFloat(value: number): string {
  if (!Number.isFinite(value)) return String(value).toLowerCase().replace("inity", "");
  const size = Math.abs(value);
  if (size >= 1e16 || (size > 0 && size < 1e-4)) return value.toExponential().replace(/(?<=e.)\d$/, "0$&");
  if (Object.is(value, -0)) return "-0.0";
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

export function normalizeInteger(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export class Tuple extends Array<unknown> {
  /** The names of its items, if it is a named tuple. */
  declare fields?: string[];

  static override get [Symbol.species](): ArrayConstructor {
    return Array;
  }
}

export function createTuple(items: Iterable<unknown>): Tuple {
  const result = new Tuple();
  for (const item of items) result.push(item);
  return result;
}

export interface Arguments {
  positional: unknown[];
  named: Record<string, unknown>;
}

/**
 * Any other Python object, such as a date, a macro or a loop. A method returns `undefined` for an unsupported
 * operation.
 */
export abstract class PyObject {
  abstract readonly type: string;

  getAttribute?(name: string): unknown;
  call?(args: Arguments): unknown;
  /** The result of `this OPERATOR other`, or of `other OPERATOR this` when `reflected`. */
  operate?(operator: string, other: unknown, reflected: boolean): unknown;
  /** The key for comparison with objects of the same type. */
  sortKey?(): number | string;
  items?(): unknown[];
  /** The plain data that represents the object outside a template. */
  toData?(): unknown;
  repr?(): string;

  toString(): string {
    return this.repr?.() ?? `<${this.type}>`;
  }
}

export class PyFunction extends PyObject {
  readonly type = "function";
  readonly #run: (args: Arguments) => unknown;

  constructor(run: (args: Arguments) => unknown) {
    super();
    this.#run = run;
  }

  override call(args: Arguments): unknown {
    return this.#run(args);
  }
}
