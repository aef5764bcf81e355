import { expect, test } from "vitest";
import { HostLease } from "#store/runs/lease";
import { openStore } from "#store/store";
import { fillRedis, readRedisStat } from "../faults/redis-faults.ts";
import { startTestFleet } from "../fleet/fleet.ts";

test("a full Redis rejects a batch of transitions once and entirely, and accepts it when memory is free", async () => {
  await using fleet = await startTestFleet({ hosts: 10, workers: 0 });
  const { redis } = fleet;
  const { stdout } = await fleet.hostwave(["run", "all", "-d", "--", "true"]);
  const run = stdout.trim();
  const store = await openStore({ redis: redis.url, prefix: "hostwave", secrets: [fleet.secret] });
  fleet.addDisposable({ [Symbol.asyncDispose]: () => store.close() });
  const readRecords = () => store.getRun(run).readHosts([...fleet.hosts.keys()]);
  const before = await readRecords();
  const acquireAll = () =>
    before.map(({ index, name, fencingToken }) =>
      HostLease.acquire(store.backend, { run, index, host: name, fencingToken, sequence: 0 }, "w1"),
    );

  const removeMemoryLimit = await fillRedis(redis);
  const rejection = { status: "rejected", reason: { code: "redis_full" } };
  expect(await Promise.allSettled(acquireAll())).toMatchObject(before.map(() => rejection));
  expect(await readRedisStat(redis, "errorstat_OOM")).toBe(1);
  expect(await readRecords()).toEqual(before);

  await removeMemoryLimit();
  await Promise.all(acquireAll());
  expect(await readRecords()).toMatchObject(before.map(() => ({ state: "launching", owner: "w1" })));
});
