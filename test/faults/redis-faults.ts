import { readdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import type { TestRedis } from "../fleet/redis.ts";

/**
 * Records the size of Redis's append-only files. The returned function kills Redis, and restarts it from that
 * point.
 */
export async function checkpointRedis(redis: TestRedis): Promise<() => Promise<void>> {
  await redis.command("CONFIG", "SET", "auto-aof-rewrite-percentage", 0);
  const sizes = readdirSync(redis.dir, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".aof"))
    .map((name) => join(redis.dir, name))
    .map((path) => ({ path, size: statSync(path).size }));
  return async () => {
    await redis.kill();
    for (const { path, size } of sizes) truncateSync(path, size);
    await redis.start();
  };
}

/** Deletes all that BullMQ has stored, and returns the number of keys. */
export async function dropQueues(redis: TestRedis): Promise<number> {
  const script = `local keys = redis.call("KEYS", "*:queue:*")
    for _, key in ipairs(keys) do redis.call("DEL", key) end
    return #keys`;
  return Number(await redis.command("EVAL", script, 0));
}

/** Makes Redis reject all writes that allocate memory. The returned function removes the limit. */
export async function fillRedis(redis: TestRedis): Promise<() => Promise<unknown>> {
  await redis.command("CONFIG", "SET", "maxmemory", 1);
  return () => redis.command("CONFIG", "SET", "maxmemory", 0);
}

/** A number from INFO, such as `errorstat_OOM`. */
export async function readRedisStat(redis: TestRedis, name: string): Promise<number> {
  const info = String(await redis.command("INFO", "everything"));
  return Number(new RegExp(`^${name}:\\D*(\\d+)`, "m").exec(info)?.[1] ?? 0);
}
