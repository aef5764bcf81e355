import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Program } from "../fleet/program.ts";
import { startRedis, type TestRedis } from "../fleet/redis.ts";
import { findFreePort } from "../fleet/sshd.ts";
import { waitUntil } from "../fleet/wait-until.ts";

/** Gives a Redis a replica, and a Sentinel that promotes it soon after the primary dies. */
export async function startSentinel(primary: TestRedis) {
  await primary.command("CONFIG", "SET", "repl-diskless-sync-delay", 0);
  const replica = await startRedis({ config: { replicaof: ["127.0.0.1", primary.port] } });
  await waitUntil(async () => String(await primary.command("INFO", "replication")).includes("state=online"));
  const port = await findFreePort();
  const file = join(replica.dir, "sentinel.conf");
  const config = [
    "bind 127.0.0.1",
    `port ${port}`,
    `dir ${replica.dir}`,
    `sentinel monitor fleet 127.0.0.1 ${primary.port} 1`,
    "sentinel down-after-milliseconds fleet 3000",
    "sentinel failover-timeout fleet 5000",
  ];
  await writeFile(file, `${config.join("\n")}\n`);
  const sentinel = new Program("redis-server", [file, "--sentinel"]);
  await sentinel.waitFor("+slave");
  return {
    url: `redis+sentinel://127.0.0.1:${port}/fleet`,
    replica,
    async [Symbol.asyncDispose]() {
      await sentinel.kill();
      await replica[Symbol.asyncDispose]();
    },
  };
}
