// Python's type checks and conversions. They accept plain data, which is JSON plus `IntegralFloat`, as well
// as the values inside a template, where a dict is a `PyDict`.

import { type Dict, isDict } from "#core/dict";
import { checkLimits } from "../limits/limits.ts";
import { PyDict } from "./dict.ts";
import {
  formatFloat,
  IntegralFloat,
  omit,
  PyObject,
  requireDefined,
  Tuple,
  throwTemplateError,
} from "./types.ts";

export { type Dict, IntegralFloat, isDict };

export function isFloat(value: unknown): boolean {
  return value instanceof IntegralFloat || (typeof value === "number" && !Number.isInteger(value));
}

export function isNumeric(value: unknown): boolean {
  const type = typeof value;
  return type === "number" || type === "boolean" || type === "bigint" || value instanceof IntegralFloat;
}

export function getTypeName(value: unknown): string {
  if (requireDefined(value) === null) return "NoneType";
  if (typeof value === "string") return "str";
  if (typeof value === "boolean") return "bool";
  if (isNumeric(value)) return isFloat(value) ? "float" : "int";
  if (value === omit) return "omit";
  if (value instanceof PyObject) return value.type;
  if (value instanceof Tuple) return "tuple";
  return Array.isArray(value) ? "list" : "dict";
}

export function requireNumber(value: unknown): number {
  if (value instanceof IntegralFloat) return value.value;
  return isNumeric(value)
    ? Number(value)
    : throwTemplateError(`expected a number, not a ${getTypeName(value)}`);
}

export function requireInteger(value: unknown): number {
  return isFloat(value) ? throwTemplateError("expected an int, not a float") : requireNumber(value);
}

/** Throws unless `value` is a str. `toText` converts instead. */
export function requireString(value: unknown): string {
  return typeof value === "string"
    ? value
    : throwTemplateError(`expected a str, not a ${getTypeName(value)}`);
}

export function toDict(value: unknown): PyDict {
  if (value instanceof PyDict) return value;
  return isDict(value)
    ? PyDict.of(value)
    : throwTemplateError(`expected a dict, not a ${getTypeName(value)}`);
}

export function isMapping(value: unknown): boolean {
  return value instanceof PyDict || isDict(value);
}

/**
 * Returns the items that a `for` loop would visit. It checks the limits, so every traversal of nested lists
 * is interruptible.
 */
export function toList(value: unknown): readonly unknown[] {
  checkLimits();
  if (Array.isArray(value)) return value;
  if (typeof value === "string") return [...value];
  if (isMapping(value)) return toDict(value).keys();
  return (
    (value instanceof PyObject && value.items?.()) ||
    throwTemplateError(`expected a list, not a ${getTypeName(value)}`)
  );
}

export function toBoolean(value: unknown): boolean {
  if (Array.isArray(value)) return value.length > 0;
  if (isMapping(value)) return toDict(value).size > 0;
  if (value instanceof PyObject) return value.sortKey?.() !== 0 && value.sortKey?.() !== "";
  return value instanceof IntegralFloat
    ? value.value !== 0
    : Boolean(requireDefined(value)) || Number.isNaN(value);
}

/** Python's `str()`. */
export function toText(value: unknown): string {
  if (typeof value === "string") return value;
  return value instanceof PyObject ? value.toString() : repr(value);
}

export function repr(value: unknown): string {
  if (typeof value === "string") return quoteString(value);
  if (typeof value === "boolean") return value ? "True" : "False";
  if (isFloat(value)) return formatFloat(requireNumber(value));
  if (typeof value === "number") return BigInt(value).toString();
  if (requireDefined(value) === null) return "None";
  if (value === omit) return throwTemplateError("omit cannot be part of a text");
  if (value instanceof Tuple) return `(${value.map(repr).join(", ")}${value.length === 1 ? "," : ""})`;
  if (Array.isArray(value)) return `[${toList(value).map(repr).join(", ")}]`;
  if (!isMapping(value)) return (value instanceof PyObject && value.repr?.()) || String(value);
  const entries = toDict(value).entries();
  return `{${entries.map(([key, item]) => `${repr(key)}: ${repr(item)}`).join(", ")}}`;
}

const ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** A character as `\x1b`, `\u200b` or `\U0001f600`. */
export function escapeAsHex(char: string): string {
  const digits = (char.codePointAt(0) ?? 0).toString(16);
  if (digits.length <= 2) return `\\x${digits.padStart(2, "0")}`;
  return digits.length <= 4 ? `\\u${digits.padStart(4, "0")}` : `\\U${digits.padStart(8, "0")}`;
}

function quoteString(text: string): string {
  const mark = text.includes("'") && !text.includes('"') ? '"' : "'";
  const body = text.replace(/(?! )[\\\p{C}\p{Z}]/gu, (char) => ESCAPES[char] ?? escapeAsHex(char));
  return mark + body.replaceAll(mark, `\\${mark}`) + mark;
}

export function mapValues(dict: Dict, change: (value: unknown) => unknown): Dict {
  return Object.fromEntries(Object.entries(dict).map(([key, value]) => [key, change(value)]));
}

/** Converts a dict key to a JSON object key. */
export function formatJsonKey(key: unknown): string {
  return key === null || typeof key === "boolean" ? String(key) : toText(key);
}

/**
 * Returns a deep copy as plain data, with `leaf` applied to each scalar. Entries that become `omit` are
 * removed.
 */
export function mapLeaves(value: unknown, leaf: (value: unknown) => unknown): unknown {
  if (Array.isArray(value))
    return toList(value)
      .map((item) => mapLeaves(item, leaf))
      .filter((item) => item !== omit);
  if (!isMapping(value)) return leaf(value);
  const entries = value instanceof PyDict ? value.entries() : Object.entries(value as Dict);
  const mapped = entries.map(([key, item]) => [formatJsonKey(key), mapLeaves(item, leaf)]);
  return Object.fromEntries(mapped.filter(([, item]) => item !== omit));
}

function convertLeafToData(leaf: unknown): unknown {
  // As in YAML files, an integer that a number cannot hold stays text, so that none of its digits change.
  if (typeof leaf === "bigint") return leaf.toString();
  if (leaf instanceof PyObject)
    return leaf.toData?.() ?? throwTemplateError(`a ${leaf.type} cannot be the value of a template`);
  return requireDefined(leaf);
}

/** Converts a template value to plain data, in which `3.0` stays an `IntegralFloat`. */
export function toExactData(value: unknown): unknown {
  return mapLeaves(value, convertLeafToData);
}

/** Converts a template value to JSON data. */
export function toData(value: unknown): unknown {
  return mapLeaves(value, (leaf) => (leaf instanceof IntegralFloat ? leaf.value : convertLeafToData(leaf)));
}

/** Parses one of Ansible's boolean words, such as `yes` or `off`. Returns undefined for any other text. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(y|yes|t|true|on|1)$/i.test(text)) return true;
  return /^(n|no|f|false|off|0)$/i.test(text) ? false : undefined;
}
