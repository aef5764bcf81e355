import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";

test("a backup from the middle of a run is restored as the manual says, and no host starts twice", async () => {
  const config = { appendonly: "yes", "repl-diskless-sync-delay": "0" };
  await using fleet = await startTestFleet({ hosts: 3, redis: { config } });
  const { redis, executionLog, dir } = fleet;
  const command = `${executionLog.append}; until [ -e ${dir}/go ]; do sleep 0.1; done`;
  const library = await fleet.connect();
  const run = await library.launch({ inventory: fleet.inventory, pattern: "all", command, maxRunning: 1 });
  await waitUntil(() => executionLog.lines().length === 1);
  // Stop the worker first. Otherwise the test would have to wait for its heartbeat timeout after the restore.
  await fleet.workers[0].kill("SIGTERM");
  execFileSync("redis-cli", ["-u", redis.url, "--rdb", join(dir, "backup.rdb")], { stdio: "ignore" });
  await fleet.write("go", "");
  const worker = await fleet.startWorker();
  await run.wait();

  await worker.kill("SIGTERM");
  await redis.stop();
  rmSync(join(redis.dir, "appendonlydir"), { recursive: true });
  copyFileSync(join(dir, "backup.rdb"), join(redis.dir, "dump.rdb"));
  await redis.start({ appendonly: "no" });
  await redis.command("CONFIG", "SET", "appendonly", "yes");
  const restored = await fleet.connect();
  expect(await restored.runs()).toMatchObject([{ run: run.id, state: "running" }]);
  await fleet.startWorker();

  expect((await (await restored.getRun(run.id)).wait()).counts).toEqual({ ok: 3 });
  expect(executionLog.lines().sort()).toEqual(fleet.hosts);
  expect(await restored.audit()).toMatchObject([{ action: "start", run: run.id }]);
});
