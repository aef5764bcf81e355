import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { createServer } from "node:tls";
import { expect, test } from "vitest";
import { repositoryRoot } from "../fleet/build.ts";
import { runHostwave } from "../fleet/cli.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { startRedis } from "../fleet/redis.ts";
import { findFreePort } from "../fleet/sshd.ts";
import { waitUntil } from "../fleet/wait-until.ts";

async function expectToWork(fleet, url) {
  fleet.env.HOSTWAVE_REDIS_URL = url;
  const worker = await fleet.startWorker();
  const run = await fleet.hostwave([
    "run",
    "all",
    "--follow",
    "-P",
    "0.1",
    "--lock",
    "a",
    "--",
    "sleep 0.3; echo hi",
  ]);
  expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining("hi") });
  for (const args of [["doctor", "all"], ["runs"], ["cleanup", "last"], ["workers", "drain", worker.id]]) {
    expect(await fleet.hostwave(args)).toMatchObject({ code: 0 });
  }
  expect((await worker.finished).code).toBe(0);
  return worker;
}

test("a password with any characters in it works, and is never shown", async () => {
  await using fleet = await startTestFleet({ hosts: 1, workers: 0, redis: { password: "s3cret/@:%?# x" } });
  expect((await expectToWork(fleet, fleet.redis.url)).stderr).not.toContain("s3cret");
});

const SERVERS = {
  "the installed Redis": "redis-server",
  "Redis 6.2": join(repositoryRoot, ".cache/redis-6.2/bin/redis-server"),
  Valkey: join(repositoryRoot, ".cache/valkey/bin/valkey-server"),
};

test.for(Object.entries(SERVERS))(
  "on %s, the ACL rule of the security page is enough, and a narrower one is reported as the cause",
  async ([, program], { skip }) => {
    skip(isAbsolute(program) && !existsSync(program), "npm test installs it where there is micromamba");
    await using fleet = await startTestFleet({ hosts: 1, workers: 0, redis: { program } });
    const page = readFileSync(join(repositoryRoot, "docs/guides/security.md"), "utf8");
    const rule = /^ACL (SETUSER hostwave .*)$/m.exec(page)[1].split(" ");
    const url = `redis://hostwave:PASSWORD@127.0.0.1:${fleet.redis.port}`;
    await fleet.redis.command("ACL", ...rule);

    await expectToWork(fleet, url);
    expect(await fleet.redis.command("ACL", "LOG")).toEqual([]);

    await fleet.redis.command("ACL", "SETUSER", "hostwave", "-@scripting");
    const refused = await fleet.hostwave(["run", "all", "-m", "ping"]);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("ACL rule") });
    expect(await fleet.hostwave(["doctor"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("cannot run scripts"),
    });
  },
);

test("TLS works with a client certificate, and a server that cannot be trusted is refused", async () => {
  await using fleet = await startTestFleet({ hosts: 1, workers: 0 });
  const [cert, key, port] = [join(fleet.dir, "cert.pem"), join(fleet.dir, "key.pem"), await findFreePort()];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=redis";
  const names = ["-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync("openssl", [...request.split(" "), ...names, "-out", cert, "-keyout", key], { stdio: "pipe" });
  await fleet.redis.stop();
  await fleet.redis.start({
    "tls-port": port,
    "tls-cert-file": cert,
    "tls-key-file": key,
    "tls-ca-cert-file": cert,
  });

  await expectToWork(fleet, `rediss://127.0.0.1:${port}?ca=${cert}&cert=${cert}&key=${key}`);
  const refused = await fleet.hostwave(["runs", "--redis", `rediss://127.0.0.1:${port}`]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("?ca=FILE") });
  for (const [url, advice] of [
    [`rediss://127.0.0.1:${port}?ca=${cert}`, "?cert=FILE"],
    [`rediss://localhost:${port}?ca=${cert}`, "?servername=NAME"],
    [`redis://127.0.0.1:${port}`, "rediss://"],
  ]) {
    expect((await fleet.hostwave(["runs", "--redis", url])).stderr).toContain(advice);
  }
});

test("TLS tells the server which name was asked for", async () => {
  const names = new Set<string>();
  const server = createServer({
    SNICallback(name, done) {
      names.add(name);
      done(new Error("no such database"));
    },
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  await runHostwave(["runs", "--redis", `rediss://localhost:${server.address().port}`]);
  server.close();
  expect([...names]).toEqual(["localhost"]);
});

test("Redis Cluster is refused, with the alternative", async () => {
  await using redis = await startRedis({
    config: { "cluster-enabled": "yes", "cluster-port": await findFreePort() },
  });
  const refused = await runHostwave(["runs", "--redis", redis.url]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/Cluster.*Sentinel/) });
});

test("doctor finds a sharded service that does not say that it is one", async () => {
  const config = {
    "cluster-enabled": "yes",
    "cluster-port": await findFreePort(),
    "cluster-require-full-coverage": "no",
  };
  await using redis = await startRedis({ config });
  await redis.command("CLUSTER", "ADDSLOTS", await redis.command("CLUSTER", "KEYSLOT", "hostwave:meta"));
  await waitUntil(async () => String(await redis.command("CLUSTER", "INFO")).includes("cluster_state:ok"));
  await redis.command("ACL", "SETUSER", "default", "-info");
  const found = await runHostwave(["doctor", "--redis", redis.url], { env: { HOSTWAVE_SECRET: "none" } });
  expect((await runHostwave(["doctor", "--redis", redis.url])).stderr).toContain("over shards");
  expect(found).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/scripts that declare no keys.*shards/),
  });
});
