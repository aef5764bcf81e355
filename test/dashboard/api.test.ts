import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { hostResult, runStatus, stepProgress, worker } from "#dashboard/api/response-schemas";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { Program } from "../fleet/program.ts";
import { findFreePort } from "../fleet/sshd.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { createLatch, readEvents, type Server, startPlay, startServer, submitRun } from "./server.ts";

let fleet: TestFleet;
let server: Server;
let finished: string;
let workerHealth: string;

beforeAll(async () => {
  workerHealth = `127.0.0.1:${await findFreePort()}`;
  fleet = await startTestFleet({ hosts: 5, workerArgs: ["--allow-local", "--health", workerHealth] });
  const off = await fleet.write(
    "off.ini",
    `web001 ansible_host=127.0.0.1 ansible_port=${await findFreePort()}`,
  );
  server = await startServer(fleet, [
    "-i",
    `prod=${fleet.inventory}`,
    "-i",
    "many=node[001:101],",
    "-i",
    off,
  ]);
  const command = 'printf "from %s\\n\\377" "$HOSTWAVE_HOST"; [ "$HOSTWAVE_HOST" != web004 ]';
  finished = await startRun({ name: "first", command });
  await readEvents(server, finished);
});
afterAll(() => fleet?.[Symbol.asyncDispose]());

const startRun = (request: object): Promise<string> => submitRun(server, { inventory: "hosts", ...request });
const getHostNames = ({ hosts }: { hosts: { host: string }[] }): string[] => hosts.map(({ host }) => host);

test("responses match the schemas in the OpenAPI document", async () => {
  const status = runStatus.strict().parse((await server.api(`/runs/${finished}`)).body);
  expect(status).toMatchObject({ state: "finished", counts: { ok: 4, failed: 1 } });
  const host = hostResult.strict().parse((await server.api(`/runs/${finished}/hosts/web004`)).body);
  expect(host).toMatchObject({ state: "failed", result: { rc: 1 } });
  expect(worker.parse((await server.api("/workers")).body.workers[0]).id).toBe(fleet.workers[0]?.id);

  const { paths, components } = (await server.api("/openapi.json")).body;
  const submission = paths["/api/v1/runs"].post.requestBody.content["application/json"].schema;
  expect(submission).toMatchObject({ required: ["pattern"], additionalProperties: false });
  for (const [, name = ""] of JSON.stringify(paths).matchAll(/#\/components\/schemas\/(\w+)/g)) {
    expect(components.schemas).toHaveProperty(name);
  }
});

test("a play has its steps, for the run and for each host, and an ad hoc run has none", async () => {
  const { run, open } = await startPlay(fleet);
  const steps = async () =>
    stepProgress
      .strict()
      .array()
      .parse((await server.api(`/runs/${run}/steps`)).body.steps);
  const host = async () => hostResult.strict().parse((await server.api(`/runs/${run}/hosts/web001`)).body);
  await waitUntil(async () => (await steps())[1]?.counts.running);
  expect(await host()).toMatchObject({ step: { name: "Wait" }, steps: [{ result: { stdout: "hello" } }] });
  await open();
  await readEvents(server, run);
  expect((await steps()).map(({ name, counts }) => [name, counts])).toEqual([
    ["Greet", { ok: 5 }],
    ["Wait", { ok: 1, skipped: 4 }],
    ["Tell", { ok: 5 }],
  ]);
  expect((await host()).recap).toMatchObject({ ok: 3, changed: 2 });
  expect((await server.api(`/runs/${finished}/steps`)).body).toEqual({ steps: [] });
});

test("hosts come in pages, and can be filtered by state, name and output", async () => {
  const page = async (query: string) => (await server.api(`/runs/${finished}/hosts?${query}`)).body;
  const first = await page("limit=3");
  const second = await page(`limit=3&cursor=${first.next}`);
  expect([...getHostNames(first), ...getHostNames(second), second.next]).toEqual([...fleet.hosts, undefined]);
  expect(getHostNames(await page("state=failed,lost"))).toEqual(["web004"]);
  expect(getHostNames(await page("grep=from+web002"))).toEqual(["web002"]);
  expect((await page("name=B005")).hosts).toMatchObject([{ host: "web005", result: { rc: 0 } }]);
});

test("each page of a search counts the hosts that did not match but had truncated output", async () => {
  const command = "case $HOSTWAVE_HOST in web00[24]) echo needle;; *) seq 99; echo needle; seq 99;; esac";
  const options = { inventory: fleet.inventory, pattern: "all", command, maxOutput: 100 };
  const { run } = await (await (await fleet.connect()).launch(options)).wait();
  const page = async (query: string) => (await server.api(`/runs/${run}/hosts?grep=needle&${query}`)).body;
  const first = await page("limit=1");
  expect(first).toMatchObject({ hosts: [{ host: "web002" }], unsearched: 2 });
  expect(await page(`cursor=${first.next}`)).toMatchObject({ hosts: [{ host: "web004" }], unsearched: 1 });
  expect(await page("name=web005")).toEqual({ hosts: [], unsearched: 1 });
  expect((await server.api(`/runs/${run}/matches?grep=needle`)).body.unsearched).toBe(3);
});

test("a request can set a maintenance window, a start time and a deadline", async () => {
  const addHoursToNow = (hours: number): string => new Date(Date.now() + hours * 3_600_000).toISOString();
  const window = `${addHoursToNow(2).slice(11, 16)}-${addHoursToNow(3).slice(11, 16)} UTC`;
  const [at, request] = [addHoursToNow(1), { pattern: "web001", command: fleet.executionLog.append }];
  const windowed = await startRun({ ...request, window });
  const delayed = await startRun({ ...request, at });
  const late = await startRun({ ...request, window: [window], deadline: "+1s" });
  const offline = await startRun({ ...request, inventory: "off", waitOffline: 3600 });
  const status = async (run: string) => (await server.api(`/runs/${run}`)).body;

  await readEvents(server, late);
  expect((await server.api(`/runs/${late}/hosts/web001`)).body.error.code).toBe("deadline_passed");
  expect(await status(windowed)).toMatchObject({ window: [window], outsideWindow: 1 });
  expect(await status(delayed)).toMatchObject({ nextStartAt: at, counts: { waiting: 1 } });
  await waitUntil(async () => (await status(offline)).offline === 1);
  expect(fleet.executionLog.lines()).toEqual([]);
  for (const run of [windowed, delayed, offline]) await server.api(`/runs/${run}/cancel`, {});
});

test("runs come in pages, newest first, and can be searched", async () => {
  const second = await startRun({ name: "second", pattern: "web001", module: "ping" });
  const { body } = await server.api("/runs?limit=1");
  expect(body.runs).toMatchObject([{ run: second }]);
  expect((await server.api(`/runs?cursor=${body.next}`)).body.runs.at(-1).run).toBe(finished);
  expect((await server.api("/runs?search=first")).body.runs).toMatchObject([{ run: finished }]);
});

test("logs are byte for byte, and a running job's can be followed", async () => {
  const logs = await server.fetch(`/api/v1/runs/${finished}/hosts/web001/logs`);
  expect(Buffer.from(await logs.arrayBuffer())).toEqual(Buffer.from("from web001\n\xff", "latin1"));

  const { wait, open } = createLatch(fleet);
  const run = await startRun({ pattern: "web001", command: `echo before; ${wait}; echo after` });
  const { body } = await server.fetch(`/api/v1/runs/${run}/hosts/web001/logs?follow=true`);
  let text = "";
  for await (const chunk of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    text += chunk;
    if (text === "before\n") await open();
  }
  expect(text).toBe("before\nafter\n");
});

test("events resume after Last-Event-ID, and a client that has them all gets status 204", async () => {
  const events = await readEvents(server, finished);
  expect(events.at(-1).type).toBe("run_finished");
  expect(await readEvents(server, finished, events[3].id)).toEqual(events.slice(4));
  const headers = { "last-event-id": events.at(-1).id };
  expect((await server.fetch(`/api/v1/runs/${finished}/events`, { headers })).status).toBe(204);
});

test("each change made through the API is in the run's events", async () => {
  const run = await startRun({ command: "sleep 600", maxRunning: 1 });
  await waitUntil(async () => (await server.api(`/runs/${run}`)).body.counts.running);
  expect((await server.api(`/runs/${run}/pause`, {})).body.state).toBe("paused");
  expect((await server.fetch(`/api/v1/runs/${run}/resume`, { method: "POST" })).status).toBe(200);
  expect((await server.api(`/runs/${run}/cancel`, { timeout: 90 })).body.cancelled).toHaveLength(5);
  const retry = await server.api(`/runs/${run}/retry`, { limit: "web002" });
  expect(retry).toMatchObject({ status: 201, body: { retryOf: run, total: 1 } });
  await server.api(`/runs/${retry.body.run}/cancel`, {});
  await server.api(`/runs/${run}/cleanup`, {});

  const changes = (await readEvents(server, run)).filter(({ by }) => by === "api@127.0.0.1");
  expect(changes.map(({ type, action }) => action ?? type)).toEqual([
    "submit",
    "run_paused",
    "run_resumed",
    "cancel",
    "retry",
    "cleanup",
  ]);
});

test("a request cannot name a file, a script or a connection setting, and stores nothing if it tries", async () => {
  const before = (await server.api("/runs")).body.runs.length;
  const file = await fleet.write("some-hosts", "web001\n");
  const command = fleet.executionLog.append;
  for (const request of [
    { command, inventory: fleet.inventory },
    { command, inventory: "web001," },
    { command, limit: `@${file}` },
    { command, pattern: "localhost" },
    { command, pattern: "localhost", limit: "localhost" },
    { command, connection: "local" },
    { command, privateKey: file },
    { command, extraVars: { ansible_connection: "local" } },
    { module: "script", args: file },
    { module: "shell", args: `echo {{ lookup('file', '${file}') }}` },
    { module: "ansible.builtin.copy", args: `src=${file} dest=${file}.copy` },
  ]) {
    const { status } = await server.api("/runs", { inventory: "hosts", pattern: "all", ...request });
    expect([request, Math.floor(status / 100)]).toEqual([request, 4]);
  }
  expect((await server.api("/runs")).body.runs).toHaveLength(before);
});

test("bad input gets a 4xx with a code and a message", async () => {
  const waiting = await startRun({ pattern: "web001", command: "sleep 600" });
  const post = (body: string, type = "application/json") => ({
    method: "POST",
    headers: { "content-type": type },
    body,
  });
  const submission = (more: object) =>
    post(JSON.stringify({ inventory: "hosts", pattern: "all", command: "true", ...more }));
  const cases: [string, RequestInit, number, string][] = [
    ["/runs", post("{"), 400, "bad_request"],
    ["/runs", post("[]"), 400, "bad_request"],
    ["/runs", post("{}", "text/plain"), 415, "not_json"],
    ["/runs", submission({ command: "x".repeat(300_000) }), 413, "too_large"],
    ["/runs", submission({ maxRunning: "200%" }), 400, "bad_usage"],
    ["/runs", submission({ window: "at night" }), 400, "bad_usage"],
    ["/runs", submission({ at: "+2h", deadline: "+1h" }), 400, "bad_usage"],
    ["/runs", submission({ inventory: undefined }), 400, "unknown_inventory"],
    ["/runs", submission({ pattern: "nothing*" }), 422, "no_hosts"],
    ["/runs", submission({ inventory: "many" }), 409, "needs_confirmation"],
    ["/runs?limit=0", {}, 400, "bad_request"],
    ["/runs?cursor=nonsense", {}, 400, "bad_cursor"],
    ["/runs/%zz", {}, 400, "bad_request"],
    ["/runs/zzzzzzzzzzzz", {}, 404, "run_not_found"],
    ["/runs/zzzzzzzzzzzz/events", {}, 404, "run_not_found"],
    [`/runs/${finished}/hosts?cursor=x`, {}, 400, "bad_cursor"],
    [`/runs/${finished}/hosts?state=fine`, {}, 400, "bad_request"],
    [`/runs/${finished}/hosts/nobody/logs?follow=true`, {}, 404, "host_not_found"],
    [`/runs/${finished}/events?cursor=x`, {}, 400, "bad_cursor"],
    [`/runs/${waiting}/events`, { headers: { "last-event-id": "x" } }, 400, "bad_cursor"],
    [`/runs/${finished}/pause`, post("{}"), 409, "run_finished"],
    ["/workers/nobody/drain", post("{}"), 404, "worker_not_found"],
    ["/nothing", {}, 404, "not_found"],
  ];
  for (const [path, init, status, code] of cases) {
    const response = await server.fetch(`/api/v1${path}`, init);
    expect
      .soft([path, response.status, await response.json()])
      .toEqual([path, status, { error: { code, message: expect.any(String) } }]);
  }
  await server.api(`/runs/${waiting}/cancel`, {});
});

test("metrics count the fleet's work, and name no host or run", async () => {
  const text = await (await server.fetch("/metrics")).text();
  const value = (name: string): number => Number(text.split(`\nhostwave_${name} `)[1]?.split("\n")[0]);
  expect(value('outcomes_total{state="failed"}')).toBe(1);
  for (const name of ["launches_total", "polls_total", "handshakes_total", "record_delay_seconds_count"]) {
    expect(value(name), name).toBeGreaterThan(0);
  }
  const buckets = Array.from(text.matchAll(/_bucket\{.*\} (\d+)/g), ([, count]) => Number(count));
  expect(buckets.length).toBeGreaterThan(3);
  expect(buckets).toEqual(buckets.toSorted((a, b) => a - b));
  expect(text).toMatch(/^hostwave_queue_depth\{zone="default",.*^hostwave_queue_lag_seconds\{/ms);
  expect(text).not.toMatch(new RegExp(`web00|${finished}`));
});

test("the example on the API's page runs", async ({ skip }) => {
  const tools = spawnSync("sh", ["-c", "command -v jq && curl --help all | grep -e --json"]);
  skip(tools.status !== 0, "it needs jq, and curl 7.82 or later");
  const page = readFileSync(new URL("../../docs/reference/api.md", import.meta.url), "utf8");
  const [example = ""] = /^api\(\).*?(?=```)/ms.exec(page) ?? [];
  const script = example.replace("http://127.0.0.1:8080", server.url);
  const env = { ...fleet.env, HOSTWAVE_TOKEN: server.tokens.operator };
  const { stdout } = await new Program("sh", ["-ec", script], { env }).finished;
  expect(stdout).toMatch(/"type":"run_finished".*\n\n\{"hosts":\[/);
});

test("with Redis frozen or down the API answers 503, and recovers by itself", async () => {
  const { redis } = fleet;
  const fetchStatus = async (path: string): Promise<number> => (await server.fetch(path)).status;
  for (const [stop, restart] of [
    [() => redis.process.signal("SIGSTOP"), () => redis.process.signal("SIGCONT")],
    [() => redis.kill(), () => redis.start()],
  ]) {
    await stop?.();
    expect(await server.api("/runs")).toMatchObject({
      status: 503,
      body: { error: { code: "redis_unavailable" } },
    });
    const paths = [
      "/healthz",
      "/readyz",
      "/metrics",
      "/queues/api/queues",
      `/api/v1/runs/${finished}/events`,
    ];
    expect(await Promise.all(paths.map(fetchStatus))).toEqual([200, 503, 503, 503, 503]);
    await restart?.();
    await waitUntil(async () => (await fetchStatus("/api/v1/runs")) === 200);
    expect(await fetchStatus("/queues/api/queues")).toBe(200);
  }
});

test("a worker stays healthy while Redis is down, and is ready only while it is up", async () => {
  const fetchStatus = async (path: string): Promise<number> =>
    (await fetch(`http://${workerHealth}${path}`)).status;
  await fleet.redis.kill();
  await waitUntil(async () => (await fetchStatus("/readyz")) === 503);
  expect(await fetchStatus("/healthz")).toBe(200);
  await fleet.redis.start();
  await waitUntil(async () => (await fetchStatus("/readyz")) === 200);
});
