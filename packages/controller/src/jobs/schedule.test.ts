import { expect, test } from "vitest";
import { Schedule } from "./schedule.ts";

const MINUTE = 60_000;

test.each([
  ["skips it starts as the clock jumps", "2027-03-27T12:00Z", ["2027-03-28T01:00", "2027-03-29T00:30"]],
  ["repeats it starts once", "2027-10-30T12:00Z", ["2027-10-31T00:30", "2027-11-01T01:30"]],
])("a job at 02:30 on the night when the clock %s, whenever a server asks", (_, from, expected) => {
  const schedule = new Schedule("30 2 * * *", "Europe/Berlin");
  const times = new Set<string>();
  for (let minutes = 0; minutes < 24 * 60; minutes += 10) {
    const next = schedule.getNextTime(Date.parse(from) + minutes * MINUTE);
    times.add(new Date(next).toISOString().slice(0, 16));
  }
  expect([...times]).toEqual(expected);
});

test.each([
  ["0 2 1-7 * */7", ["02-07", "03-07", "04-04"]],
  ["0 0 2 1-7 * */7", ["02-07", "03-07", "04-04"]],
  ["0 2 */2 * 1", ["02-01", "02-15", "03-01"]],
  ["0 2 1 * 0", ["02-01", "02-07", "02-14"]],
  ["0 2 1-7 * +0", ["02-07", "03-07", "04-04"]],
  ["0 2 * * 0#1", ["02-07", "03-07", "04-04"]],
  ["0 2 * * 5#L", ["02-26", "03-26", "04-30"]],
  ["0 2 L * *", ["02-28", "03-31", "04-30"]],
])("from February 2027, %s starts on %j", (expression, expected) => {
  const times = new Schedule(expression).listTimes(Date.parse("2027-02-01"), Number.POSITIVE_INFINITY, 3);
  expect(times.map((time) => new Date(time).toISOString().slice(5, 10))).toEqual(expected);
});

test.each(["2027-03-28", "2027-10-31"])(
  "a list of hours starts once for each on %s, when the clock changes",
  (day) => {
    const midnight = Date.parse(day) - 60 * MINUTE;
    expect(
      new Schedule("30 2,14 * * *", "Europe/Berlin").listTimes(midnight, midnight + 20 * 60 * MINUTE, 9),
    ).toHaveLength(2);
  },
);

test.each([
  ["BST", "Europe/London"],
  ["ist", "Asia/Kolkata"],
  ["EST", "America/New_York"],
])("the abbreviation %s is refused, and %s is suggested", (abbreviation, timeZone) => {
  expect(() => new Schedule("0 2 * * *", abbreviation)).toThrow(timeZone);
});

test("a wrong expression, a wrong zone and a day that never comes are refused", () => {
  expect(() => new Schedule("0 25 * * *")).toThrow(/five fields/);
  expect(() => new Schedule("0 2 * * *", "Europe/Bonn")).toThrow(/no time zone/);
  expect(() => new Schedule("0 2 30 2 *")).toThrow(/matches no future time/);
});
