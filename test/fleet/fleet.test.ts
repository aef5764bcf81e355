import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { startTestFleet } from "./fleet.ts";
import { findProcessesWithHome } from "./processes.ts";
import { startRedis } from "./redis.ts";
import { waitUntil } from "./wait-until.ts";

test("a test Redis that is killed comes back with what it acknowledged", async () => {
  await using redis = await startRedis({ password: "p@ss word" });
  await redis.command("SET", "key", "value");
  await redis.kill();
  await expect(redis.command("PING")).rejects.toThrow();
  await redis.start();
  expect(await redis.command("GET", "key")).toBe("value");
});

test.runIf(process.platform === "linux")("a test fleet leaves no file or detached job behind", async () => {
  await using fleet = await startTestFleet({ workers: 0 });
  const { sshd } = fleet;
  const login = ["-F", "none", "-i", sshd.keyFile, "-o", `UserKnownHostsFile=${sshd.knownHosts}`];
  const job = `HOSTWAVE_HOST=web001; ${fleet.executionLog.append}; setsid sleep 600 >/dev/null 2>&1 &`;
  execFileSync("ssh", [...login, "-p", String(sshd.port), sshd.address(0), job]);
  expect(fleet.executionLog.starts()).toEqual({ web001: 1 });
  await waitUntil(() => findProcessesWithHome(sshd.home).length === 1);

  await fleet[Symbol.asyncDispose]();

  expect(findProcessesWithHome(sshd.home)).toEqual([]);
  expect([fleet.dir, sshd.dir, fleet.redis.dir].filter(existsSync)).toEqual([]);
});
