// Writes and reads dates by the `%` codes of C's `strftime`, in the C locale.
import { throwTemplateError } from "../values/types.ts";

/** A wall-clock time, with an optional UTC offset. */
export interface ClockTime {
  /** Microseconds since 1970-01-01 00:00 in wall-clock time. */
  clock: number;
  /** Seconds east of UTC, if it is known. */
  offset?: number;
}

const DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
const DAY_MILLIS = 86_400_000;
const SHORTHANDS: Record<string, string> = {
  c: "%a %b %e %H:%M:%S %Y",
  D: "%m/%d/%y",
  F: "%Y-%m-%d",
  h: "%b",
  r: "%I:%M:%S %p",
  R: "%H:%M",
  T: "%H:%M:%S",
  x: "%m/%d/%y",
  X: "%H:%M:%S",
};

export function toLocalTime(epochSeconds: number): Required<ClockTime> {
  const offset = -new Date(epochSeconds * 1000).getTimezoneOffset() * 60;
  return { clock: Math.round((epochSeconds + offset) * 1e6), offset };
}

/** A `ClockTime` with no offset is interpreted as local time. */
export function toEpochSeconds({ clock, offset }: ClockTime): number {
  const local = (): number => toLocalTime(clock / 1e6 - toLocalTime(clock / 1e6).offset).offset;
  return clock / 1e6 - (offset ?? local());
}

/** Converts date and time fields to the `clock` of a `ClockTime`. Throws if they are out of range. */
export function toClockMicroseconds([
  year = 1900,
  month = 1,
  day = 1,
  hour = 0,
  minute = 0,
  second = 0,
  micro = 0,
]: number[]): number {
  const date = new Date(Date.UTC(2000, 0, 1, hour, minute, second));
  date.setUTCFullYear(year, month - 1, day);
  const exists = date.getUTCMonth() === month - 1 && hour < 24 && minute < 60 && second < 62;
  return exists ? date.getTime() * 1000 + micro : throwTemplateError("there is no such date or time");
}

function getTimeZoneName(clockTime: ClockTime): string {
  if (!clockTime.offset) return clockTime.offset === 0 ? "UTC" : "";
  const parts = new Intl.DateTimeFormat("en", { timeZoneName: "short" }).formatToParts(
    toEpochSeconds(clockTime) * 1000,
  );
  return parts.find(({ type }) => type === "timeZoneName")?.value ?? "";
}

function formatOffset(offset: number, separator: string): string {
  const [hours, minutes] = new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16).split(":");
  return `${offset < 0 ? "-" : "+"}${hours}${separator}${minutes}`;
}

type Field = string | [value: number, width: number, padding?: string];

function getFormatFields(clockTime: ClockTime): Record<string, () => Field> {
  const { clock, offset } = clockTime;
  const date = Temporal.Instant.fromEpochMilliseconds(Math.floor(clock / 1000)).toZonedDateTimeISO("UTC");
  const { year, hour, dayOfWeek, dayOfYear } = date;
  const [dayName = "", monthName = ""] = [DAYS[dayOfWeek % 7], MONTHS[date.month - 1]];
  return {
    a: () => dayName.slice(0, 3),
    A: () => dayName,
    b: () => monthName.slice(0, 3),
    B: () => monthName,
    C: () => [Math.floor(year / 100), 2],
    d: () => [date.day, 2],
    e: () => [date.day, 2, " "],
    f: () => [((clock % 1e6) + 1e6) % 1e6, 6],
    G: () => [date.yearOfWeek ?? year, 4],
    H: () => [hour, 2],
    I: () => [hour % 12 || 12, 2],
    j: () => [dayOfYear, 3],
    k: () => [hour, 2, " "],
    l: () => [hour % 12 || 12, 2, " "],
    m: () => [date.month, 2],
    M: () => [date.minute, 2],
    n: () => "\n",
    p: () => (hour < 12 ? "AM" : "PM"),
    P: () => (hour < 12 ? "am" : "pm"),
    s: () => [Math.floor(toEpochSeconds(clockTime)), 1],
    S: () => [date.second, 2],
    t: () => "\t",
    u: () => [dayOfWeek, 1],
    U: () => [Math.floor((dayOfYear + 6 - (dayOfWeek % 7)) / 7), 2],
    V: () => [date.weekOfYear ?? 0, 2],
    w: () => [dayOfWeek % 7, 1],
    W: () => [Math.floor((dayOfYear + 7 - dayOfWeek) / 7), 2],
    y: () => [year % 100, 2],
    Y: () => [year, 4],
    z: () => (offset === undefined ? "" : formatOffset(offset, "")),
    ":z": () => (offset === undefined ? "" : formatOffset(offset, ":")),
    Z: () => getTimeZoneName(clockTime),
    "%": () => "%",
  };
}

export function strftime(format: string, clockTime: ClockTime): string {
  const fields = getFormatFields(clockTime);
  return format.replace(/%([-_0^]?)(:z|.)/g, (fullMatch, flag: string, code: string) => {
    const longhand = SHORTHANDS[code];
    const field = longhand ? strftime(longhand, clockTime) : (fields[code]?.() ?? fullMatch);
    if (typeof field === "string") return flag === "^" ? field.toUpperCase() : field;
    const [value, width, padding = "0"] = field;
    return String(value).padStart(width, { "-": "", _: " ", "0": "0" }[flag] ?? padding);
  });
}

const buildNamePattern = (all: string[]): string =>
  all.map((name) => `${name.slice(0, 3)}(?:${name.slice(3)})?`).join("|");
const FIELD_PATTERNS: Record<string, string> = {
  ...{
    a: buildNamePattern(DAYS),
    A: buildNamePattern(DAYS),
    b: buildNamePattern(MONTHS),
    B: buildNamePattern(MONTHS),
    p: "am|pm",
    Z: "[a-z]{3,5}",
  },
  ...{
    Y: "\\d{4}",
    y: "\\d\\d",
    m: "1[0-2]|0?[1-9]",
    d: "3[01]|[12]\\d|[0 ]?[1-9]",
    j: "\\d{1,3}",
    w: "[0-6]",
  },
  ...{ H: "2[0-3]|[01]?\\d", I: "1[0-2]|0?[1-9]", M: "[0-5]?\\d", S: "6[01]|[0-5]?\\d", f: "\\d{1,6}" },
  z: "Z|[-+]\\d\\d:?\\d\\d",
};

function buildParsePattern(format: string): string {
  return format.replace(/%(.)|\s+|[\\^$.*+?()[\]{}|]/g, (fullMatch, directive?: string) => {
    if (!directive) return fullMatch.trim() ? `\\${fullMatch}` : "\\s+";
    const code = directive === "e" ? "d" : directive;
    if (SHORTHANDS[code]) return buildParsePattern(SHORTHANDS[code]);
    return code === "%"
      ? "%"
      : `(?<${code}>${FIELD_PATTERNS[code] ?? throwTemplateError(`a date's format has no %${code}`)})`;
  });
}

export function parseOffset(zone: string): number {
  const [, sign, hours = 0, minutes = 0] = /([-+])(\d\d):?(\d\d)/.exec(zone) ?? [];
  return (sign === "-" ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
}

export function strptime(text: string, format: string): ClockTime {
  const match = new RegExp(`^${buildParsePattern(format)}$`, "i").exec(text);
  if (!match) throwTemplateError(`"${text}" does not match the format "${format}"`);
  const { Y, y, m = 1, b, B, d = 1, j = 1, H = 0, I, p = "", M = 0, S = 0, f = "", z } = match.groups ?? {};
  const year = Y ?? (y ? Number(y) + (Number(y) < 69 ? 2000 : 1900) : 1900);
  const monthName = (b ?? B)?.toLowerCase();
  const month = monthName ? MONTHS.findIndex((name) => name.toLowerCase().startsWith(monthName)) + 1 : m;
  const hour = I ? (Number(I) % 12) + (/pm/i.test(p) ? 12 : 0) : H;
  const clock = toClockMicroseconds([year, month, d, hour, M, S, f.padEnd(6, "0")].map(Number));
  return { clock: clock + (Number(j) - 1) * DAY_MILLIS * 1000, offset: z ? parseOffset(z) : undefined };
}
