import { strftime, strptime, toLocalTime } from "../python/calendar.ts";
import { DateTime } from "../python/datetime.ts";
import { requireString, toBoolean } from "../values/conversion.ts";
import { parsePythonFloat } from "../values/numbers.ts";
import { defineCallables } from "../values/signature.ts";
import { throwTemplateError } from "../values/types.ts";

export const timeFilters = defineCallables({
  "strftime(second, utc)": (format, input = null, utc = false) => {
    const seconds = Math.floor(
      parsePythonFloat(input ?? Date.now() / 1000) ??
        throwTemplateError("strftime needs a number of seconds"),
    );
    return strftime(
      requireString(format),
      toBoolean(utc) ? { clock: seconds * 1e6, offset: 0 } : toLocalTime(seconds),
    );
  },
  "to_datetime(format)": (text, format = "%Y-%m-%d %H:%M:%S") =>
    new DateTime(strptime(requireString(text), requireString(format))),
});
