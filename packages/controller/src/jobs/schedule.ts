import { Cron } from "croner";
import { getErrorMessage, UsageError } from "#core/errors";
import { parseTimeZone } from "#core/time/time-zone";

/** The times of a cron expression in one time zone, in milliseconds. */
export class Schedule {
  readonly #cron: Cron;

  constructor(expression: string, timeZoneName = "UTC") {
    const timezone = parseTimeZone(timeZoneName);
    const fields = expression.trim().split(/\s+/);
    const [dayOfMonth, , dayOfWeek] = fields.slice(fields.length > 5 ? 3 : 2);
    // As in cron, a day has to match both day fields if either starts with "*", even as a step such as "*/7".
    const domAndDow = [dayOfMonth, dayOfWeek].some((field) => field?.startsWith("*"));
    try {
      // Under the default rule, "30 2,14 * * *" would start twice in the hour that a clock repeats.
      this.#cron = new Cron(expression, { timezone, domAndDow, fixedTimeRule: "no-wildcard" });
    } catch (error) {
      const reason = getErrorMessage(error).replace(/^CronPattern: /, "");
      throw new UsageError(`the schedule must be cron's five fields, such as "0 2 * * 0" (${reason}).`);
    }
    if (this.getNextTime(Date.now()) === undefined)
      throw new UsageError(`the schedule "${expression}" matches no future time.`);
  }

  getNextTime(time: number): number | undefined {
    return this.#cron.nextRun(new Date(time))?.getTime();
  }

  /** Returns up to `maxCount` times after `from`, up to and including `to`. */
  listTimes(from: number, to: number, maxCount: number): number[] {
    const times: number[] = [];
    for (let time = this.getNextTime(from); time !== undefined && time <= to; time = this.getNextTime(time)) {
      if (times.push(time) === maxCount) break;
    }
    return times;
  }
}
