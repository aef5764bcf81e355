import { existsSync, realpathSync } from "node:fs";
import { UsageError } from "../errors.ts";

/** A POSIX `TZ` value with no daylight saving time, such as `JST-9`. Its offset is positive west of Greenwich. */
const FIXED_OFFSET = /^(?:[a-z]{3,}|<[\w+-]+>)([+-]?)(\d\d?)(?::(\d\d))?$/i;

/** Returns this machine's time zone. `TZ` is parsed here, because ICU reads a value that it cannot parse as UTC. */
export function getSystemTimeZone(): string {
  const { TZ } = process.env;
  if (TZ === undefined) return Temporal.Now.timeZoneId();
  try {
    return Temporal.Now.zonedDateTimeISO(toTimeZoneId(TZ.replace(/^:/, ""))).timeZoneId;
  } catch {
    throw new UsageError(
      `TZ=${JSON.stringify(TZ)} names no IANA time zone. Give the zone with the time, or set TZ to one like Europe/Berlin.`,
    );
  }
}

function toTimeZoneId(value: string): string {
  const [, sign, hours, minutes = "00"] = FIXED_OFFSET.exec(value) ?? [];
  if (hours)
    return `${sign === "-" ? "+" : "-"}${hours.padStart(2, "0")}:${minutes}`.replace(/.00:00/, "UTC");
  const name = value.startsWith("/") && existsSync(value) ? realpathSync(value) : value;
  return name.replace(/^(.*\/zoneinfo[^/]*\/)?(posix\/)?/, "") || "UTC";
}
