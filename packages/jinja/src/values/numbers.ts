import { isNumeric, requireNumber } from "./conversion.ts";
import { normalizeInteger, throwTemplateError } from "./types.ts";

/** Returns the integer part of a number. */
export function toBigInt(value: unknown): bigint {
  if (typeof value === "bigint") return value;
  const number = requireNumber(value);
  return Number.isFinite(number)
    ? BigInt(Math.trunc(number))
    : throwTemplateError(`${number} cannot be converted to an integer`);
}

const stripSeparators = (text: string): string => text.trim().replace(/(?<=[\da-z])_(?=[\da-z])/gi, "");
const PREFIXES: Record<string, number> = { "0b": 2, "0o": 8, "0x": 16 };

/** Python's `int(text, base)`, or undefined where that fails. */
export function parseInteger(text: string, base = 10): number | bigint | undefined {
  const [, sign, prefix = "", rest = ""] =
    /^([-+]?)(0[box])?(.*)$/s.exec(stripSeparators(text).toLowerCase()) ?? [];
  const radix = base || (PREFIXES[prefix] ?? 10);
  const digits = [...(PREFIXES[prefix] === radix ? rest : prefix + rest)].map((digit) =>
    Number.parseInt(digit, radix),
  );
  if (digits.length === 0 || digits.length > 4300 || digits.some(Number.isNaN)) return undefined;
  const size = digits.reduce((total, digit) => total * BigInt(radix) + BigInt(digit), 0n);
  return normalizeInteger(sign === "-" ? -size : size);
}

/** Python's `float(value)`, or undefined where that fails. */
export function parsePythonFloat(value: unknown): number | undefined {
  if (isNumeric(value)) return requireNumber(value);
  const text = typeof value === "string" ? stripSeparators(value).toLowerCase() : "";
  if (/^[-+]?nan$/.test(text)) return Number.NaN;
  if (/^[-+]?inf(inity)?$/.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/.test(text) ? Number(text) : undefined;
}

/** Rounds as Python does: to the nearest, and an exact half to the even digit. */
export function formatFixed(value: number, digits: number): string {
  if (Math.abs(value) >= 1e21) return BigInt(value) + (digits > 0 ? `.${"0".repeat(digits)}` : "");
  const exact = value.toFixed(Math.min(digits + 30, 100));
  const truncated = exact.slice(0, -30).replace(/\.$/, "");
  return /^50+$/.test(exact.slice(-30)) && /[02468]$/.test(truncated)
    ? truncated
    : value.toFixed(Math.min(digits, 100));
}
