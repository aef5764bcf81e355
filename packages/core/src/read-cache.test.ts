import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { ReadCache } from "./read-cache.ts";

test("a pending read is shared, and repeated after its TTL", async () => {
  const cache = new ReadCache(1);
  let finish = (_) => {};
  const slow = cache.get("key", () => new Promise((resolve) => (finish = resolve)));
  await sleep(20);
  const joined = cache.get("key", async () => "second");
  finish("first");
  expect(await Promise.all([slow, joined])).toEqual(["first", "first"]);
  await vi.waitFor(async () => expect(await cache.get("key", async () => "third")).toBe("third"));
});

test("an undefined result is cached, and a failure is not", async () => {
  const cache = new ReadCache(60_000);
  await expect(cache.get("key", () => Promise.reject(new Error("down")))).rejects.toThrow("down");
  expect(await cache.get("key", async () => undefined)).toBeUndefined();
  expect(await cache.get("key", async () => "later")).toBeUndefined();
});

test("a read that began before clear() still resolves, and is not cached", async () => {
  const cache = new ReadCache(60_000);
  const before = cache.get("key", () => sleep(5, "old"));
  cache.clear();
  expect(await before).toBe("old");
  expect(await cache.get("key", async () => "new")).toBe("new");
});
