import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test } from "vitest";
import { isRoot } from "../fleet/users.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { composeCommand, copyProject, readComposeConfig } from "./compose.ts";
import { createProcessRunner } from "./process-runner.ts";

let directory: string;
const makeEnv = () => execFileSync(join(directory, "deploy/make-env.sh"), { stdio: "pipe" });

beforeEach(({ skip }) => {
  directory = mkdtempSync(join(tmpdir(), "hostwave-compose-"));
  copyProject(directory);
  skip(!composeCommand, "Docker Compose 2 or later is not installed");
});
afterEach(() => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));

test("there are no default secrets, and those that make-env.sh writes are private and kept", () => {
  expect(() => readComposeConfig(directory)).toThrow("run deploy/make-env.sh first");
  makeEnv();
  const written = readFileSync(join(directory, ".env"), "utf8");
  makeEnv();

  expect(readFileSync(join(directory, ".env"), "utf8")).toBe(written);
  expect(new Set(written.match(/=[0-9a-f]{64}$/gm)).size).toBe(4);
  expect(statSync(join(directory, ".env")).mode & 0o777).toBe(0o600);
});

test("workers are unprivileged and can be scaled, ports stay on loopback, and the demo is opt-in", () => {
  makeEnv();
  const { services } = readComposeConfig(directory);
  expect(Object.keys(services).sort()).toEqual(["dashboard", "redis", "worker"]);
  expect([services.worker.user, services.dashboard.user]).toEqual(["node", "node"]);
  expect([services.worker.ports, services.worker.container_name]).toEqual([undefined, undefined]);
  const published = Object.values(services).flatMap(({ ports = [] }) => ports);
  expect(published.map((port) => port.host_ip)).toEqual(["127.0.0.1", "127.0.0.1"]);

  const stages = readFileSync(join(directory, "Dockerfile"), "utf8").match(/(?<=^FROM \S+ AS ).*/gm);
  const built = Object.values(readComposeConfig(directory, "--profile", "demo").services).filter(
    ({ build }) => build,
  );
  expect(stages).toEqual(expect.arrayContaining(built.map(({ build }) => build.target)));
});

test("the settings for alerts reach the workers, and alerts link to the published port", () => {
  makeEnv();
  const alerts = { HOSTWAVE_NOTIFY_ORIGINS: "https://hooks.example.com", HOSTWAVE_NOTIFY_SECRET: "signs" };
  for (const [name, value] of Object.entries({ ...alerts, DASHBOARD_PORT: 9090 }))
    appendFileSync(join(directory, ".env"), `${name}=${value}\n`);
  const { worker, dashboard } = readComposeConfig(directory).services;
  expect(worker.environment).toMatchObject(alerts);
  expect(dashboard.command.slice(-2)).toEqual(["--public-url", "http://127.0.0.1:9090"]);
});

test("the file's commands and environment, run as plain processes, make a working fleet", async () => {
  makeEnv();
  const project = readComposeConfig(directory, "--profile", "demo");
  const container = await createProcessRunner(project, join(directory, "root"));
  const startService = async (...words) => {
    const service = await container(...words);
    onTestFinished(async () => void (await service.kill()));
    return service;
  };
  const waitUntilHealthy = async (service) => {
    await waitUntil(() =>
      service.running ? service.isHealthy() : Promise.reject(new Error(service.stderr)),
    );
    return service;
  };

  expect(await (await startService("demo-keys")).finished).toMatchObject({ code: 0 });
  if (isRoot) mkdirSync("/run/sshd", { recursive: true });
  // StrictModes would refuse keys that lie under the temporary folder.
  const host = await startService("web1", "-o", "ListenAddress=127.0.0.1", "-o", "StrictModes=no");
  await host.waitFor("Server listening");
  const redis = await waitUntilHealthy(await startService("redis", "--bind", "127.0.0.1"));
  const [dashboard, ...workers] = await Promise.all(
    ["dashboard", "worker", "worker"].map(async (name) => waitUntilHealthy(await startService(name))),
  );

  const runInRedisContainer = async (line) => (await redis.exec("sh", "-c", line)).stdout.trim();
  expect(await runInRedisContainer("unset REDISCLI_AUTH; redis-cli -p 6379 ping")).toContain("NOAUTH");
  expect(await runInRedisContainer("redis-cli -p 6379 config get appendonly")).toBe("appendonly\nyes");
  expect(await runInRedisContainer("redis-cli -p 6379 config get appendfsync")).toBe("appendfsync\nalways");
  expect(await runInRedisContainer("redis-cli -p 6379 config get maxmemory-policy")).toBe(
    "maxmemory-policy\nnoeviction",
  );

  // The three hosts are this one machine, and their user is this one.
  const localHostVars = {
    ansible_host: "127.0.0.1",
    ansible_user: userInfo().username,
    hostwave_job_dir: `${directory}/jobs`,
  };
  const flags = ["-i", "/inventory", "-e", JSON.stringify(localHostVars), "--json"];
  const { stdout, stderr } = await dashboard.exec("hostwave", "run", "web", ...flags, "--", "hostname");
  expect(JSON.parse(stdout || "{}").counts, stdout + stderr).toEqual({ ok: 3 });

  const { HOSTWAVE_READ_TOKEN } = project.services.dashboard.environment;
  const response = await fetch(`http://127.0.0.1:${dashboard.ports[8080]}/api/v1/runs`, {
    headers: { authorization: `Bearer ${HOSTWAVE_READ_TOKEN}` },
  });
  expect(await response.text()).toContain(JSON.parse(stdout).run);

  const listed = await dashboard.exec("hostwave", "jobs", "check", "--jobs", "/jobs/jobs.yml");
  expect(listed.stdout, listed.stderr).toContain("is valid");

  for (const service of [dashboard, ...workers]) expect((await service.kill("SIGTERM")).code).toBe(0);
});
