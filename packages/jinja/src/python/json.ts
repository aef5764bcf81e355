import { compareValues } from "../values/comparison.ts";
import {
  formatJsonKey,
  getTypeName,
  isMapping,
  isNumeric,
  repr,
  requireInteger,
  requireNumber,
  toDict,
  toList,
} from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import {
  checkLength,
  normalizeInteger,
  omit,
  PyObject,
  requireDefined,
  throwTemplateError,
  toFloat,
} from "../values/types.ts";

export interface JsonStyle {
  /** A number of spaces, or a string. With None, the output is one line. */
  indent?: unknown;
  sortKeys?: boolean;
  ascii?: boolean;
  separators?: [item: string, key: string];
}

export function escapeUnicode(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

function formatJsonScalar(value: unknown): string {
  if (typeof value === "string" || typeof value === "boolean" || requireDefined(value) == null) {
    return JSON.stringify(value ?? null);
  }
  if (isNumeric(value))
    return Number.isFinite(requireNumber(value)) || typeof value === "bigint" ? repr(value) : String(value);
  const data = value instanceof PyObject ? value.toData?.() : undefined;
  return data === undefined
    ? throwTemplateError(`a ${getTypeName(value)} cannot be written as JSON`)
    : JSON.stringify(data);
}

/** JSON as Python writes it: spaces after commas and colons, and only ASCII unless told otherwise. */
export function toJson(
  value: unknown,
  { indent = null, sortKeys, ascii = true, separators }: JsonStyle = {},
): string {
  const step =
    indent === null || typeof indent === "string" ? indent : " ".repeat(checkLength(requireInteger(indent)));
  const [comma, colon] = separators ?? [step === null ? ", " : ",", ": "];
  const write = (item: unknown, indentation: string): string => {
    const inner = indentation + (step ?? "");
    const enclose = (open: string, parts: string[], close: string): string =>
      parts.length === 0 ? open + close : open + inner + parts.join(comma + inner) + indentation + close;
    if (Array.isArray(item)) {
      return enclose(
        "[",
        toList(item)
          .filter((element) => element !== omit)
          .map((element) => write(element, inner)),
        "]",
      );
    }
    if (!isMapping(item)) return formatJsonScalar(item);
    const entries = toDict(item)
      .entries()
      .filter(([, member]) => member !== omit);
    if (sortKeys) entries.sort(([a], [b]) => compareValues(a, b));
    return enclose(
      "{",
      entries.map(([key, member]) => JSON.stringify(formatJsonKey(key)) + colon + write(member, inner)),
      "}",
    );
  };
  const text = write(value, step === null ? "" : "\n");
  return ascii ? text.replace(/[^\0-~]/g, escapeUnicode) : text;
}

const STRING_OR_NUMBER =
  /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?(?:Infinity|(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)/g;

/** Throws a `SyntaxError`. */
export function parseJson(text: string): unknown {
  // `JSON.parse` would round long integers, make an int of `3.0` and reorder numeric keys. So each string
  // gets an "s" in front, and each number becomes a string with an "n".
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`,
  );
  const revive = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(revive);
    if (typeof value !== "string") {
      if (typeof value !== "object" || value === null) return value;
      return new PyDict(Object.entries(value).map(([key, item]) => [key.slice(1), revive(item)]));
    }
    const body = value.slice(1);
    if (value[0] === "s") return body;
    return /^-?\d+$/.test(body) ? normalizeInteger(BigInt(body)) : toFloat(Number(body));
  };
  return revive(JSON.parse(marked));
}
