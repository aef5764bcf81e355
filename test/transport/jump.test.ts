import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findFreePort, type Sshd, startSshd } from "../fleet/sshd.ts";
import { buildConnectionSettings, createTestDialer, runScript, transports } from "./dialer.ts";
import { startRelay, startTcpServer } from "./network.ts";

let bastion: Sshd;
let inner: Sshd;
beforeAll(async () => {
  [bastion, inner] = await Promise.all([startSshd({ config: ["MaxStartups 10:30:100"] }), startSshd()]);
});
afterAll(() => Promise.all([bastion, inner].map((sshd) => sshd[Symbol.asyncDispose]())));

async function createBastionDialer(bastionLines = "") {
  const dialer = await createTestDialer();
  await dialer.write(
    ".ssh/known_hosts",
    [bastion, inner].map((sshd) => readFileSync(sshd.knownHosts)).join(""),
  );
  await dialer.write(
    ".ssh/config",
    `Host bastion
       ${bastionLines}
       HostName 127.0.0.1
       Port ${bastion.port}
       IdentityFile ${bastion.keyFile}
     Host 127.0.1.*
       ProxyJump bastion
       Port ${inner.port}
       IdentityFile ${inner.keyFile}`,
  );
  return dialer;
}

test("130 hosts share two connections to their jump host, and every handshake acquires a permit", async () => {
  const { connect, counts } = await createBastionDialer();
  const before = [bastion.logins(), inner.logins()] as const;
  await Promise.all(
    Array.from({ length: 130 }, (_, index) => connect({ address: inner.address(index), timeout: 100 })),
  );
  expect([bastion.logins() - before[0], inner.logins() - before[1]]).toEqual([2, 130]);
  expect(counts).toEqual({ handshakes: 132, permitsAcquired: 132, permitsHeld: 0 });
});

describe.each(transports)("a jump host over %s", (transport) => {
  const host = (index: number) => ({ address: inner.address(index), transport });

  test("is shared, and closing one connection leaves the others", async () => {
    const { connect } = await createBastionDialer();
    const before = bastion.logins();
    const [first, second] = await Promise.all([connect(host(0)), connect(host(1))]);
    first.close();
    await first.closed;
    expect(await runScript(second, "echo $SSH_CONNECTION")).toContain(`${inner.address(1)} ${inner.port}`);
    expect(bastion.logins() - before).toBe(1);
  });

  test("can be one of a chain, given with -J", async () => {
    const { run, counts } = await createBastionDialer();
    const sshArgs = ["-J", `bastion,${inner.user}@${inner.address(5)}:${inner.port}`];
    expect(await run({ ...host(0), sshArgs })).toBe("in");
    expect(counts.handshakes).toBe(3);
  });

  test("closes its hosts' connections when it stops, and is reconnected", async () => {
    const { connect, run } = await createBastionDialer();
    const connection = await connect(host(0));
    await bastion.stop();
    await connection.closed;
    await bastion.start();
    await expect.poll(() => run(host(0)), { timeout: 30_000 }).toBe("in");
  });

  test("is disconnected when it stops responding", async () => {
    const relay = await startRelay(bastion.port);
    const { connect } = await createBastionDialer(
      `Port ${relay.port}\nServerAliveInterval 1\nServerAliveCountMax 1`,
    );
    const connection = await connect({
      ...host(0),
      hostKeyChecking: "off",
      sshArgs: ["-oServerAliveInterval=1h"],
    });
    relay.freeze();
    await expect(connection.closed).resolves.toBeUndefined();
  });

  test("that refuses the login is asked once, and named", async () => {
    const { connect } = await createBastionDialer("User hw-nobody");
    const countRejections = () => bastion.log().split("Invalid user hw-nobody").length;
    const before = countRejections();
    const errors = await Promise.all([0, 1, 2].map((index) => connect(host(index)).catch((error) => error)));
    const expected = {
      code: "auth_failed",
      retry: "never",
      message: expect.stringContaining("jump host bastion"),
    };
    expect(errors).toMatchObject([expected, expected, expected]);
    expect(countRejections() - before).toBe(1);
  });

  test("reports a host behind it that is down or unresponsive", async () => {
    const { connect, counts } = await createBastionDialer();
    await expect(connect({ ...host(0), port: await findFreePort() })).rejects.toMatchObject({
      code: transport === "ssh2" ? "connection_refused" : "connection_failed",
      retry: "later",
    });
    const { address, port } = await startTcpServer();
    const silent = connect({ address, port, transport, sshArgs: ["-J", "bastion", "-oConnectTimeout=1"] });
    await expect(silent).rejects.toMatchObject({ code: "connect_timeout" });
    expect(counts.permitsHeld).toBe(0);
  });

  test("a ProxyCommand carries the connection, or says why it could not", async () => {
    const { run, home, counts } = await createBastionDialer();
    const runThroughProxy = (command: string) =>
      run(buildConnectionSettings(inner, { transport, sshArgs: ["-o", `ProxyCommand=${command}`] }));
    const ssh = `ssh -F ${home}/.ssh/config -o UserKnownHostsFile=${bastion.knownHosts}`;
    expect(await runThroughProxy(`${ssh} -W %h:%p bastion`)).toBe("in");
    expect(counts.permitsAcquired).toBe(1);
    await expect(runThroughProxy("sh -c 'echo no token for %h >&2'")).rejects.toMatchObject({
      code: "proxy_failed",
      message: expect.stringContaining(`no token for ${inner.address(0)}`),
    });
  });
});

test("a jump host that forbids forwarding is final", async () => {
  await using closed = await startSshd({ config: ["AllowTcpForwarding no"] });
  const refused = (await createTestDialer()).run(
    buildConnectionSettings(closed, { sshArgs: [`-J127.0.0.1:${closed.port}`] }),
  );
  await expect(refused).rejects.toMatchObject({ code: "forwarding_refused", retry: "never" });
});

test("a host that is its own jump host is an error, not a loop", async () => {
  const { route, write } = await createTestDialer();
  await write(".ssh/config", "Host *\n ProxyJump bastion\n");
  await expect(route({ address: "web" })).rejects.toThrow("ProxyJump none");
});
