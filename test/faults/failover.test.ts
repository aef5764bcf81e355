import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { expect, test } from "vitest";
import { startServer } from "../dashboard/server.ts";
import { startRedis } from "../fleet/redis.ts";
import { findFreePort } from "../fleet/sshd.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { startFaultFleet } from "./fault-fleet.ts";

/** Proxies one address to `target`. As with a DNS change, open connections keep their old target. */
async function startEndpoint(port: number) {
  const server = createServer((clientSocket) => {
    const serverSocket = connect(endpoint.target, "127.0.0.1");
    clientSocket.on("error", () => {}).on("close", () => serverSocket.destroy());
    serverSocket.on("error", () => {}).on("close", () => clientSocket.destroy());
    clientSocket.pipe(serverSocket).pipe(clientSocket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const endpoint = {
    target: port,
    url: `redis://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.asyncDispose]: async () => void server.close(),
  };
  return endpoint;
}

test("after a failover with no Sentinel, readiness fails until the endpoint reaches the new primary, and then the run continues", async () => {
  await using fleet = await startFaultFleet({
    hosts: 4,
    workers: 0,
    redis: { config: { "repl-diskless-sync-delay": 0 } },
  });
  const replica = fleet.addDisposable(
    await startRedis({ config: { replicaof: ["127.0.0.1", fleet.redis.port] } }),
  );
  await waitUntil(async () =>
    String(await fleet.redis.command("INFO", "replication")).includes("state=online"),
  );
  const endpoint = fleet.addDisposable(await startEndpoint(fleet.redis.port));
  fleet.env.HOSTWAVE_REDIS_URL = endpoint.url;
  const healthPort = await findFreePort();
  await fleet.startWorker({ args: ["--health", `127.0.0.1:${healthPort}`] });
  const dashboard = await startServer(fleet);
  const readReadiness = async () => {
    const urls = [`http://127.0.0.1:${healthPort}`, dashboard.url];
    return (await Promise.all(urls.map((url) => fetch(`${url}/readyz`)))).map(({ status }) => status).join();
  };
  const follower = fleet.spawn([
    "run",
    "all",
    "--max-running",
    "2",
    "--json",
    "-P",
    "1",
    "--",
    fleet.command,
  ]);
  await waitUntil(() => fleet.executionLog.lines().length === 2);

  // The old primary does not replicate the new one, so a client that stays connected to it receives no more
  // events.
  await fleet.redis.command("REPLICAOF", "127.0.0.1", await findFreePort());
  await replica.command("REPLICAOF", "NO", "ONE");
  await waitUntil(async () => (await readReadiness()) === "503,503");
  endpoint.target = replica.port;
  fleet.finishJobs();

  const { code, stdout, stderr } = await follower.finished;
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).counts).toEqual({ ok: 4 });
  expect(fleet.executionLog.lines().sort()).toEqual(fleet.hosts);
  await waitUntil(async () => (await readReadiness()) === "200,200");
  expect((await dashboard.api("/runs", { pattern: "all", command: "true" })).status).toBe(201);

  const onReplica = ["--redis", fleet.redis.url];
  const rejections = [["worker"], ["run", "all", "-m", "ping"], ["doctor"]].map((args) =>
    fleet.hostwave([...args, ...onReplica]),
  );
  for (const refused of await Promise.all(rejections)) {
    expect([refused.code, refused.stdout + refused.stderr]).toEqual([
      1,
      expect.stringContaining("read-only replica"),
    ]);
  }
});
