import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { repositoryRoot } from "../fleet/build.ts";
import { Program } from "../fleet/program.ts";
import { createTestProject } from "../fleet/project.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { createBlockedJob, isAlive, readStackStatus, runJsonCommand } from "./stack.ts";

/** To assert that the stack stays up, tests wait this long, which covers two of its idle checks. */
const TWO_IDLE_CHECKS_MILLIS = 2500;

const ONE_START_EACH = { web001: 1, web002: 1 };
const BOTH_HOSTS_FINISHED = {
  state: "finished",
  hosts: { web001: { result: { stdout: "through" } }, web002: { result: { stdout: "through" } } },
};

async function startBlockedRun(project) {
  const job = createBlockedJob(project);
  const { run } = await runJsonCommand(project, ["run", "all", "-P", "0", "--", job.command]);
  return { run, open: job.open, ...(await readStackStatus(project)) };
}

test("the stack stays up for a run with no client attached, then stops when idle and keeps the results", async () => {
  await using project = await createTestProject({ hosts: 2, env: { HOSTWAVE_IDLE: "0.2" } });
  const { run, open, redis, worker } = await startBlockedRun(project);

  await sleep(TWO_IDLE_CHECKS_MILLIS);
  expect([redis.pid, worker.pid].map(isAlive)).toEqual([true, true]);
  await open();
  await waitUntil(() => !isAlive(redis.pid) && !isAlive(worker.pid));

  expect(await runJsonCommand(project, ["results", run])).toMatchObject(BOTH_HOSTS_FINISHED);
});

test("a paused run does not keep the stack up, and can be resumed later", async () => {
  await using project = await createTestProject({ hosts: 2, env: { HOSTWAVE_IDLE: "0.2" } });
  const job = createBlockedJob(project);
  const { run } = await runJsonCommand(project, ["run", "all", "-d", "-f", "1", "--", job.command]);
  await waitUntil(() => project.executionLog.lines().length === 1);
  await runJsonCommand(project, ["pause", run]);
  const { worker } = await readStackStatus(project);

  await job.open();
  await waitUntil(() => !isAlive(worker.pid));

  expect(project.executionLog.lines()).toHaveLength(1);
  expect((await project.hostwave(["resume", run])).code).toBe(0);
  expect(await runJsonCommand(project, ["attach", run])).toMatchObject(BOTH_HOSTS_FINISHED);
});

test("an open dashboard keeps the stack up", async () => {
  await using project = await createTestProject({ hosts: 1, env: { HOSTWAVE_IDLE: "0.2" } });
  const dashboard = project.spawn(["serve", "--port", "0"]);
  await dashboard.waitFor("sign-in");
  const { worker } = await readStackStatus(project);

  await sleep(TWO_IDLE_CHECKS_MILLIS);
  expect(isAlive(worker.pid)).toBe(true);

  await dashboard.kill();
  await waitUntil(() => !isAlive(worker.pid));
});

test("a stack that is killed comes back with its runs at the next command", async () => {
  await using project = await createTestProject({ hosts: 2 });
  const { run, open, redis, worker } = await startBlockedRun(project);

  for (const { pid } of [worker, redis]) process.kill(pid, "SIGKILL");
  await open();

  expect(await runJsonCommand(project, ["attach", run])).toMatchObject(BOTH_HOSTS_FINISHED);
  expect(project.executionLog.starts()).toEqual(ONE_START_EACH);
});

test.each([
  ["its worker", ["worker"]],
  ["all of it", ["worker", "redis"]],
])("a command that is following a run brings the stack back when %s is killed", async (_, victims) => {
  await using project = await createTestProject({ hosts: 2 });
  const job = createBlockedJob(project);
  const following = project.spawn(["run", "all", "--json", "--", job.command]);
  await waitUntil(() => project.executionLog.lines().length === 2);
  const status = await readStackStatus(project);

  for (const victim of victims) process.kill(status[victim].pid, "SIGKILL");
  await job.open();

  const { code, stdout, stderr } = await following.finished;
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject(BOTH_HOSTS_FINISHED);
  expect(project.executionLog.starts()).toEqual(ONE_START_EACH);
});

test("the worker starts Redis again when only Redis is killed", async () => {
  await using project = await createTestProject({ hosts: 2 });
  const { run, open, redis, worker, folder: directory } = await startBlockedRun(project);

  process.kill(redis.pid, "SIGKILL");
  await waitUntil(
    () => readFileSync(join(directory, "redis.log"), "utf8").match(/ is starting/g).length === 2,
  );
  await open();

  expect(await runJsonCommand(project, ["attach", run])).toMatchObject(BOTH_HOSTS_FINISHED);
  expect((await readStackStatus(project)).worker).toEqual(worker);
});

test("`local stop` ends both processes and leaves jobs running, for the next command to collect", async () => {
  await using project = await createTestProject({ hosts: 2 });
  const { run, open, redis, worker } = await startBlockedRun(project);

  const { code, stdout } = await project.hostwave(["local", "stop"]);

  expect(code).toBe(0);
  expect(stdout).toContain("1 unfinished run");
  await waitUntil(() => !isAlive(redis.pid) && !isAlive(worker.pid));
  expect((await project.hostwave(["local", "status"])).stdout).toContain("is stopped");
  await open();
  expect(await runJsonCommand(project, ["attach", run])).toMatchObject(BOTH_HOSTS_FINISHED);
  expect(project.executionLog.starts()).toEqual(ONE_START_EACH);
});

test("a worker of another version is replaced, and its runs continue", async () => {
  await using project = await createTestProject({ hosts: 2 });
  const manifest = JSON.parse(readFileSync(join(repositoryRoot, "package.json"), "utf8"));
  await project.write("other/package.json", JSON.stringify({ ...manifest, version: "99.0.0" }));
  cpSync(join(repositoryRoot, "dist"), join(project.dir, "other/dist"), { recursive: true });
  symlinkSync(join(repositoryRoot, "node_modules"), join(project.dir, "other/node_modules"));
  const { run, open, redis, worker } = await startBlockedRun(project);

  const args = [join(project.dir, "other", manifest.bin.hostwave), "attach", run, "--json"];
  const attached = project.addDisposable(new Program(process.execPath, args, { env: project.env }));
  await waitUntil(() => !isAlive(worker.pid));
  await open();

  expect(JSON.parse((await attached.finished).stdout)).toMatchObject(BOTH_HOSTS_FINISHED);
  expect(await readStackStatus(project)).toMatchObject({ redis, worker: { version: "99.0.0" } });
  expect(project.executionLog.starts()).toEqual(ONE_START_EACH);
});
