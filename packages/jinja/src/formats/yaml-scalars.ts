import { isUtf8 } from "node:buffer";
import { toFloat } from "../values/types.ts";

const MAY_BE_TYPED = /^(?:[-+.\d~]|[a-z]{0,5}$)/i;
const TRUE = /^(?:yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const NULL = /^(?:~|null|Null|NULL|)$/;
const INTEGER = /^[-+]?(?:0b_*[01][01_]*|0x_*[\da-fA-F][\da-fA-F_]*|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*)$/;
const FLOAT =
  /^(?:(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?|[-+]?\d[\d_]*(?::[0-5]?\d)+\.[\d_]*)$/;
const TIMESTAMP =
  /^(\d{4})-(\d\d?)-(\d\d?)(?:[Tt]|[ \t]+)(\d\d?)(:\d\d:\d\d)(?:\.(\d*))?(?:[ \t]*(Z|[-+]\d\d?(?::\d\d)?))?$/;

/** An unquoted scalar as Ansible types it: YAML 1.1, except that `y`, `n` and `1e3` stay text. */
export function parsePlainScalar(text: string): unknown {
  if (!MAY_BE_TYPED.test(text)) return text;
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  if (INTEGER.test(text)) return readInteger(text);
  if (FLOAT.test(text)) return toFloat(readFloat(text));
  return toIsoTimestamp(text) ?? text;
}

export function parseJsonScalar(text: string): unknown {
  if (/^-?\d+$/.test(text)) return toNumberOrDigits(BigInt(text));
  const value: unknown = JSON.parse(text);
  return typeof value === "number" ? toFloat(value) : value;
}

/** A scalar under one of YAML's own tags. Undefined if the tag is unknown or the text does not fit it. */
export function parseTaggedScalar(tag: string, text: string): unknown {
  switch (tag) {
    case "!!str":
    case "!!python/unicode":
      return text;
    case "!!null":
      return null;
    case "!!bool":
      return TRUE.test(text.toLowerCase()) || (FALSE.test(text.toLowerCase()) ? false : undefined);
    case "!!int":
      return INTEGER.test(text) ? readInteger(text) : undefined;
    case "!!float":
      return Number.isFinite(readFloat(text)) ? toFloat(readFloat(text)) : undefined;
    case "!!timestamp":
      return toIsoTimestamp(text) ?? text;
    case "!!binary": {
      const bytes = Buffer.from(text, "base64");
      return isUtf8(bytes) ? bytes.toString() : undefined;
    }
    default:
      return undefined;
  }
}

function readInteger(text: string): number | string {
  const digits = text.replace(/[-+_]/g, "").replace(/^0(?=\d)/, "0o");
  const value = digits.split(":").reduce((sum, part) => sum * 60n + BigInt(part), 0n);
  return toNumberOrDigits(text[0] === "-" ? -value : value);
}

function readFloat(text: string): number {
  const parts = text.replace(/^[-+]|_/g, "").split(":");
  const value = parts.reduce((sum, part) => sum * 60 + Number(part), 0);
  return text[0] === "-" ? -value : value;
}

function toIsoTimestamp(text: string): string | undefined {
  const match = TIMESTAMP.exec(text);
  if (!match) return undefined;
  const [, year, month, day, hour, rest, fraction = "", zone] = match;
  const padTwoDigits = (digits = ""): string => digits.padStart(2, "0");
  const micros = fraction.slice(0, 6).padEnd(6, "0");
  const [hours, minutes] = zone?.slice(1).split(":") ?? [];
  const offset = zone ? `${zone[0] === "-" ? "-" : "+"}${padTwoDigits(hours)}:${padTwoDigits(minutes)}` : "";
  return `${year}-${padTwoDigits(month)}-${padTwoDigits(day)}T${padTwoDigits(hour)}${rest}${Number(micros) ? `.${micros}` : ""}${offset}`;
}

/** An integer too large for a double stays text, so that none of its digits change. */
export function toNumberOrDigits(value: bigint): number | string {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value.toString();
}
