import { expect, onTestFinished, test, vi } from "vitest";
import { findNextOpenInterval, parseWindow } from "./maintenance-window.ts";
import { parseTimestamp } from "./timestamp.ts";

const formatShortTime = (time) => new Date(time).toISOString().slice(5, 16);

function formatNextInterval(texts, from) {
  const { opens, closes } = findNextOpenInterval([texts].flat(), Date.parse(`${from}Z`));
  return `${formatShortTime(opens)} ${formatShortTime(closes)}`;
}

test.for([
  // The 26th of December 2026 is a Saturday.
  ["Sat,Sun 22:00-04:00 Europe/Berlin", "2026-12-25T12:00", "12-26T21:00 12-27T03:00"],
  ["Sat,Sun 22:00-04:00 Europe/Berlin", "2026-12-28T02:00", "12-28T02:00 12-28T03:00"],
  ["Sat,Sun 22:00-04:00 Europe/Berlin", "2026-12-28T03:00", "01-02T21:00 01-03T03:00"],
  [" saturday,  SUN 9:00 - 10:00 asia/tokyo", "2026-12-25T12:00", "12-26T00:00 12-26T01:00"],
  ["09:00-10:00 JST", "2026-12-25T12:00", "12-26T00:00 12-26T01:00"],
  ["Fri-Mon 00:00-24:00 UTC", "2026-12-23T12:00", "12-25T00:00 12-29T00:00"],
  [["01:00-03:00 UTC", "02:00-05:00 UTC"], "2026-12-25T12:00", "12-26T01:00 12-26T05:00"],
])("%j, from %s, is next open %s", ([texts, from, expected]) => {
  expect(formatNextInterval(texts, from)).toBe(expected);
});

test.for([
  ["is an hour shorter", "22:00-04:00 Europe/Berlin", "2027-03-27T12:00", "03-27T21:00 03-28T02:00"],
  ["is an hour longer", "22:00-04:00 Europe/Berlin", "2026-10-24T12:00", "10-24T20:00 10-25T03:00"],
  ["opens at the transition", "02:30-05:00 Europe/Berlin", "2027-03-27T12:00", "03-28T01:00 03-28T03:00"],
  ["closes at the transition", "01:00-02:30 America/New_York", "2027-03-13T12:00", "03-14T06:00 03-14T07:00"],
  ["is skipped with its hour", "02:00-03:00 Europe/Berlin", "2027-03-27T12:00", "03-29T00:00 03-29T01:00"],
  [
    "opens in the first repeated hour",
    "02:10-02:40 Europe/Berlin",
    "2026-10-24T12:00",
    "10-25T00:10 10-25T00:40",
  ],
  ["stays closed in the second", "02:10-02:40 Europe/Berlin", "2026-10-25T01:00", "10-26T01:10 10-26T01:40"],
  [
    "follows a 30-minute transition",
    "01:00-02:15 Australia/Lord_Howe",
    "2026-10-03T00:00",
    "10-03T14:30 10-03T15:30",
  ],
  [
    "opens where midnight is skipped",
    "Sun 00:00-02:00 America/Santiago",
    "2026-09-05T12:00",
    "09-06T04:00 09-06T05:00",
  ],
])("on a night when clocks change, a window %s", ([, text, from, expected]) => {
  expect(formatNextInterval(text, from)).toBe(expected);
});

test.for([
  ["tonight", "[DAYS] HH:MM-HH:MM [ZONE]"],
  ["Sat,Son 22:00-04:00", '"Son" is not a day of the week'],
  ["22:00-25:00", "25:00 is not a time of day"],
  ["02:00-02:00", "00:00-24:00"],
  ["22:00-04:00 BST", "such as Europe/London"],
  ["22:00-04:00 Europe/Berln", 'no time zone "Europe/Berln"'],
])("the window %j is refused", ([text, message]) => {
  expect(() => parseWindow(text)).toThrow(message);
});

test.for([
  ["+90m", "2026-12-25T13:30:00.000Z"],
  ["02:00 Europe/Berlin", "2026-12-26T01:00:00.000Z"],
  ["14:00 Europe/Berlin", "2026-12-25T13:00:00.000Z"],
  ["2027-07-01 02:00 Europe/Berlin", "2027-07-01T00:00:00.000Z"],
  ["2027-01-31T01:00:00.250Z", "2027-01-31T01:00:00.250Z"],
  ["2027-01-31T01:00+05:30", "2027-01-30T19:30:00.000Z"],
  ["2027-02-30 01:00", undefined],
  ["2027", undefined],
])("the time %j is %s", ([text, expected]) => {
  const time = parseTimestamp(text, Date.parse("2026-12-25T12:00Z"));
  expect(time && new Date(time).toISOString()).toBe(expected);
});

function stubTimeZone(value: string): void {
  vi.stubEnv("TZ", value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test.for([
  ["JST-9", "01-01T13:00"],
  ["<+0530>-5:30", "01-01T16:30"],
  ["GMT+3", "01-02T01:00"],
  ["UTC0", "01-01T22:00"],
  ["", "01-01T22:00"],
  [":Asia/Tokyo", "01-01T13:00"],
  ["/usr/share/zoneinfo/Asia/Tokyo", "01-01T13:00"],
] as const)("with TZ=%s, a window with no zone opens at %s UTC", ([value, expected]) => {
  stubTimeZone(value);
  expect(formatNextInterval(parseWindow("22:00-23:00").text, "2030-01-01T12:00").split(" ")[0]).toBe(
    expected,
  );
});

test.for(["CET-1CEST,M3.5.0,M10.5.0/3", "Europe/Berlinn", "BST"])(
  "with TZ=%s, a window must name its zone",
  (value) => {
    stubTimeZone(value);
    expect(() => parseWindow("22:00-23:00")).toThrow(`TZ="${value}" names no IANA time zone`);
    expect(parseWindow("22:00-23:00 Asia/Tokyo").timeZone).toBe("Asia/Tokyo");
  },
);
