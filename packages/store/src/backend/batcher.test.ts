import { expect, test } from "vitest";
import { Batcher } from "./batcher.ts";

function createEchoBatcher() {
  const sent = [];
  const batcher = new Batcher(async (calls) => {
    sent.push(calls);
    return calls;
  });
  return { batcher, sent };
}

test("deferred calls are sent in one batch after the delay", async () => {
  const { batcher, sent } = createEchoBatcher();
  const first = batcher.add("run", "a", true);
  await new Promise(setImmediate);
  expect(sent).toEqual([]);
  expect(await Promise.all([first, batcher.add("run", "b", true)])).toEqual(["a", "b"]);
  expect(sent).toEqual([["a", "b"]]);
});

test("an immediate call also sends the earlier deferred calls, in order", async () => {
  const { batcher, sent } = createEchoBatcher();
  void batcher.add("run", "poll", true);
  void batcher.add("run", "move");
  await new Promise(setImmediate);
  expect(sent).toEqual([["poll", "move"]]);
});
