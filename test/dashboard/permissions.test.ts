import { readFile } from "node:fs/promises";
import { Redis } from "ioredis";
import { afterAll, beforeAll, expect, test } from "vitest";
import { FORMAT } from "#store/schema/records";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { writeJobs } from "./jobs-file.ts";
import { type ApiResponse, addToken, readEvents, type Server, startServer, submitRun } from "./server.ts";

const USERS = {
  viewer: ["viewer", "--group", "web-team,change-board"],
  outsider: ["operator"],
  starter: ["operator", "--group", "web-team"],
  approver: ["operator", "--group", "change-board"],
  admin: ["admin"],
} as const;
type Name = keyof typeof USERS;

let fleet: TestFleet;
let server: Server;
const tokens = new Map<string, string>();

beforeAll(async () => {
  fleet = await startTestFleet({ hosts: 2 });
  server = await startServer(fleet, ["--jobs", await writeJobs(fleet)]);
  const adding = Object.entries(USERS).map(async ([name, [role, ...flags]]) =>
    tokens.set(name, await addToken(fleet, name, role, ...flags)),
  );
  await Promise.all(adding);
});
afterAll(() => fleet?.[Symbol.asyncDispose]());

const postAs = (name: Name, path: string, body = {}): Promise<ApiResponse> =>
  server.api(path, body, tokens.get(name));
const getErrorCode = async (response: Promise<ApiResponse>): Promise<string> =>
  (await response).body.error?.code;
const startPatch = async (name: Name, body = {}): Promise<string> =>
  (await postAs(name, "/jobs/patch/runs", body)).body.run;

test("every route is open to exactly the users that a rule names", async () => {
  const { paths } = (await server.api("/openapi.json")).body;
  const runs = { job: await startPatch("starter"), free: await submitRun(server, { command: "true" }) };
  function listAllowedUsers(method: string, route: string, run: string): string[] {
    if (method === "get") return Object.keys(USERS);
    if (route.includes("{job}")) return ["starter", "admin"];
    if (!route.includes("{run}") || run === runs.free) return ["admin"];
    return [/(approve|reject)$/.test(route) ? "approver" : "starter", "admin"];
  }
  for (const [route, methods] of Object.entries<object>(paths)) {
    for (const [method, run] of Object.keys(methods).flatMap((one) =>
      Object.values(runs).map((id) => [one, id] as const),
    )) {
      const path = route
        .replace("{run}", run)
        .replace("{job}", "patch")
        .replace(/\{\w+\}/, "web001");
      const admitted: string[] = [];
      for (const name of Object.keys(USERS)) {
        // A body that is not valid gets past the guard without changing anything.
        const headers = { authorization: `Bearer ${tokens.get(name)}`, "content-type": "application/json" };
        const response = await server.fetch(path, {
          method,
          headers,
          body: method === "get" ? undefined : "{",
        });
        await response.body?.cancel();
        if (response.status !== 403) admitted.push(name);
      }
      expect([method, path, admitted]).toEqual([method, path, listAllowedUsers(method, route, run)]);
    }
  }
  expect(Object.keys(paths)).toContain("/api/v1/jobs/{job}/runs");
});

test("a run waits for another user's approval, runs as it was stored, and its retry waits again", async () => {
  const run = await startPatch("admin");
  expect((await server.api(`/runs/${run}`)).body).toMatchObject({
    state: "paused",
    pause: { code: "approval" },
  });
  expect(await getErrorCode(postAs("admin", `/runs/${run}/resume`))).toBe("needs_approval");
  expect((await postAs("admin", `/runs/${run}/approve`)).status).toBe(403);
  expect(fleet.executionLog.starts()).toEqual({});
  await fleet.write("patch.yml", "this is no playbook");

  expect((await postAs("approver", `/runs/${run}/approve`)).body.approvedBy).toBe("approver");

  expect((await readEvents(server, run)).at(-1).counts).toEqual({ ok: 1, failed: 1 });
  await writeJobs(fleet);
  expect(await getErrorCode(postAs("starter", `/runs/${run}/retry`, { parameters: { other: 1 } }))).toBe(
    "bad_usage",
  );
  const retry = (
    await postAs("starter", `/runs/${run}/retry`, { resume: true, parameters: { version: "2" } })
  ).body;
  expect(retry).toMatchObject({ job: "patch", pause: { code: "approval" } });
  expect((await fleet.hostwave(["reject", retry.run])).code).toBe(0);
  expect((await readEvents(server, retry.run)).at(-1).counts).toEqual({ cancelled: 1 });
  expect(fleet.executionLog.starts()).toEqual({ web001: 1, web002: 1 });
  const { entries } = (await server.api(`/audit?run=${run}&action=approve`)).body;
  expect(entries).toMatchObject([{ by: "approver" }]);
});

test("a run whose pause is lifted in Redis, with another run's approval, starts nothing", async () => {
  const before = fleet.executionLog.starts();
  const [run, other] = [await startPatch("starter"), await startPatch("starter", { check: true })];
  expect((await fleet.hostwave(["approve", other])).code).toBe(0);
  const redis = new Redis(fleet.redis.url);
  const [key = ""] = await redis.keys(`*:run:${run}`);
  const progress = (await redis.hget(key, "state")) ?? "";
  const approval = (await redis.hget(key.replace(run, other), "approval")) ?? "";
  await redis.hset(key, "approval", approval, "state", progress.replace('"approval"', '"requested"'));
  expect(await redis.hget(key, "v")).toBe(String(FORMAT));
  redis.disconnect();

  await postAs("starter", `/runs/${run}/resume`);
  // The first batch fails, which pauses the rollout again.
  await waitUntil(async () => (await server.api(`/runs/${run}`)).body.pause?.code === "batch_failed");
  await postAs("starter", `/runs/${run}/resume`);

  await readEvents(server, run);
  const rejected = { started: false, error: { code: "not_approved" } };
  expect((await server.api(`/runs/${run}/hosts`)).body.hosts).toMatchObject([rejected, rejected]);
  expect(fleet.executionLog.starts()).toEqual(before);
});

test("a retry through the API follows the jobs file as it is now", async () => {
  const { run } = (await postAs("starter", "/jobs/greet/runs")).body;
  await readEvents(server, run);
  const { jobs } = JSON.parse(await readFile(`${fleet.dir}/jobs.yml`, "utf8"));
  const changeJob = (change: object): Promise<string> =>
    fleet.write("jobs.yml", JSON.stringify({ jobs: { ...jobs, greet: { ...jobs.greet, ...change } } }));

  await changeJob({ pattern: "web002" });
  expect(await getErrorCode(postAs("starter", `/runs/${run}/retry`))).toBe("job_changed");
  await changeJob({ approvers: ["change-board"] });
  expect((await postAs("starter", `/runs/${run}/retry`)).body.pause).toMatchObject({ code: "approval" });
  await changeJob({});
});

test("a request only narrows a job, and a parameter stays text", async () => {
  const start = (body: object): Promise<ApiResponse> => postAs("starter", "/jobs/greet/runs", body);
  for (const body of [
    { limit: "web002" },
    { limit: "localhost" },
    { parameters: { ansible_user: "x" } },
    { pattern: "all" },
  ])
    expect([body, (await start(body)).status]).toEqual([body, expect.toBeOneOf([400, 422])]);

  const { run } = (await start({ parameters: { word: "{{ 6 * 7 }}" }, limit: "all" })).body;

  await readEvents(server, run);
  expect((await server.api(`/runs/${run}/hosts`)).body.hosts).toMatchObject([
    { result: { stdout: "{{ 6 * 7 }}" } },
  ]);
});
