import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { startDetachedRun, waitForStatus } from "../cli/operator.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";

const SECRET = "a secret for notifications";

/** `getResponse` returns the status and headers for the nth request. */
async function startReceiver(getResponse = (_number) => [204]) {
  const posts = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    posts.push({ path: request.url, body, signature: request.headers["x-hostwave-signature"] });
    response.writeHead(...getResponse(posts.length)).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    posts,
    origin: `http://127.0.0.1:${server.address().port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

const startNotifyingFleet = (origin) =>
  startTestFleet({
    hosts: 2,
    workerArgs: ["--notify-origin", origin],
    env: { HOSTWAVE_NOTIFY_SECRET: SECRET },
  });

test("a pause and a finish are each posted, signed, and retried after an HTTP error", async () => {
  using receiver = await startReceiver((number) => [number === 1 ? 500 : 204]);
  await using fleet = await startNotifyingFleet(receiver.origin);
  const rolloutLimits = ["--batches", "1", "--max-fail", "0"];
  const run = await startDetachedRun(fleet, [
    "all",
    ...rolloutLimits,
    "--notify",
    `${receiver.origin}/hook/t0ken`,
    "--",
    "false",
  ]);

  await waitUntil(() => receiver.posts.length === 2);
  await fleet.hostwave(["cancel", run, "--pending"]);
  await waitUntil(() => receiver.posts.length === 3);

  const [refused, paused, finished] = receiver.posts.map(({ body }) => JSON.parse(body));
  expect(paused).toEqual(refused);
  expect(paused).toMatchObject({ run, event: "run_paused", pause: { code: "max_fail" } });
  expect(finished).toMatchObject({
    run,
    event: "run_finished",
    counts: { failed: 1, cancelled: 1 },
    total: 2,
  });
  for (const { path, body, signature } of receiver.posts) {
    expect(path).toBe("/hook/t0ken");
    expect(signature).toBe(`sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}`);
  }
  expect(fleet.workers[0].stderr).toContain("it answered 500");
  expect(fleet.workers[0].stderr).not.toContain("t0ken");
});

test("a worker posts to no other origin, even by way of a redirect", async () => {
  using other = await startReceiver();
  using allowed = await startReceiver(() => [307, { location: other.origin }]);
  await using fleet = await startNotifyingFleet(allowed.origin);

  for (const [{ origin }, reason] of [
    [other, "no worker has it"],
    [allowed, "it answered 307"],
  ]) {
    const run = await startDetachedRun(fleet, ["all", "--notify", origin, "--", "true"]);
    const { notes } = await waitForStatus(fleet, run, ({ notes }) => notes.length > 0);
    expect(notes).toEqual([expect.stringContaining(reason)]);
  }
  expect(other.posts).toEqual([]);
});
