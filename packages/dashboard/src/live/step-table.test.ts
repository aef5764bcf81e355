import { expect, test } from "vitest";
import { StepTable } from "./step-table.ts";

function createTableFromEvents(
  events: [type: string, index: number, position: number, more?: object][],
): StepTable {
  const table = new StepTable(2);
  for (const [type, index, position, more] of events) {
    const step = { position, play: "p", name: `s${position}` };
    table.apply({ type, index, host: `web${index}`, step, ...more } as never);
  }
  return table;
}

test("steps are in the play's order, and a host counts once in a loop, by its worst item", () => {
  const table = createTableFromEvents([
    ["step", 0, 1, { state: "skipped" }],
    ["step", 0, 1, { state: "failed", ignored: true, result: { stdout: "worst" } }],
    ["step", 0, 1, { state: "ok" }],
    ["step", 1, 0, { state: "ok" }],
    ["step", 1, 1, { state: "ok" }],
    ["step", 1, 1, { state: "ok" }],
  ]);
  expect(table.getSummaries().map(({ name, counts, ignored }) => [name, counts, ignored])).toEqual([
    ["s0", { ok: 1 }, 0],
    ["s1", { ok: 1, failed: 1 }, 1],
  ]);
  expect(table.getGroups("1")).toMatchObject([
    { hosts: ["web0"], result: { stdout: "worst" } },
    { hosts: ["web1"] },
  ]);
});

test("a host is running a step until its last attempt, or the host, has ended", () => {
  const begun: Parameters<typeof createTableFromEvents>[0] = [
    ["started", 0, 0],
    ["started", 1, 0],
    ["step", 0, 0, { state: "failed", retriesLeft: 2 }],
  ];
  expect(createTableFromEvents(begun).getSummaries()[0]?.counts).toEqual({ running: 2 });
  const ended = createTableFromEvents([
    ...begun,
    ["step", 0, 0, { state: "ok" }],
    ["unknown", 1, 0, { state: "unknown" }],
  ]);
  expect(ended.getSummaries()[0]?.counts).toEqual({ ok: 1 });
});
