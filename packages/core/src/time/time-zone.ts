import { UsageError } from "../errors.ts";
import { getSystemTimeZone } from "./system-zone.ts";

export const DAY_MILLIS = 86_400_000;

/** ICU reads BST as Bangladesh and EST as Panama. The exceptions are IANA names with the meaning that people expect. */
const ABBREVIATION = /^(?!(GMT|UCT|[CEMW]ET|HST)$)[A-Z]{2,3}T$/;
const SUGGESTED_TIME_ZONES: Record<string, string> = {
  BST: "Europe/London",
  CEST: "Europe/Berlin",
  IST: "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
  JST: "Asia/Tokyo",
  EST: "America/New_York",
  CST: "America/Chicago or Asia/Shanghai",
  MST: "America/Denver or America/Phoenix",
  PST: "America/Los_Angeles",
};

/** Returns the identifier of the time zone `name`, which is by default this machine's. */
export function parseTimeZone(name: string | undefined): string {
  if (name === undefined) return getSystemTimeZone();
  const abbreviation = name.toUpperCase();
  if (ABBREVIATION.test(abbreviation)) {
    const suggestion = SUGGESTED_TIME_ZONES[abbreviation.replace("DT", "ST")] ?? "Europe/Berlin";
    throw new UsageError(
      `the time zone "${name}" is an ambiguous abbreviation. Give an IANA name, such as ${suggestion}.`,
    );
  }
  try {
    return Temporal.Now.zonedDateTimeISO(name).timeZoneId;
  } catch {
    throw new UsageError(
      `there is no time zone ${JSON.stringify(name)}. Give one like Europe/Berlin or UTC.`,
    );
  }
}

export function getDateAt(epochMillis: number, timeZone: string): Temporal.PlainDate {
  return Temporal.Instant.fromEpochMilliseconds(epochMillis).toZonedDateTimeISO(timeZone).toPlainDate();
}

/**
 * Returns when the clocks of `timeZone` first show `milliseconds` after the midnight of `date`, or later. A
 * repeated time means its first occurrence, and a skipped time means the transition.
 */
export function resolveLocalTime(date: Temporal.PlainDate, milliseconds: number, timeZone: string): number {
  const local = date.toPlainDateTime().add({ milliseconds });
  const zoned = local.toZonedDateTime(timeZone, { disambiguation: "earlier" });
  const transition = zoned.toPlainDateTime().equals(local) ? null : zoned.getTimeZoneTransition("next");
  return (transition ?? zoned).epochMilliseconds;
}

/** Milliseconds since midnight for `H:MM` or `H:MM:SS`, up to 24:00. Anything else gives undefined. */
export function parseTimeOfDay(text: string): number | undefined {
  const [, hours, minutes, seconds = 0] = /^(\d\d?):([0-5]\d)(?::([0-5]\d))?$/.exec(text) ?? [];
  const time = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
  return time <= DAY_MILLIS ? time : undefined;
}
