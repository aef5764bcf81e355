import { isNumeric, requireInteger, requireNumber, requireString } from "../values/conversion.ts";
import { boundMethod, type Callable, defineCallables, getOwnEntry } from "../values/signature.ts";
import { createTuple, PyObject, toFloat } from "../values/types.ts";
import {
  type ClockTime,
  parseOffset,
  strftime,
  toClockMicroseconds,
  toEpochSeconds,
  toLocalTime,
} from "./calendar.ts";

const DAY_MICROSECONDS = 86_400e6;
const PARTS = ["year", "month", "day", "hour", "minute", "second", "microsecond"];

class TimeDelta extends PyObject {
  readonly type = "timedelta";
  readonly microseconds: number;

  constructor(microseconds: number) {
    super();
    this.microseconds = Math.round(microseconds);
  }

  get #parts(): { days: number; seconds: number; microseconds: number } {
    const days = Math.floor(this.microseconds / DAY_MICROSECONDS);
    const rest = this.microseconds - days * DAY_MICROSECONDS;
    return { days, seconds: Math.floor(rest / 1e6), microseconds: rest % 1e6 };
  }

  override getAttribute(name: string): unknown {
    return getOwnEntry(this.#parts, name) ?? boundMethod(deltaMethods, this, name);
  }

  override operate(operator: string, other: unknown, reflected: boolean): unknown {
    const left = this.microseconds;
    if (isNumeric(other) && operator === "*") return new TimeDelta(left * requireNumber(other));
    if (reflected) return undefined;
    if (isNumeric(other))
      return operator.startsWith("/") ? new TimeDelta(left / requireNumber(other)) : undefined;
    if (!(other instanceof TimeDelta)) return undefined;
    const right = other.microseconds;
    const [sum, difference] = [new TimeDelta(left + right), new TimeDelta(left - right)];
    return { "+": sum, "-": difference, "/": toFloat(left / right), "//": Math.floor(left / right) }[
      operator
    ];
  }

  override sortKey(): number {
    return this.microseconds;
  }

  override toData(): string {
    return this.toString();
  }

  override repr(): string {
    const parts = Object.entries(this.#parts).filter(([, amount]) => amount !== 0);
    return `datetime.timedelta(${parts.map((part) => part.join("=")).join(", ") || 0})`;
  }

  override toString(): string {
    const { days, microseconds } = this.#parts;
    const time = strftime(microseconds ? "%-H:%M:%S.%f" : "%-H:%M:%S", { clock: this.microseconds });
    return days === 0 ? time : `${days} day${Math.abs(days) === 1 ? "" : "s"}, ${time}`;
  }
}

const deltaMethods = defineCallables<TimeDelta>({
  total_seconds: (delta) => toFloat(delta.microseconds / 1e6),
});

export class DateTime extends PyObject {
  readonly type: "datetime" | "date" | "time";
  readonly clockTime: ClockTime;

  constructor(clockTime: ClockTime, type: DateTime["type"] = "datetime") {
    super();
    this.clockTime = clockTime;
    this.type = type;
  }

  static fromEpochSeconds(epochSeconds: number, utc = false): DateTime {
    return new DateTime({ clock: utc ? Math.round(epochSeconds * 1e6) : toLocalTime(epochSeconds).clock });
  }

  format(format: string): string {
    return strftime(format, this.clockTime);
  }

  get parts(): number[] {
    return this.format("%Y %m %d %H %M %S %f").split(" ").map(Number);
  }

  isoformat(separator = "T", precision = "auto"): string {
    if (this.type === "date") return this.format("%F");
    const spec = precision === "auto" && this.clockTime.clock % 1e6 === 0 ? "seconds" : precision;
    const length = { hours: 2, minutes: 5, seconds: 8, milliseconds: 12 }[spec];
    const time = this.format("%T.%f").slice(0, length) + this.format("%:z");
    return this.type === "time" ? time : this.format("%F") + separator + time;
  }

  override getAttribute(name: string): unknown {
    return this.parts[PARTS.indexOf(name)] ?? boundMethod(dateMethods, this, name);
  }

  override operate(operator: string, other: unknown, reflected: boolean): unknown {
    if (other instanceof DateTime)
      return operator === "-" ? new TimeDelta(this.sortKey() - other.sortKey()) : undefined;
    if (!(other instanceof TimeDelta) || !(operator === "+" || (operator === "-" && !reflected)))
      return undefined;
    const clock = this.clockTime.clock + (operator === "+" ? other.microseconds : -other.microseconds);
    return new DateTime({ ...this.clockTime, clock }, this.type);
  }

  override sortKey(): number {
    return this.clockTime.clock - (this.clockTime.offset ?? 0) * 1e6;
  }

  override toData(): string {
    return this.isoformat();
  }

  override repr(): string {
    const { parts } = this;
    const significantParts = parts.slice(
      0,
      Math.max(parts.findLastIndex(Boolean) + 1, this.type === "date" ? 3 : 5),
    );
    return `datetime.${this.type}(${significantParts.slice(this.type === "time" ? 3 : 0).join(", ")})`;
  }

  override toString(): string {
    return this.isoformat(" ");
  }
}

const dateMethods: Record<string, Callable<DateTime>> = {
  replace: (date, { named }) => {
    const parts = date.parts.map((part, index) => requireInteger(named[PARTS[index] ?? ""] ?? part));
    const offset = named.tzinfo === null ? undefined : date.clockTime.offset;
    return new DateTime({ clock: toClockMicroseconds(parts), offset }, date.type);
  },
  ...defineCallables<DateTime>({
    "strftime(format)": (date, format) => date.format(requireString(format)),
    "isoformat(sep, timespec)": (date, separator = "T", precision = "auto") =>
      date.isoformat(requireString(separator), requireString(precision)),
    ctime: (date) => date.format("%c"),
    timestamp: (date) => toFloat(toEpochSeconds(date.clockTime)),
    weekday: (date) => Number(date.format("%u")) - 1,
    isoweekday: (date) => Number(date.format("%u")),
    isocalendar: (date) =>
      Object.assign(createTuple(date.format("%G %V %u").split(" ").map(Number)), {
        fields: ["year", "week", "weekday"],
      }),
    toordinal: (date) => Math.floor(date.clockTime.clock / DAY_MICROSECONDS) + 719_163,
    date: (date) => new DateTime({ clock: toClockMicroseconds(date.parts.slice(0, 3)) }, "date"),
    time: (date) =>
      new DateTime({ clock: toClockMicroseconds([1970, 1, 1, ...date.parts.slice(3)]) }, "time"),
    astimezone: (date) => new DateTime(toLocalTime(toEpochSeconds(date.clockTime))),
    "fromtimestamp(timestamp)": (_, seconds) => DateTime.fromEpochSeconds(requireNumber(seconds)),
    "utcfromtimestamp(timestamp)": (_, seconds) => DateTime.fromEpochSeconds(requireNumber(seconds), true),
  }),
};

const ISO_DATE = /^(\d{4})-(\d\d)-(\d\d)(?:T(\d\d):(\d\d):(\d\d)(?:\.(\d{6}))?([-+]\d\d:\d\d)?)?$/;

/**
 * Converts an ISO 8601 string to a `DateTime`, and returns any other value unchanged. Dates from YAML files
 * and facts are stored as strings, so call this where an operation is invalid for a string.
 */
export function parseIsoDate(value: unknown): unknown {
  const match = typeof value === "string" && ISO_DATE.exec(value);
  if (!match) return value;
  const [hour, zone] = [match[4], match[8]];
  const clock = toClockMicroseconds(match.slice(1, 8).map((part) => Number(part ?? 0)));
  return new DateTime({ clock, offset: zone ? parseOffset(zone) : undefined }, hour ? "datetime" : "date");
}
