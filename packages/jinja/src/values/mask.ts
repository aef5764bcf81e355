import { isDict } from "#core/dict";
import type { Outcome } from "#core/model/outcome";
import { mapLeaves } from "./conversion.ts";
import { IntegralFloat } from "./types.ts";

const MASK = "********";
/** A shorter secret is too likely to occur by chance inside a longer number or key. */
export const MIN_EMBEDDED_LENGTH = 4;
/** The lines of a multi-line secret, such as a private key, are also masked one by one, within these limits. */
const MIN_LINE_LENGTH = 8;
const MAX_LINE_COUNT = 200;
/** The marker that `getCaptureBytes` inserts in the middle of a truncated output. */
const CUT_MARKER = /(\n\[\.\.\. \d+ of \d+ bytes cut \.\.\.\]\n)/;

/** Keys that readers of a result depend on. They are never masked. */
const RESERVED_KEYS = new Set(
  `started changed failed skipped unreachable msg rc diff prepared before after
  before_header after_header stdout stderr stdout_truncated stderr_truncated stdout_bytes stderr_bytes finished
  warnings`.split(/\s+/),
);
/** Numbers that say nothing of a secret, even when they equal one. */
const RESERVED_NUMBER_KEYS = new Set(["rc", "stdout_bytes", "stderr_bytes"]);

type Range = [start: number, end: number];

/** Whether text is missing before or after a fragment, so that a secret may continue beyond it. */
export interface OpenEnds {
  start?: boolean;
  end?: boolean;
}

/** Returns a copy of `value` in whose strings, numbers and mapping keys no secret shows. */
export function maskValue<Value>(value: Value, secrets: Iterable<string> = []): Value {
  const patterns = getSecretPatterns(secrets);
  if (patterns.length === 0) return value;
  return maskData(
    mapLeaves(value, (leaf) => leaf),
    patterns,
  ) as Value;
}

/** Returns `outcome` as it may be stored in the clear. */
export function maskOutcome(outcome: Outcome, secrets: Iterable<string> = []): Outcome {
  const { result, error } = outcome;
  return {
    ...outcome,
    ...(result && { result: maskValue(result, secrets) }),
    ...(error && { error: { ...error, message: maskValue(error.message, secrets) } }),
  };
}

/** Overwrites each secret in `bytes` with asterisks. The length is unchanged, so that offsets stay valid. */
export function maskBytes(bytes: Buffer, secrets: Iterable<string>, openEnds: OpenEnds = {}): Buffer {
  const patterns = getBytePatterns(secrets);
  if (patterns.length === 0) return bytes;
  const masked = Buffer.from(bytes);
  for (const range of findRanges(bytes.toString("latin1"), patterns, openEnds)) masked.fill("*", ...range);
  return masked;
}

/** Returns the greatest number of bytes that one of `secrets` can take up in an output. */
export function getMaxSecretLength(secrets: Iterable<string>): number {
  return getBytePatterns(secrets).reduce((max, { length }) => Math.max(max, length), 0);
}

/** Returns the number of bytes at the end of `bytes` that may be the beginning of a secret. */
export function countPartialSecretBytes(bytes: Buffer, secrets: Iterable<string>): number {
  const text = bytes.toString("latin1");
  return getBytePatterns(secrets).reduce(
    (max, pattern) => Math.max(max, getOverlap(text, pattern.slice(0, -1))),
    0,
  );
}

/** Returns the forms in which a command or a module may print `secrets`. */
function getSecretPatterns(secrets: Iterable<string>): string[] {
  const patterns = [...secrets].flatMap((secret) => {
    const trimmed = secret.trim();
    const json = JSON.stringify(trimmed).slice(1, -1);
    const asciiJson = json.replace(
      /[^ -~]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
    const lines = trimmed.split("\n", MAX_LINE_COUNT + 1).map((line) => line.trim());
    const longLines =
      lines.length > MAX_LINE_COUNT ? [] : lines.filter(({ length }) => length >= MIN_LINE_LENGTH);
    return trimmed ? [secret, trimmed, json, asciiJson, ...longLines] : [];
  });
  return [...new Set(patterns)];
}

/** The patterns as UTF-8, with one character for each byte. Line ends around a secret stay in a log. */
function getBytePatterns(secrets: Iterable<string>): string[] {
  return getSecretPatterns([...secrets].map((secret) => secret.trim())).map((pattern) =>
    Buffer.from(pattern).toString("latin1"),
  );
}

function maskData(value: unknown, patterns: string[]): unknown {
  if (typeof value === "string") return maskText(value, patterns);
  if (Array.isArray(value)) return value.map((item) => maskData(item, patterns));
  if (typeof value === "number" || value instanceof IntegralFloat) {
    return maskToken(String(value), patterns) === String(value) ? value : MASK;
  }
  if (!isDict(value)) return value;
  const masked = new Map<string, unknown>();
  for (const [key, item] of Object.entries(value)) {
    const maskedKey = RESERVED_KEYS.has(key) ? key : maskToken(key, patterns);
    const isReserved = typeof item === "number" && RESERVED_NUMBER_KEYS.has(key);
    // Two keys may have the same mask, and both entries must remain.
    const uniqueKey = masked.has(maskedKey) ? `${maskedKey} (${masked.size + 1})` : maskedKey;
    masked.set(uniqueKey, isReserved ? item : maskData(item, patterns));
  }
  return Object.fromEntries(masked);
}

/** Masks a mapping key, or the text of a number. */
function maskToken(token: string, patterns: string[]): string {
  return maskText(
    token,
    patterns.filter((pattern) => pattern.length >= MIN_EMBEDDED_LENGTH || pattern === token),
  );
}

function maskText(text: string, patterns: string[]): string {
  const parts = text.split(CUT_MARKER).map((part, index, { length }) => {
    if (index % 2 === 1) return part;
    let [masked, offset] = ["", 0];
    for (const [start, end] of findRanges(part, patterns, { start: index > 0, end: index < length - 1 })) {
      masked += part.slice(offset, start) + MASK;
      offset = end;
    }
    return masked + part.slice(offset);
  });
  return parts.join("");
}

/** Returns the ranges of `text` that `patterns` cover, in order. Ranges that overlap are merged. */
function findRanges(text: string, patterns: string[], openEnds: OpenEnds): Range[] {
  const ranges: Range[] = [];
  for (const pattern of patterns) {
    const isShortNumber = pattern.length < MIN_EMBEDDED_LENGTH && /^\d+$/.test(pattern);
    for (let start = text.indexOf(pattern); start !== -1; start = text.indexOf(pattern, start + 1)) {
      const end = start + pattern.length;
      if (!(isShortNumber && /\d/.test(text.charAt(start - 1) + text.charAt(end)))) ranges.push([start, end]);
    }
    if (openEnds.start) ranges.push([0, getOverlap(pattern, text)]);
    if (openEnds.end) ranges.push([text.length - getOverlap(text, pattern), text.length]);
  }
  const merged: Range[] = [];
  for (const [start, end] of ranges.sort(([left], [right]) => left - right)) {
    const last = merged.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else if (start < end) merged.push([start, end]);
  }
  return merged;
}

/** Returns the length of the longest suffix of `left` that is a prefix of `right`. */
function getOverlap(left: string, right: string): number {
  let length = Math.min(left.length, right.length);
  while (length > 0 && !right.startsWith(left.slice(-length))) length--;
  return length;
}
