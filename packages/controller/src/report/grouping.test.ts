import { expect, test } from "vitest";
import { type OutcomeGroup, OutcomeGrouper, type SharedOutcome } from "./grouping.ts";

function createOutcome(stdout: string, more: object = {}): SharedOutcome {
  return { state: "ok", started: true, result: { rc: 0, stdout, ...more } };
}

function groupOutcomes(outcomes: Record<string, SharedOutcome>): OutcomeGroup[] {
  const grouping = new OutcomeGrouper();
  for (const [host, outcome] of Object.entries(outcomes)) grouping.add({ host, ...outcome });
  return grouping.getGroups();
}

function getGroupOutputs(outcomes: Record<string, SharedOutcome>): [string, unknown][] {
  return groupOutcomes(outcomes).map(({ hosts, result }) => [hosts.toSorted().join(), result?.stdout]);
}

test("the largest group comes first, and timing does not split it", () => {
  expect(
    getGroupOutputs({
      n1: createOutcome("odd"),
      n2: createOutcome("x", { delta: "1" }),
      n3: createOutcome("x", { delta: "2" }),
    }),
  ).toEqual([
    ["n2,n3", "x"],
    ["n1", "odd"],
  ]);
});

test("an exit code, stderr or a state splits a group", () => {
  const n4 = { ...createOutcome("x"), state: "timed_out" as const };
  expect(
    groupOutcomes({
      n1: createOutcome("x"),
      n2: createOutcome("x", { rc: 1 }),
      n3: createOutcome("x", { stderr: "!" }),
      n4,
    }),
  ).toHaveLength(4);
});

test("a host's own name, long or short, does not split a group", () => {
  expect(
    getGroupOutputs({
      "a1.example": createOutcome("a1 is a1.example"),
      "b2.example": createOutcome("b2 is b2.example"),
    }),
  ).toEqual([["a1.example,b2.example", "<host> is <host>"]]);
});

test("a name is not found inside a longer word, nor an address by its first number", () => {
  expect(groupOutcomes({ web1: createOutcome("web10"), web2: createOutcome("web20") })).toHaveLength(2);
  expect(
    groupOutcomes({ "10.0.0.1": createOutcome("10 up"), "11.0.0.1": createOutcome("11 up") }),
  ).toHaveLength(2);
});

test("a host whose name every host prints stays with the others", () => {
  expect(
    getGroupOutputs({ db1: createOutcome("db1 follows db1"), db2: createOutcome("db2 follows db1") }),
  ).toEqual([["db1,db2", "<host> follows db1"]]);
});

test("a host that is alone shows its output as it was", () => {
  expect(getGroupOutputs({ web1: createOutcome("I am web1") })).toEqual([["web1", "I am web1"]]);
});

test("unreachable hosts are grouped by cause, whatever their addresses", () => {
  const createUnreachable = (code: string, message: string): SharedOutcome => ({
    state: "unreachable",
    started: false,
    error: { code, message },
  });
  const groups = groupOutcomes({
    n1: createUnreachable("connection_refused", "10.0.0.1 refused"),
    n2: createUnreachable("connection_refused", "10.0.0.2 refused"),
    n3: createUnreachable("login_refused", "no key fits"),
  });
  expect(groups.map(({ hosts, error }) => [hosts, error?.message])).toEqual([
    [["n1", "n2"], "n1, for example: 10.0.0.1 refused"],
    [["n3"], "no key fits"],
  ]);
});

test("a host that is added again leaves its old group", () => {
  const grouping = new OutcomeGrouper();
  grouping.add({ host: "n1", state: "unknown", started: null });
  grouping.add({ host: "n1", ...createOutcome("x") });
  expect(grouping.getGroups()).toMatchObject([{ state: "ok", hosts: ["n1"] }]);
});
