import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Redis } from "ioredis";
import { expect, test } from "vitest";
import { findProcessesWithHome } from "../fleet/processes.ts";
import { createTestProject } from "../fleet/project.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { isAlive, readStackStatus, runJsonCommand } from "./stack.ts";

test("concurrent first commands start one stack, which later commands find", async () => {
  await using project = await createTestProject({ hosts: 1 });
  expect(await readStackStatus(project)).toMatchObject({ running: false });
  expect(readdirSync(project.home)).toEqual([]);

  const runs = await Promise.all(
    [1, 2, 3].map(() => runJsonCommand(project, ["run", "all", "--", project.executionLog.append])),
  );

  const { redis, worker } = await readStackStatus(project);
  expect(runs.map((run) => run.hosts.web001.worker)).toEqual([worker.id, worker.id, worker.id]);
  expect(project.executionLog.starts()).toEqual({ web001: 3 });
  await waitUntil(() =>
    findProcessesWithHome(project.home).every((pid) => [redis.pid, worker.pid].includes(pid)),
  );
  const log = readFileSync(join(project.env.HOSTWAVE_HOME, "stack-hostwave/redis.log"), "utf8");
  expect(log.match(/Redis is starting|Valkey is starting/g)).toHaveLength(1);
});

test("the stack is private and durable, and encrypts what it stores", async () => {
  await using project = await createTestProject({
    hosts: 1,
    env: { AWS_SECRET_ACCESS_KEY: "marker-in-environment" },
  });
  const { run } = await runJsonCommand(project, ["run", "all", "--", ": marker-in-command"]);
  const { folder: directory } = await readStackStatus(project);

  expect(statSync(directory).mode & 0o777).toBe(0o700);
  expect(statSync(join(directory, "secret")).mode & 0o777).toBe(0o600);
  const redis = new Redis({ path: join(directory, "redis.sock"), protocol: 2 });
  const settings = await Promise.all(
    ["port", "appendonly", "appendfsync", "maxmemory-policy"].map((name) => redis.config("GET", name)),
  ).finally(() => redis.disconnect());
  expect(settings.map(([, value]) => value)).toEqual(["0", "yes", "always", "noeviction"]);
  const stored = listAppendOnlyFiles(directory).map((file) => readFileSync(file, "latin1"));
  expect(stored.join()).toContain(run);
  expect(stored.join()).not.toContain("marker-in");
});

test("a directory path too long for a socket works with any characters, and after its link is deleted", async () => {
  await using project = await createTestProject({ hosts: 1 });
  project.env.HOSTWAVE_HOME = join(project.dir, `it's 100% "é" #?`, "long".repeat(40));
  project.env.TMPDIR = project.dir;
  const { run } = await runJsonCommand(project, ["run", "all", "--", "true"]);
  const before = await readStackStatus(project);
  expect(dirname(before.folder)).toBe(project.env.HOSTWAVE_HOME);

  rmSync(dirname(decodeURIComponent(new URL(before.redis.url).pathname)));

  expect(await runJsonCommand(project, ["results", run])).toMatchObject({ counts: { ok: 1 } });
  expect(await readStackStatus(project)).toEqual(before);
});

test("with no Redis server on the PATH, it says how to install one, and works once there is one", async () => {
  await using project = await createTestProject({ hosts: 1 });
  const tools = dirname(await project.write("tools/apt-get", "", 0o755));

  const { code, stderr } = await project.hostwave(["run", "all", "--", "true"], { env: { PATH: tools } });

  expect(code).toBe(1);
  expect(stderr).toContain("apt-get install redis-server");
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(await runJsonCommand(project, ["run", "all", "--", "true"])).toMatchObject({ counts: { ok: 1 } });
});

test("a HOSTWAVE_HOME that is a file is rejected with its path", async () => {
  await using project = await createTestProject({ hosts: 1 });
  const { code, stderr } = await project.hostwave(["runs"], { env: { HOSTWAVE_HOME: project.inventory } });
  expect(code).toBe(1);
  expect(stderr).toMatch(/cannot use .*hosts\.ini.*Set HOSTWAVE_HOME/);
});

test("corrupt data is reported with Redis's advice, and is not deleted", async () => {
  await using project = await createTestProject({ hosts: 1 });
  await runJsonCommand(project, ["run", "all", "--", "true"]);
  const { folder: directory } = await runJsonCommand(project, ["local", "stop"]);
  const file = listAppendOnlyFiles(directory).find((name) => name.endsWith(".aof"));
  const corrupted = `garbage\r\n${readFileSync(file, "latin1")}`;
  writeFileSync(file, corrupted, "latin1");

  const { code, stderr } = await project.hostwave(["runs"]);

  expect(code).toBe(1);
  expect(stderr).toMatch(/check-aof/);
  expect(readFileSync(file, "latin1")).toBe(corrupted);
});

test("a stack whose directory is removed stops by itself", async () => {
  await using project = await createTestProject({ hosts: 1 });
  await runJsonCommand(project, ["runs"]);
  const { folder: directory, redis, worker } = await readStackStatus(project);
  expect([redis.pid, worker.pid].map(isAlive)).toEqual([true, true]);

  rmSync(directory, { recursive: true, maxRetries: 5 });
  mkdirSync(directory);

  await waitUntil(() => !isAlive(redis.pid) && !isAlive(worker.pid));
});

function listAppendOnlyFiles(directory) {
  return readdirSync(join(directory, "appendonlydir")).map((name) => join(directory, "appendonlydir", name));
}
