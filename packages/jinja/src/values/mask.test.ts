import { expect, test } from "vitest";
import { maskBytes, maskOutcome, maskValue } from "./mask.ts";

test("a secret is masked as a string, a number and a mapping key, and entries with the same mask remain", () => {
  const value = { text: "pin=4711", number: 4711, longer: 147119, users: { hunter2: 1, sesame: 2 } };
  expect(maskValue(value, ["4711", "hunter2", "sesame"])).toEqual({
    text: "pin=********",
    number: "********",
    longer: "********",
    users: { "********": 1, "******** (2)": 2 },
  });
});

test("a short number is masked only where it is the whole number", () => {
  expect(maskValue(["port 22", "year 2022", 22, 220], ["22"])).toEqual([
    "port ********",
    "year 2022",
    "********",
    220,
  ]);
});

test("the structure of an outcome survives secrets that occur in it", () => {
  const outcome = {
    state: "ok",
    started: true,
    result: { rc: 0, stdout: "ok", diff: { before: "" } },
  } as const;
  expect(maskOutcome(outcome, ["ok", "0", "stdout", "before"])).toEqual({
    ...outcome,
    result: { ...outcome.result, stdout: "********" },
  });
});

test.for([
  ["secrets that overlap", "<abcdefgh>", ["abcde", "defgh"], "<********>"],
  ["a JSON-escaped secret", String.raw`"pa\"ss\u00e9"`, ['pa"ssé'], '"********"'],
  ["one line of a multi-line secret", "got MIIEvQIBADAN", ["-----BEGIN\nMIIEvQIBADAN\n"], "got ********"],
  [
    "a secret that truncation splits",
    "a hun\n[... 9 of 20 bytes cut ...]\nter2 b",
    ["hunter2"],
    "a ********\n[... 9 of 20 bytes cut ...]\n******** b",
  ],
] as const)("%s is masked", ([, text, secrets, expected]) => {
  expect(maskValue(text, secrets)).toBe(expected);
});

test("masked bytes keep their length, and bytes that are not UTF-8", () => {
  const bytes = Buffer.concat([Buffer.from([0xff]), Buffer.from("<sésame>")]);
  expect(maskBytes(bytes, ["sésame"]).toString("latin1")).toBe("\xff<*******>");
});
