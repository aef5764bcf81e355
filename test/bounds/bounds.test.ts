import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createLatch } from "../cli/operator.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";

const launchRun = async (fleet, options) =>
  (await fleet.connect()).launch({ inventory: fleet.inventory, pattern: "all", ...options });

const countStoredBytes = async (fleet, run) =>
  (await fleet.redis.command("HVALS", `hostwave:run:${run.id}:outputs`)).join("").length;

test("retention removes a finished run from Redis and its hosts, and leaves a live one", async () => {
  await using fleet = await startTestFleet({ hosts: 2 });
  const latch = createLatch(fleet);
  const listJobFiles = (run) =>
    readdirSync(join(fleet.sshd.home, ".hostwave/jobs")).filter((name) => name.startsWith(run.id));
  const live = await launchRun(fleet, { command: `${latch.wait}; echo done`, keep: 0.001 });
  await waitUntil(async () => (await live.status()).counts.running === 2);
  const options = { command: fleet.executionLog.append, keep: 0.001, idempotencyKey: "nightly", lock: "apt" };
  const old = await launchRun(fleet, options);

  await waitUntil(() => fleet.executionLog.lines().length === 2);
  await waitUntil(async () => (await fleet.redis.command("KEYS", `*${old.id}*`)).length === 0);
  await waitUntil(() => listJobFiles(old).length === 0);
  await expect(old.status()).rejects.toMatchObject({ code: "run_not_found" });
  expect(await fleet.redis.command("EXISTS", "hostwave:idempotency", "hostwave:lock:apt")).toBe(0);

  expect((await live.status()).counts).toEqual({ running: 2 });
  expect(listJobFiles(live)).toContain(`${live.id}.0.0.log`);
});

test("truncated output retains its head, tail and original size, with a marker, and equal outputs are stored once", async () => {
  await using fleet = await startTestFleet({ hosts: 5 });
  const run = await launchRun(fleet, { command: "seq 100000", maxOutput: 2000 });

  for (const { result } of Object.values((await run.wait()).hosts)) {
    expect(result.stdout).toMatch(/^1\n2\n3\n.*\[\.\.\. \d+ .*cut.*\n99999\n100000$/s);
    expect(result.stdout_bytes).toBe(588_895);
  }
  expect(await countStoredBytes(fleet, run)).toBe(2000);
});

test("past a run's output budget, output is truncated and every host still has a result", async () => {
  await using fleet = await startTestFleet({ hosts: 6 });
  const run = await launchRun(fleet, { command: 'echo "$HOSTWAVE_HOST"; seq 2000', outputBudget: 20_000 });

  const { hosts, counts } = await run.wait();
  expect(counts).toEqual({ ok: 6 });
  const truncated = Object.entries(hosts).filter(([, { result }]) => result.stdout.includes("cut"));
  expect(truncated).toHaveLength(4);
  expect(await countStoredBytes(fleet, run)).toBeLessThan(20_000);
  for (const [name, { result }] of truncated) {
    expect(result.stdout).toMatch(new RegExp(`^${name}\n.*2000$`, "s"));
    expect(Buffer.concat(await collectChunks(run.logs(name, { full: true })))).toHaveLength(8900);
  }
});

async function collectChunks(chunks) {
  const all = [];
  for await (const chunk of chunks) all.push(chunk);
  return all;
}
