import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { statSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { hostwavePath } from "../fleet/cli.ts";
import { Program } from "../fleet/program.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { type FaultFleet, startFaultFleet } from "./fault-fleet.ts";
import { readRedisStat } from "./redis-faults.ts";

/** Points `host` at a server that accepts connections, and sends only `greeting`. */
async function makeUnresponsive(fleet: FaultFleet, host: string, greeting: string) {
  const server = createServer((socket) =>
    socket
      .on("error", () => {})
      .resume()
      .write(greeting),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  fleet.addDisposable({ [Symbol.asyncDispose]: async () => void server.close() });
  fleet.setVariables(host, {
    ansible_host: "127.0.0.1",
    ansible_port: (server.address() as AddressInfo).port,
  });
}

describe.concurrent("healthy hosts finish", () => {
  test("behind more unresponsive hosts than there are slots, while those are still being tried", async () => {
    await using fleet = await startFaultFleet({ hosts: 12, workerArgs: ["--concurrency", "2"] });
    const [dead, healthy] = [fleet.hosts.slice(0, 9), fleet.hosts.slice(9)];
    for (const [index, host] of dead.entries())
      await makeUnresponsive(fleet, host, index === 0 ? "SSH-2.0-tarpit\r\n" : "");
    fleet.finishJobs();
    const run = await fleet.launch({ connectTimeout: 3600 });
    await waitUntil(async () => (await run.status()).counts.ok === 3);
    expect((await run.status()).counts).toEqual({ launching: 9, ok: 3 });
    expect((await run.cancel()).cancelled).toEqual(dead);
    await fleet.expectRealResults(run, healthy);
  });

  test("while polls of more unresponsive hosts than there are slots go unanswered", async () => {
    const unresponsiveHosts = Array.from({ length: 10 }, (_, index) => `silent${index}`);
    await using fleet = await startFaultFleet({
      hosts: [...unresponsiveHosts, "web001"],
      workerArgs: ["--concurrency", "1"],
    });
    const relays = [];
    for (const host of unresponsiveHosts) relays.push(await fleet.startHostRelay(host));
    const sshExtraArgs = "-o ServerAliveInterval=3600";
    const stuck = await fleet.launchAndRun({ pattern: "silent*", pollInterval: 0.5, sshExtraArgs });
    for (const relay of relays) relay.hold("up", "down");
    await waitUntil(() => relays.some((relay) => relay.holds("up")));

    const run = await fleet.launch({ pattern: "web001", command: "true" });
    expect((await run.wait()).counts).toEqual({ ok: 1 });
    // No poll has had to time out first, which would have made a new connection.
    expect(fleet.sshd.logins()).toBe(11);
    expect((await stuck.status()).counts).toEqual({ running: 10 });
  });

  test("beside hosts that flood or garble their replies, which fail alone", async () => {
    await using fleet = await startFaultFleet({ hosts: ["flood", "noise", "garble", "web001", "web002"] });
    fleet.onLogin(`case $SSH_CONNECTION in
      *" ${fleet.sshd.address(0)} "*) exec yes ;;
      *" ${fleet.sshd.address(1)} "*) exec cat /dev/urandom >&2 ;;
      *" ${fleet.sshd.address(2)} "*) /bin/sh -s | sed -u s/running/rubbish/; exit ;;
    esac`);
    const run = await fleet.launch({ connectRetries: 0, grace: 1 });
    await waitUntil(async () => (await run.host("garble")).endedAt);
    fleet.finishJobs();
    const error = { code: "host_garbled" };
    expect((await run.wait()).hosts).toMatchObject({
      flood: { state: "unreachable", started: false, error },
      noise: { state: "unreachable", started: false, error },
      garble: { state: "unknown", started: null, error },
      web001: { state: "ok" },
      web002: { state: "ok" },
    });
    expect(fleet.executionLog.starts()).toEqual({ garble: 1, web001: 1, web002: 1 });
  });

  test("on a worker whose file limit is too low for a connection to each", async () => {
    await using fleet = await startFaultFleet({ hosts: 64, workers: 0 });
    const commandLine = [process.execPath, hostwavePath, "worker", "--log-level", "debug"];
    const worker = fleet.addDisposable(
      new Program("/bin/sh", ["-c", 'ulimit -n 76 && exec "$@"', "sh", ...commandLine], { env: fleet.env }),
    );
    const command = `echo "$HOSTWAVE_HOST began"; ${fleet.executionLog.append}; sleep 2; echo ended`;
    await fleet.expectRealResults(await fleet.launch({ command, pollInterval: 2, connectRetries: 0 }));
    expect(await fleet.library.workers()).toMatchObject([{ fileLimit: 76 }]);
    expect(worker.stderr).not.toMatch(/too_many_files|EMFILE/);
  });
});

test("`logs --full` gives 200 MB byte for byte across a worker's death, and Redis never holds them", async () => {
  await using fleet = await startFaultFleet({ hosts: 1, workers: 2 });
  const size = 200_000_000;
  const original = await fleet.write("original", Buffer.alloc(size, randomBytes(1_000_003)));
  const run = await fleet.launch({ command: `${fleet.executionLog.append}; cat ${original}` });
  const { web001 } = (await run.wait()).hosts;
  expect(web001?.result?.stdout).toMatch(/bytes cut/);

  const copy = await fleet.write("copy", "");
  const commandLine = [process.execPath, hostwavePath, "logs", run.id, "web001", "--full"];
  const reader = fleet.addDisposable(
    new Program("/bin/sh", ["-c", 'exec "$@" >"$0"', copy, ...commandLine], { env: fleet.env }),
  );
  await waitUntil(() => statSync(copy).size > 0);
  await fleet.workers.find(({ id }) => id === web001?.worker)?.kill();
  expect(await reader.finished).toMatchObject({ code: 0, stderr: "" });
  expect(await new Program("cmp", [original, copy]).finished).toMatchObject({ code: 0 });
  expect(await readRedisStat(fleet.redis, "used_memory_peak")).toBeLessThan(size / 5);
  expect(fleet.executionLog.starts()).toEqual({ web001: 1 });
});
