// Parses the timestamps of `--at` and `--deadline`, and formats timestamps.
import { parseDuration } from "./duration.ts";
import { getDateAt, parseTimeOfDay, parseTimeZone, resolveLocalTime } from "./time-zone.ts";

const DELAY = /^\+?(\d+(?:\.\d+)?[smhd])$/;
const DATE_TIME = /^(?:(\d{4}-\d\d-\d\d)[T ])?([\d:]+)(\.\d+)?(?:(Z|[+-]\d\d(?::?\d\d)?)| (\S+))?$/;

/**
 * Parses a delay such as `+2h`, relative to `now`, or a time of day with an optional date and time zone.
 * Without a date, it is the first such time after `after`. Returns undefined for any other input.
 */
export function parseTimestamp(input: string, now: number, after = now): number | undefined {
  const text = input.trim().replace(/\s+/g, " ");
  const delay = parseDuration(DELAY.exec(text)?.[1] ?? "");
  if (delay !== undefined) return now + Math.round(delay * 1000);

  const [, date, clock = "", fraction = 0, offset, timeZoneName] = DATE_TIME.exec(text) ?? [];
  const time = parseTimeOfDay(clock);
  if (time === undefined) return undefined;
  const timeZone = offset?.replace("Z", "UTC") ?? parseTimeZone(timeZoneName);
  const resolveOn = (day: Temporal.PlainDate): number =>
    resolveLocalTime(day, time, timeZone) + Math.round(Number(fraction) * 1000);
  try {
    if (date) return resolveOn(Temporal.PlainDate.from(date));
    let day = getDateAt(after, timeZone).subtract({ days: 1 });
    while (resolveOn(day) <= after) day = day.add({ days: 1 });
    return resolveOn(day);
  } catch {
    // Temporal rejects a date or an offset that does not exist.
    return undefined;
  }
}

/** Formats epoch milliseconds as ISO 8601. */
export function formatTimestamp(millis: number): string;
export function formatTimestamp(millis: number | undefined): string | undefined;
export function formatTimestamp(millis: number | undefined): string | undefined {
  return millis === undefined ? undefined : new Date(millis).toISOString();
}
