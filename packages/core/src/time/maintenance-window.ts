// Maintenance windows, such as "Sat,Sun 22:00-04:00 Europe/Berlin".
import { UsageError } from "../errors.ts";
import type { WindowInterval } from "../model/plan.ts";
import { DAY_MILLIS, getDateAt, parseTimeOfDay, parseTimeZone, resolveLocalTime } from "./time-zone.ts";

const WEEKDAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const WINDOW_SYNTAX = /^(?:([a-z][a-z, -]*) )?([\d:]+) ?- ?([\d:]+)(?: (\S+))?$/i;
/** Adjacent windows may cover all time, so merging stops after this many iterations. */
const MAX_JOINED = 8;

export interface MaintenanceWindow {
  /** The source text, always with a time zone, so that it means the same on every machine. */
  text: string;
  /** The days on which it opens, with 0 for Sunday. */
  days: Set<number>;
  /** Milliseconds since the midnight before it opens. */
  start: number;
  end: number;
  timeZone: string;
}

export function parseWindow(input: string, readTimeZone = parseTimeZone): MaintenanceWindow {
  const reject = (reason: string): never => {
    throw new UsageError(
      `${JSON.stringify(input)} is not a window: ${reason}. Write it like "Sat,Sun 22:00-04:00 Europe/Berlin".`,
    );
  };
  const [, days, from = "", to = "", timeZoneName] =
    WINDOW_SYNTAX.exec(input.trim().replace(/\s+/g, " ")) ?? reject("it needs [DAYS] HH:MM-HH:MM [ZONE]");
  const [start, end] = [parseTimeOfDay(from), parseTimeOfDay(to)];
  if (start === undefined || start === DAY_MILLIS) return reject(`${from} is not a time of day`);
  if (end === undefined) return reject(`${to} is not a time of day`);
  if (start === end) return reject("its start equals its end; for a full day, use 00:00-24:00");
  const timeZone = readTimeZone(timeZoneName);
  return {
    text: [days, `${from}-${to}`, timeZone].filter(Boolean).join(" "),
    days: new Set(
      (days ?? "Sun-Sat")
        .split(",")
        .flatMap((range) => parseWeekdays(range) ?? reject(`"${range}" is not a day of the week`)),
    ),
    start,
    end: end > start ? end : end + DAY_MILLIS,
    timeZone,
  };
}

/** Reads `Sat`, `Saturday` or `Fri-Mon`. */
function parseWeekdays(range: string): number[] | undefined {
  const ends = range.split("-").map((end) => {
    const name = end.trim().toLowerCase();
    return name.length < 3 ? -1 : WEEKDAYS.findIndex((day) => day.startsWith(name));
  });
  if (ends.length > 2 || ends.includes(-1)) return undefined;
  const [first = 0, last = first] = ends;
  return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, offset) => (first + offset) % 7);
}

/**
 * Returns the first interval at or after `from` in which any window is open. With no windows, the interval
 * has no end.
 */
export function findNextOpenInterval(texts: string[], from: number): WindowInterval {
  if (texts.length === 0) return { opens: from };
  // A stored window may have an abbreviation, which Intl resolves as it did at submit, and Temporal rejects.
  const resolveTimeZone = (timeZone?: string): string =>
    new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  const windows = texts.map((text) => parseWindow(text, resolveTimeZone));
  const findOccurrencesAfter = (time: number): Required<WindowInterval>[] =>
    windows.map((window) => findNextOccurrence(window, time));
  const opens = Math.max(from, Math.min(...findOccurrencesAfter(from).map((interval) => interval.opens)));
  let closes = opens;
  for (let joined = 0; joined < MAX_JOINED; joined++) {
    const open = findOccurrencesAfter(closes).filter((interval) => interval.opens <= closes);
    if (open.length === 0) break;
    closes = Math.max(...open.map((interval) => interval.closes));
  }
  return { opens, closes };
}

/** The window's first occurrence that closes after that time. */
function findNextOccurrence(
  { days, start, end, timeZone }: MaintenanceWindow,
  time: number,
): Required<WindowInterval> {
  for (let day = getDateAt(time, timeZone).subtract({ days: 1 }); ; day = day.add({ days: 1 })) {
    if (!days.has(day.dayOfWeek % 7)) continue;
    const closes = resolveLocalTime(day, end, timeZone);
    if (closes <= time) continue;
    const opens = resolveLocalTime(day, start, timeZone);
    // A window that lies within a skipped hour does not open that night.
    if (opens < closes) return { opens, closes };
  }
}
