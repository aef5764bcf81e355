import { get } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { type Server, startServer, submitRun } from "./server.ts";

let fleet: TestFleet;
let server: Server;
let run: string;
/** Every operation of the OpenAPI document, so that a new route is tested without being listed here. */
let operations: { method: string; path: string }[];

beforeAll(async () => {
  fleet = await startTestFleet({ hosts: 1, workers: 0 });
  server = await startServer(fleet, ["--allow-host", "fleet.example"]);
  run = await submitRun(server, { command: "true" });
  const { paths } = (await server.api("/openapi.json")).body;
  operations = Object.entries<object>(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => ({
      method: method.toUpperCase(),
      path: path.replace("{run}", run).replace(/\{\w+\}/, "web001"),
    })),
  );
});
afterAll(() => fleet?.[Symbol.asyncDispose]());

const fetchAnonymously = (path: string, init?: RequestInit): Promise<Response> =>
  fetch(server.url + path, { redirect: "manual", ...init });

/** `fetch` would overwrite these headers. */
function getStatusWithHeaders(headers: Record<string, string>): Promise<number | undefined> {
  const authorization = `Bearer ${server.tokens.operator}`;
  return new Promise((resolve, reject) => {
    get(`${server.url}/api/v1/runs`, { headers: { authorization, ...headers } }, (response) =>
      resolve(response.resume().statusCode),
    ).on("error", reject);
  });
}

test("static files are cached privately, the page is not cached, and no path leaves their directories", async () => {
  for (const [path, pattern, prefix] of [
    ["/", /\/assets\/[^"]+\.js/, ""],
    ["/queues", /static\/js\/[^"]+\.js/, "/queues/"],
  ] as const) {
    const page = await server.fetch(path);
    expect(page.headers.get("cache-control")).toBe("no-store");
    const scriptPath = prefix + pattern.exec(await page.text());
    const { headers } = await server.fetch(scriptPath, { method: "HEAD" });
    expect(headers.get("cache-control")).toMatch(/^private, max-age/);
    expect(headers.get("content-type")).toContain("javascript");
    expect((await fetch(server.url + scriptPath)).status).toBe(401);
  }
  for (const path of [
    "/assets/missing.js",
    "/assets/",
    "/assets/..%2f..%2fhostwave.js",
    "/queues/static/..%2findex.ejs",
  ])
    expect([path, (await server.fetch(path)).status]).toEqual([path, expect.toBeOneOf([403, 404])]);
});

test("it listens on loopback, and only health and sign-in answer without a token", async () => {
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  const [asset = ""] = /\/assets\/[^"]+/.exec(await (await server.fetch("/")).text()) ?? [];
  const paths = ["/", "/workers", asset, "/metrics", "/queues", "/queues/api/queues", "/no/such/route"];
  paths.push("/api/v1/openapi.json", `/api/v1/runs/${run}/live`, `/api/v1/runs/${run}/outputs`);
  expect(operations.length).toBeGreaterThan(15);
  for (const { method, path } of [...operations, ...paths.map((path) => ({ method: "GET", path }))]) {
    for (const headers of [{}, { authorization: "Bearer wrong" }]) {
      const response = await fetchAnonymously(path, { method, headers });
      expect([path, response.status, (await response.json()).error.code]).toEqual([
        path,
        401,
        "unauthorized",
      ]);
    }
  }
  for (const path of ["/healthz", "/readyz", "/sign-in"])
    expect((await fetchAnonymously(path)).status).toBe(200);
});

test("the read-only token reads and changes nothing, and so does the operator's cookie", async () => {
  const [cookie = ""] = (
    await fetchAnonymously(`/sign-in?token=${server.tokens.operator}`)
  ).headers.getSetCookie();
  expect(cookie).toContain("HttpOnly");
  expect(cookie).not.toContain(server.tokens.operator);
  for (const headers of [{ authorization: `Bearer ${server.tokens.reader}` }, { cookie }]) {
    expect((await fetchAnonymously("/api/v1/runs", { headers })).status).toBe(200);
    for (const { method, path } of operations.filter(({ method }) => method !== "GET")) {
      expect([path, (await fetchAnonymously(path, { method, headers })).status]).toEqual([path, 403]);
    }
  }
  expect((await server.api("/runs")).body.runs).toMatchObject([{ run, state: "running", cancelling: false }]);
});

test("not even the operator can change a queue", async () => {
  const { queues } = await (await server.fetch("/queues/api/queues")).json();
  for (const path of ["pause", `${encodeURIComponent(queues[0].name)}/empty`]) {
    expect((await server.fetch(`/queues/api/queues/${path}`, { method: "PUT" })).status).toBe(404);
  }
});

test.each([
  [{ host: "other.example" }, 403],
  [{ host: "localhost.other.example" }, 403],
  [{ host: "localhost:9" }, 200],
  [{ host: "fleet.example", origin: "https://fleet.example" }, 200],
  [{ origin: "https://other.example" }, 403],
  [{ origin: "http://127.0.0.1:9" }, 403],
  [{ origin: "null" }, 403],
  [{ "sec-fetch-site": "same-site", "sec-fetch-dest": "script" }, 403],
  [{ "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" }, 200],
])("a request with %j gets %i", async (headers, status) => {
  expect(await getStatusWithHeaders(headers)).toBe(status);
});

test("signing in never leads to another site, and no token reaches the log", async () => {
  const { operator } = server.tokens;
  for (const next of ["//other.example", "/\\other.example", "https://other.example", "/\t/other.example"]) {
    const response = await fetchAnonymously(`/sign-in?${new URLSearchParams({ token: operator, next })}`);
    expect(response.headers.get("location")).toBe(`/#token=${operator}`);
  }
  expect((await fetchAnonymously("/sign-in?token=wrong")).status).toBe(401);
  expect(server.process.stderr).not.toContain(operator);
});

test("every page forbids inline scripts, other origins and framing", async () => {
  for (const path of ["/", "/sign-in", "/queues", "/api/v1/runs"]) {
    const policy = (await server.fetch(path)).headers.get("content-security-policy");
    expect(policy).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  }
});

test("tokens from the environment are used, and not printed", async () => {
  const env = { HOSTWAVE_TOKEN: "operator-0123456789", HOSTWAVE_READ_TOKEN: "reader-0123456789" };
  const other = fleet.spawn(["serve", "--port", "0"], { env });
  const [url] = await other.waitFor(/http:\/\/[\d.:]+/);
  const session = await fetch(`${url}/api/v1/session`, {
    headers: { authorization: `Bearer ${env.HOSTWAVE_READ_TOKEN}` },
  });
  expect(await session.json()).toEqual({ role: "reader" });
  const { code, stdout, stderr } = await other.kill("SIGTERM");
  expect(code).toBe(0);
  expect(stdout + stderr).not.toContain("0123456789");
  expect(stderr, "the log holds only JSON").toMatch(/^(\{.*\}\n)*$/);
});

test("a port that is taken, or an inventory that is missing, is one clear error", async () => {
  const taken = await fleet.hostwave(["serve", "--port", new URL(server.url).port]);
  expect(taken).toMatchObject({ code: 1, stderr: expect.stringContaining("--port") });
  const missing = await fleet.hostwave(["serve", "--port", "0", "-i", "nowhere.ini"]);
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("nowhere.ini") });
});
