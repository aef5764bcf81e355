import { once } from "node:events";
import { expect, test } from "vitest";
import { Connection } from "#store/redis/connection";
import { startRedis } from "../fleet/redis.ts";
import { waitUntil } from "../fleet/wait-until.ts";

test("a queue's connection that comes back after the store has closed does not keep the process alive", async () => {
  await using redis = await startRedis();
  const connection = await Connection.open(redis.url, { retryForever: true });
  const copy = connection.client.duplicate();
  await once(copy, "ready");

  connection.close();
  await waitUntil(() => copy.status === "end");
  await copy.connect().catch(() => {});
  expect(copy.status).not.toBe("ready");
  await waitUntil(() => copy.status === "end");
});
