import { expect, test } from "vitest";
import { formatSuggestedCommand } from "./connection.ts";
import * as value from "./values.ts";

test("values are read with their units", () => {
  expect(["0", ".5", "90", "10m", "1.5h", "7d"].map(value.parseSeconds)).toEqual([
    0, 0.5, 90, 600, 5400, 604_800,
  ]);
  expect(["100", "64K", "1MiB", "1.5kb"].map(value.parseBytes)).toEqual([100, 65_536, 1_048_576, 1536]);
  expect(value.parseAmounts("1, 12.5%,100%")).toEqual([1, "12.5%", "100%"]);
  expect(["0", "0%"].map(value.parseAmountOrZero)).toEqual([0, "0%"]);
  expect(value.collectLimitsPerVariable("rack=2", { dc: 5 })).toEqual({ dc: 5, rack: 2 });
});

test.each([
  [value.parseSeconds, ["", "-1", "1e3", "0x10", "Infinity", "5 minutes", "9".repeat(400)]],
  [value.parseBytes, ["", "0", "-1", "1T"]],
  [value.parsePositiveCount, ["", "0", "-1", "1.5", "5%"]],
  [value.parseAmount, ["", "0", "0%", "-1", "101%", "1.5", "%"]],
  [value.parseAmountOrZero, ["", "-1", "101%"]],
  [value.parseAmounts, ["", "1,,2", "1,0", "1,200%", "1,x"]],
  [value.collectLimitsPerVariable, ["rack", "=1", "rack=0", "rack=-1", "rack=10%"]],
  [value.parseNonEmpty, ["", " "]],
  [value.parseRegularExpression, ["("]],
] as const)("%o refuses %j, and says what to give", (read, texts) => {
  for (const text of texts) expect(() => read(text)).toThrow(/^Give /);
});

test("a suggested command reaches the same fleet, and never repeats a password", () => {
  expect(formatSuggestedCommand({ redis: "redis://db:6380", prefix: "a b" }, "runs")).toBe(
    "hostwave runs --redis redis://db:6380 --prefix 'a b'",
  );
  expect(formatSuggestedCommand({ redis: "redis://:hunter2@db" }, "runs")).toBe("hostwave runs --redis URL");
});
