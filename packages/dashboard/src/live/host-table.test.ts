import { expect, test } from "vitest";
import { computeDurations, computeProgress } from "./charts.ts";
import { HostTable } from "./host-table.ts";

const toTimestamp = (seconds: number): string => new Date(seconds * 1000).toISOString();
const createEndedHost = (state: string, from: number, to: number) => ({
  state,
  started: true,
  launchedAt: toTimestamp(from),
  endedAt: toTimestamp(to),
  seconds: to - from,
});

function createTable(...hosts: object[]): HostTable {
  const table = new HostTable({ total: hosts.length, createdAt: toTimestamp(0) });
  for (const [index, host] of hosts.entries()) table.load({ host: `web${index}`, index, ...host } as never);
  return table;
}

test("a replayed start does not reopen a host that has ended, but a later result replaces unknown", () => {
  const table = createTable(createEndedHost("unknown", 1, 5));
  table.apply({ type: "started", index: 0, at: toTimestamp(1) } as never);
  expect(table.getKind(0)).toBe("unknown");
  table.apply({ type: "ok", index: 0, at: toTimestamp(9), ...createEndedHost("ok", 1, 9) } as never);
  expect([table.getKind(0), [...table.getSortedDurations()]]).toEqual(["ok", [8]]);
});

test("the slowest are those still running, then those that took longest, and never one that did not start", () => {
  const table = createTable(
    createEndedHost("ok", 0, 2),
    { state: "running", launchedAt: toTimestamp(9) },
    createEndedHost("failed", 0, 7),
    { state: "unreachable", started: false, endedAt: toTimestamp(8) },
    { state: "waiting" },
  );
  expect(table.findSlowest(5, 10).map(({ host, seconds }) => `${host} ${seconds}`)).toEqual([
    "web1 1",
    "web2 7",
    "web0 2",
  ]);
  expect(table.findSlowest(1, 10)).toHaveLength(1);
});

test("between the steps of a play a host is not running, and so not among the slowest", () => {
  const table = createTable({ state: "waiting" });
  table.apply({ type: "started", index: 0, at: toTimestamp(1) } as never);
  table.apply({ type: "step", index: 0, at: toTimestamp(2) } as never);
  expect([table.getKind(0), table.findSlowest(1, 10)]).toEqual(["pending", []]);
  table.apply({ type: "started", index: 0, at: toTimestamp(3) } as never);
  expect(table.findSlowest(1, 10)).toMatchObject([{ kind: "running", seconds: 9 }]);
});

test("progress counts the hosts that had started, ended and failed by each sample time", () => {
  const table = createTable(createEndedHost("ok", 1, 4), createEndedHost("failed", 2, 8), {
    state: "running",
    launchedAt: toTimestamp(6),
  });
  const { started, ended: done, unsuccessful } = computeProgress(table, 10);
  const middle = (started.length - 1) / 2;
  expect([started, done, unsuccessful].map((series) => [series[0], series[middle], series.at(-1)])).toEqual([
    [0, 2, 3],
    [0, 1, 2],
    [0, 0, 1],
  ]);
});

test.each([[[0]], [[3, 3, 3]], [[0.01, 0.02, 86_400]], [[59.9, 60, 60.1]]])(
  "each of the durations %j is in the bin that covers it",
  (seconds) => {
    const { from, width, counts, median } = computeDurations(Float64Array.from(seconds));
    const middles = counts.flatMap((count, bin) => Array(count).fill(from + (bin + 0.5) * width));
    expect(middles).toHaveLength(seconds.length);
    for (const [index, middle] of middles.entries()) {
      expect(Math.abs(middle - (seconds[index] ?? 0))).toBeLessThan(width * 0.501);
    }
    expect(median).toBe(seconds[seconds.length >> 1]);
  },
);
