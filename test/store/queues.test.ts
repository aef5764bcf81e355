import { Worker } from "bullmq";
import { Redis } from "ioredis";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "#store/store";
import { startRedis } from "../fleet/redis.ts";

const createQueueJob = (index, kind = "poll") => ({
  ...{ run: "run", index, host: `web${index}`, fencingToken: 1, sequence: 0 },
  ...{ kind, zone: "default" },
});

test("missing and active jobs are undeliverable, and finding them reads the queue's lists once", async () => {
  await using redis = await startRedis();
  const store = await openStore({ redis: redis.url, prefix: "hostwave", secrets: ["secret"] });
  const connection = new Redis(redis.url, { protocol: 2, maxRetriesPerRequest: null });
  onTestFinished(() => connection.disconnect());
  const queues = await store.backend.loadQueues();
  const [active, delayed, missing, ...waiting] = Array.from({ length: 50 }, (_, index) =>
    createQueueJob(index, index % 2 ? "launch" : "poll"),
  );
  await queues.add([active]);
  const worker = new Worker("zone.default", null, { connection, prefix: queues.prefix });
  await worker.getNextJob("token");
  await worker.close(true);
  await queues.addDelayed(delayed, 3_600_000);
  await queues.add(waiting);

  await redis.command("CONFIG", "RESETSTAT");
  expect(await queues.findUndeliverable([active, delayed, missing, ...waiting])).toEqual([active, missing]);
  expect(await redis.command("INFO", "commandstats")).toContain("cmdstat_lrange:calls=1,");
  await store.close();
});
