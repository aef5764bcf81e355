import { createHash } from "node:crypto";
import { Redis } from "ioredis";
import { afterAll, beforeAll, expect, test } from "vitest";
import { deriveSessionKey } from "#store/fleet/tokens";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { CLIENT, signInAs, startProvider, type TestProvider } from "./provider.ts";
import { addToken, type Server, startServer } from "./server.ts";

let fleet: TestFleet;
let server: Server;
let provider: TestProvider;

beforeAll(async () => {
  fleet = await startTestFleet({ hosts: 1, workers: 0, env: { HOSTWAVE_OIDC_CLIENT_SECRET: CLIENT.secret } });
  provider = await startProvider({ ana: ["staff", "web-team"], eve: ["sales"] });
  const roles = ["--oidc-role", "web-team=operator", "--oidc-role", "staff=viewer"];
  server = await startServer(fleet, [
    "--oidc-issuer",
    provider.issuer,
    "--oidc-client-id",
    CLIENT.id,
    ...roles,
  ]);
  provider.registerClient(server.url);
});
afterAll(() => Promise.all([fleet?.[Symbol.asyncDispose](), provider?.[Symbol.asyncDispose]()]));

const getStatusForToken = async (token: string): Promise<number> =>
  (await server.api("/me", undefined, token)).status;

test("a run records the user of its token, and revoking it ends even an open stream", async () => {
  const token = await addToken(fleet, "bo", "admin", "--group", "a,b");
  expect(token).toMatch(/^hw_\w+$/);
  const { body: run } = await server.api("/runs", { pattern: "all", command: "true" }, token);
  expect(run.startedBy.user).toBe("bo");
  const listed = await fleet.hostwave(["tokens", "--json"]);
  expect(JSON.parse(listed.stdout)).toMatchObject([{ name: "bo", role: "admin", groups: ["a", "b"] }]);
  await expect(addToken(fleet, "bo", "viewer")).rejects.toThrow("has a token already");
  const stream = await server.fetch(`/api/v1/runs/${run.run}/events`, {
    headers: { authorization: `Bearer ${token}` },
  });
  const reading = stream.text().catch(() => "cut");

  expect((await fleet.hostwave(["tokens", "revoke", "bo"])).code).toBe(0);

  expect(await getStatusForToken(token)).toBe(401);
  expect(await reading).toBe("cut");
});

test("a token stops working when it expires", async () => {
  const token = await addToken(fleet, "brief", "viewer", "--expires", "1s");
  expect(await waitUntil(async () => (await getStatusForToken(token)) === 401)).toBe(true);
});

test("Redis holds no token, and a record that was not sealed for a token does not make it work", async () => {
  const token = await addToken(fleet, "cy", "admin");
  const redis = new Redis(fleet.redis.url);
  const [key = ""] = await redis.keys("*:tokens");
  const getTokenId = (text: string): string =>
    createHash("sha256").update(deriveSessionKey(text)).digest("hex");
  const stored = await redis.hgetall(key);
  const unsealed = {
    v: 1,
    name: "x",
    sealed: `!${JSON.stringify({ name: "x", role: "admin", groups: [] })}`,
  };
  await redis.hset(
    key,
    getTokenId("copied"),
    stored[getTokenId(token)] ?? "",
    getTokenId("unsealed"),
    JSON.stringify(unsealed),
  );
  redis.disconnect();

  expect(JSON.stringify(stored)).not.toContain(token);
  expect(await Promise.all([token, "copied", "unsealed"].map(getStatusForToken))).toEqual([200, 401, 401]);
});

test("the provider's groups give a user their highest role, until they sign out", async () => {
  const response = await signInAs(server.url, "ana");
  const fragment = new URLSearchParams(response.headers.get("location")?.slice("/#".length));
  const token = fragment.get("token") ?? "";
  expect(fragment.get("next")).toBe("/workers");
  expect((await server.api("/me", undefined, token)).body).toMatchObject({
    name: "ana@example.com",
    role: "operator",
    groups: ["staff", "web-team"],
  });

  await server.fetch("/sign-out", { method: "POST", headers: { authorization: `Bearer ${token}` } });

  expect(await getStatusForToken(token)).toBe(401);
});

test("a user in no known group is rejected, and so is a callback that this browser did not initiate", async () => {
  const refused = await signInAs(server.url, "eve");
  expect([refused.status, await refused.text()]).toEqual([403, expect.stringContaining("is in no group")]);
  expect((await fetch(`${server.url}/sign-in/oidc/callback?code=1&state=2`)).status).toBe(401);
});

test("under sudo, a run is attributed to SUDO_USER and not to the account", async () => {
  const env = { SUDO_USER: "dana" };
  await fleet.hostwave(["run", "all", "-d", "--", "true"], { env });
  const { stdout } = await fleet.hostwave(["status", "last", "--json"], { env });
  expect(JSON.parse(stdout).startedBy.user).toBe("dana");
});
