import { expect, test, vi } from "vitest";
import { Backlog } from "./backlog.ts";

const createLaunchJob = (run, index) => ({ v: 1, run, index, host: `host${index}`, ticket: 1, turn: 0 });

test("a small run passes a large one that came first, within the worker's slots", async () => {
  const [begun, ends] = [[], []];
  const backlog = new Backlog(2, ({ run, index }) => {
    begun.push(`${run} ${index}`);
    return new Promise((resolve) => ends.push(resolve));
  });
  for (const index of [0, 1, 2, 3]) backlog.add(createLaunchJob("large", index));
  backlog.add(createLaunchJob("small", 0));
  expect(begun).toEqual(["large 0", "large 1"]);

  for (const end of ends.splice(0)) end();
  await vi.waitFor(() => expect(begun.slice(2)).toEqual(["small 0", "large 2"]));
  expect(backlog.waiting).toEqual([createLaunchJob("large", 3)]);
});

test("a full backlog leaves further jobs to the queue", () => {
  const backlog = new Backlog(1, () => new Promise(() => {}));
  const taken = Array.from({ length: 1500 }, (_, index) => backlog.add(createLaunchJob("large", index)));
  expect(taken.filter(Boolean)).toHaveLength(1001);
});
