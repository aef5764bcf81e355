import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createConnection } from "node:net";
import { buffer, text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { findFreePort, type Sshd, startSshd } from "../fleet/sshd.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { buildConnectionSettings, createTestDialer, neverAborted, runScript, transports } from "./dialer.ts";
import { startRelay, startTcpServer } from "./network.ts";

let sshd: Sshd;
beforeAll(async () => {
  sshd = await startSshd({
    config: ["MaxStartups 10:100:10", "AcceptEnv COLOUR SHADE_* HOSTWAVE_*", "RekeyLimit 256K"],
  });
});
afterAll(() => sshd[Symbol.asyncDispose]());

describe.each([...transports, "local" as const])("a connection over %s", (transport) => {
  test("carries any bytes both ways, on several shells at once", async () => {
    const connection = await (await createTestDialer()).connect(buildConnectionSettings(sshd, { transport }));
    const [idleShell, bulk] = await Promise.all([
      connection.openShell(neverAborted),
      connection.openShell(neverAborted),
    ]);
    const payload = randomBytes(3_000_000);
    bulk.stdin.write("echo ready >&2; exec cat\n");
    await once(bulk.stderr, "data");
    bulk.stdin.end(payload);
    expect((await buffer(bulk.stdout)).equals(payload)).toBe(true);
    idleShell.stdin.end("echo out; echo err >&2\n");
    expect(await Promise.all([text(idleShell.stdout), text(idleShell.stderr)])).toEqual(["out\n", "err\n"]);
  });

  test("can open shells without end, as long as it closes them", async () => {
    const connection = await (await createTestDialer()).connect(buildConnectionSettings(sshd, { transport }));
    for (let round = 0; round < 12; round++) {
      const shell = await connection.openShell(neverAborted);
      shell.stdin.write("yes\n");
      await once(shell.stdout, "readable");
      expect(String(shell.stdout.read(1))).toBe("y");
      shell.close();
      await once(shell.stdout, "close");
    }
  });

  test("closes its shells when it is closed, and opens no more", async () => {
    const connection = await (await createTestDialer()).connect(buildConnectionSettings(sshd, { transport }));
    const shell = await connection.openShell(neverAborted);
    connection.close();
    await Promise.all([once(shell.stdout, "close"), connection.closed]);
    await expect(connection.openShell(neverAborted)).rejects.toMatchObject({
      code: "connection_lost",
      retry: "later",
    });
  });
});

describe.each(transports)("connecting over %s", (transport) => {
  test("reports the first response, the handshake and the host's key", async () => {
    const { route, counts } = await createTestDialer();
    const onAnswer = vi.fn();
    const sshArgs = ["-o", "SetEnv=NOT_ACCEPTED=1 COLOUR=red"];
    const connection = await (await route(buildConnectionSettings(sshd, { transport, sshArgs }))).connect(
      neverAborted,
      onAnswer,
    );
    expect(await runScript(connection, "echo $COLOUR")).toBe("red");
    connection.close();
    await connection.closed;
    expect(connection.hostKey).toBe(
      String(execFileSync("ssh-keygen", ["-lf", sshd.hostKeyFile])).split(" ")[1],
    );
    expect([onAnswer.mock.calls.length, counts.handshakes]).toEqual([1, 1]);
  });

  test("SendEnv passes on the variables that it names, but none of hostwave's own", async () => {
    const { run, route, origin, write } = await createTestDialer();
    Object.assign(origin.env, {
      COLOUR: "red",
      SHADE_A: "it's dark",
      SHADE_B: "pale",
      HOSTWAVE_TOKEN: "hush",
    });
    await write(".ssh/config", "SendEnv SHADE_A SHADE_B HOST*\nSendEnv -*_B\n");
    const host = buildConnectionSettings(sshd, { transport, sshArgs: ["-o", "SendEnv=COL*"] });
    expect(await run(host, 'echo "$COLOUR,$SHADE_A,$SHADE_B,$HOSTWAVE_TOKEN"')).toBe("red,it's dark,,");
    const { key } = await route(host);
    origin.env.COLOUR = "blue";
    expect((await route(host)).key).not.toBe(key);
  });

  test("a shell past MaxSessions gets a login of its own, which ends with it", async () => {
    await using single = await startSshd({ config: ["MaxSessions 1"] });
    const connection = await (await createTestDialer()).connect(
      buildConnectionSettings(single, { transport }),
    );
    const idleShell = await connection.openShell(neverAborted);
    expect(await Promise.all([runScript(connection, "echo a"), runScript(connection, "echo b")])).toEqual([
      "a",
      "b",
    ]);
    expect(single.logins()).toBe(3);
    await waitUntil(() => single.log().match(/^(Disconnected from|Connection closed by)/gm)?.length === 2);
    idleShell.stdin.end("echo held\n");
    expect(await text(idleShell.stdout)).toBe("held\n");
  });

  test("a host that allows no session at all says so, at the cost of one login", async () => {
    await using closed = await startSshd({ config: ["MaxSessions 0"] });
    const refused = (await createTestDialer()).run(buildConnectionSettings(closed, { transport }));
    await expect(refused).rejects.toMatchObject({ code: "session_refused" });
    expect(closed.logins()).toBe(1);
  });

  test("a closed port is retried later, and a dropped handshake is retried soon", async () => {
    const { connect } = await createTestDialer();
    const closed = connect({ address: "127.0.0.1", port: await findFreePort(), transport });
    await expect(closed).rejects.toMatchObject({ code: "connection_refused", retry: "later" });
    const { address, port } = await startTcpServer((socket) => socket.end("Exceeded MaxStartups\r\n"));
    await expect(connect({ address, port, transport })).rejects.toMatchObject({
      code: "handshake_dropped",
      retry: "busy",
    });
  });

  test("aliases of an unresponsive machine time out together, and delay no other host", async () => {
    const { connect, run } = await createTestDialer();
    const { address, port, sockets } = await startTcpServer();
    const silent = Array.from({ length: 30 }, () =>
      connect({ address, port, transport, timeout: 1 }).catch((error) => error.code),
    );
    expect(await run(buildConnectionSettings(sshd, { transport }))).toBe("in");
    expect(new Set(await Promise.all(silent))).toEqual(new Set(["connect_timeout"]));
    expect(sockets.length).toBeLessThanOrEqual(8);
  });

  test("an abort ends the attempt and closes the socket", async () => {
    const { connect } = await createTestDialer();
    const stop = new AbortController();
    const { address, port, sockets } = await startTcpServer((socket) => {
      socket.resume();
      stop.abort(new Error("enough"));
    });
    await expect(connect({ address, port, transport, timeout: 600 }, stop.signal)).rejects.toThrow("enough");
    await vi.waitFor(() => expect(sockets[0]?.destroyed).toBe(true), 30_000);
  });

  test("a half-open connection is noticed", async () => {
    const { connect } = await createTestDialer();
    const relay = await startRelay(sshd.port);
    const sshArgs = ["-oServerAliveInterval=1", "-oServerAliveCountMax=1"];
    const connection = await connect(
      buildConnectionSettings(sshd, {
        transport,
        address: "127.0.0.1",
        port: relay.port,
        hostKeyChecking: "off",
        sshArgs,
      }),
    );
    const shell = await connection.openShell(neverAborted);
    relay.freeze();
    await Promise.all([connection.closed, once(shell.stdout, "close")]);
    expect(shell.stdin.writable).toBe(false);
  });

  test("no algorithm in common is final", async () => {
    await using narrow = await startSshd({ config: ["Ciphers aes256-ctr"] });
    const { run } = await createTestDialer();
    expect(await run(buildConnectionSettings(narrow, { transport }))).toBe("in");
    const refused = run(buildConnectionSettings(narrow, { transport, sshArgs: ["-o", "Ciphers=-*ctr"] }));
    await expect(refused).rejects.toMatchObject({ code: "no_common_algorithm", retry: "never" });
  });
});

test("40 aliases of one machine stay under its MaxStartups", async () => {
  const { connect, counts } = await createTestDialer();
  await Promise.all(Array.from({ length: 40 }, () => connect(buildConnectionSettings(sshd))));
  expect(counts.handshakes).toBe(40);
});

test("a local shell starts where the run did, with its environment and without the fleet's secret", async () => {
  const { run, origin, home } = await createTestDialer();
  Object.assign(origin.env, { COLOUR: "red", HOSTWAVE_SECRET: "hush" });
  const output = await run({ address: "here", transport: "local" }, 'echo "$PWD $COLOUR $HOSTWAVE_SECRET."');
  expect(output).toBe(`${home} red .`);
});

test.for(transports)(
  "over %s, a disconnect during login is not reported as a busy sshd, even if a proxy turns it into a reset",
  async (transport) => {
    await using server = await startSshd({ config: ["LogLevel DEBUG1"] });
    const { address, port } = await startTcpServer((near) => {
      const far = createConnection(server.port, "127.0.0.1").on("error", () => {});
      far.pipe(near);
      near.on("close", () => far.destroy());
      near.on("data", (chunk) =>
        server.log().includes("Accepted key") ? near.resetAndDestroy() : far.write(chunk),
      );
    });
    const cut = (await createTestDialer()).run(
      buildConnectionSettings(server, { transport, address, port, hostKeyChecking: "off" }),
    );
    await expect(cut).rejects.toMatchObject({ code: "auth_failed", retry: "unsure" });
  },
);

test("ssh2 does not make the host prove its other keys", async () => {
  await using verboseSshd = await startSshd({ config: ["LogLevel DEBUG1"] });
  const connection = await (await createTestDialer()).connect(
    buildConnectionSettings(verboseSshd, { transport: "ssh2" }),
  );
  const shell = await connection.openShell(neverAborted);
  shell.stdin.end("echo hello\n");
  expect(await text(shell.stdout)).toBe("hello\n");
  expect(verboseSshd.log()).toContain("server_input_channel_req");
  expect(verboseSshd.log()).not.toContain("hostkeys-prove");
});
