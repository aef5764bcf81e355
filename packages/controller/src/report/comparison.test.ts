import { expect, test } from "vitest";
import { compareOutcomes } from "./comparison.ts";
import type { SharedOutcome } from "./grouping.ts";

function createOutcome(lines: string[], rc = 0): SharedOutcome {
  return { state: "ok", started: true, result: { rc, stdout: lines.join("\n") } };
}

test("a difference shows changed lines and fields, with a little context", () => {
  const lines = compareOutcomes(createOutcome([..."abcdefgh"]), createOutcome([..."aXcdefgh"], 3));
  expect(lines.map(({ kind, text }) => `${kind} ${text}`)).toEqual([
    ...["same a", "removed b", "added X", "same c", "same d", "gap ..."],
    ...["same g", "same h", "removed rc: 0", "added rc: 3"],
  ]);
});

test("large outputs with nothing in common give a short difference that says what it left out", () => {
  const createNumberedLines = (word: string): string[] =>
    Array.from({ length: 50_000 }, (_, n) => `${word} ${n}`);
  const lines = compareOutcomes(
    createOutcome(createNumberedLines("left")),
    createOutcome(createNumberedLines("right")),
  );
  expect(lines).toHaveLength(202);
  expect(lines.at(-1)).toEqual({ kind: "gap", text: "... 49901 more lines" });
});

test("a difference between commands has no line that the hosts did not print, but for the exit code", () => {
  const base = { ...createOutcome([]), result: { rc: 0, stdout: "v1", changed: true, msg: "" } };
  const other = {
    ...createOutcome([]),
    result: { rc: 1, stdout: "v2", changed: false, msg: "non-zero return code" },
  };
  expect(compareOutcomes(base, other).map(({ text }) => text)).toEqual(["v1", "rc: 0", "v2", "rc: 1"]);
});

test("a lone host's own name is not a difference", () => {
  const lone = { ...createOutcome(["I am web3", "v2"]), hosts: ["web3"] };
  const lines = compareOutcomes(createOutcome(["I am <host>", "v1"]), lone);
  expect(lines.filter(({ kind }) => kind !== "same").map(({ text }) => text)).toEqual(["v1", "v2"]);
});
