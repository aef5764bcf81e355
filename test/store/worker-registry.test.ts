import { expect, test } from "vitest";
import { openStore } from "#store/store";
import { startRedis } from "../fleet/redis.ts";

test("several workers can retire the same dead one at once", async () => {
  await using redis = await startRedis();
  const store = await openStore({ redis: redis.url, prefix: "hostwave", secrets: [] });
  await using _ = { [Symbol.asyncDispose]: () => store.close() };
  await (await store.backend.loadQueues()).prepare(["worker.dead"]);
  expect(await redis.command("KEYS", "*worker.dead*")).not.toEqual([]);

  await Promise.all([1, 2, 3].map(() => store.workerRegistry.retire("dead")));
  expect(await redis.command("KEYS", "*worker.dead*")).toEqual([]);
});
