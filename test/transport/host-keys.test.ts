import { execFileSync } from "node:child_process";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { makeKey, readPublicKey } from "../fleet/keys.ts";
import { type Sshd, startSshd } from "../fleet/sshd.ts";
import { buildConnectionSettings, createTempDirectory, createTestDialer, transports } from "./dialer.ts";

let sshd: Sshd;
let name: string;
let correctKey: string;
let wrongKey: string;
beforeAll(async () => {
  sshd = await startSshd();
  name = `[${sshd.address(0)}]:${sshd.port}`;
  correctKey = readPublicKey(sshd.hostKeyFile);
  wrongKey = readPublicKey(sshd.keyFile);
});
afterAll(() => sshd[Symbol.asyncDispose]());

const hashKnownHosts = (file: string) => execFileSync("ssh-keygen", ["-H", "-f", file], { stdio: "ignore" });

describe.each(transports)("host keys over %s", (transport) => {
  test.each([
    ["a listed name", () => `# comment\n\nnonsense\nother,${name} ${correctKey} a comment\n`, "in"],
    ["a wildcard", () => `[127.0.?.*]:* ${correctKey}\n`, "in"],
    ["one of two keys", () => `${name} ${wrongKey}\n${name} ${correctKey}\n`, "in"],
    ["the name without its port", () => `${sshd.address(0)} ${correctKey}\n`, "in"],
    ["nothing", () => "", "host_key_unknown"],
    ["another port", () => `[${sshd.address(0)}]:1 ${correctKey}\n`, "host_key_unknown"],
    ["a negated name", () => `[127.*]:*,!${name} ${correctKey}\n`, "host_key_unknown"],
    ["another key", () => `${name} ${wrongKey}\n`, "host_key_changed"],
    ["a revoked key", () => `${name} ${correctKey}\n@revoked * ${correctKey}\n`, "host_key_revoked"],
  ])("known_hosts with %s", async (_, content, expected) => {
    const { run, write } = await createTestDialer();
    const knownHosts = await write("known hosts 100%", content());
    const before = sshd.logins();
    expect(
      await run(buildConnectionSettings(sshd, { transport, knownHosts })).catch((error) => error.code),
    ).toBe(expected);
    expect(sshd.logins() - before).toBe(expected === "in" ? 1 : 0);
  });

  test("hashed entries in ~/.ssh/known_hosts admit the right key, and accept-new does not replace a wrong one", async () => {
    const { run, write } = await createTestDialer();
    hashKnownHosts(
      await write(
        ".ssh/known_hosts",
        `${name} ${correctKey}\n[${sshd.address(1)}]:${sshd.port} ${wrongKey}\n`,
      ),
    );
    const host = buildConnectionSettings(sshd, { transport, knownHosts: undefined });
    expect(await run(host)).toBe("in");
    await expect(
      run({ ...host, address: sshd.address(1), hostKeyChecking: "accept-new" }),
    ).rejects.toMatchObject({
      code: "host_key_changed",
      retry: "never",
      message: expect.stringContaining("known_hosts:2"),
    });
  });

  test("HostKeyAlias names the entry", async () => {
    const { run, write } = await createTestDialer();
    const knownHosts = await write("known", `cluster ${correctKey}\n`);
    expect(
      await run(
        buildConnectionSettings(sshd, { transport, knownHosts, sshArgs: ["-oHostKeyAlias=cluster"] }),
      ),
    ).toBe("in");
  });

  test("accept-new pins the key for other workers, and records it for strict runs", async () => {
    const pins = new Map<string, string>();
    const { run, write } = await createTestDialer({}, pins);
    const knownHosts = await write("known", `other ${wrongKey}`);
    expect(
      await run(buildConnectionSettings(sshd, { transport, knownHosts, hostKeyChecking: "accept-new" })),
    ).toBe("in");
    expect(pins).toEqual(new Map([[name, correctKey]]));
    expect(await readFile(knownHosts, "utf8")).toBe(`other ${wrongKey}\n${name} ${correctKey}\n`);
    expect(await run(buildConnectionSettings(sshd, { transport, knownHosts }))).toBe("in");
  });

  test("accept-new refuses a key other than the one that another worker pinned", async () => {
    const { run, write } = await createTestDialer({}, new Map([[name, wrongKey]]));
    const knownHosts = await write("known", "");
    const refused = run(
      buildConnectionSettings(sshd, { transport, knownHosts, hostKeyChecking: "accept-new" }),
    );
    await expect(refused).rejects.toMatchObject({ code: "host_key_changed" });
    expect(await readFile(knownHosts, "utf8")).toBe("");
  });

  test("with checking off, only a revoked key is refused", async () => {
    const { run, write } = await createTestDialer();
    const host = buildConnectionSettings(sshd, { transport, sshArgs: ["-o", "StrictHostKeyChecking no"] });
    expect(await run({ ...host, knownHosts: await write("changed", `${name} ${wrongKey}\n`) })).toBe("in");
    const refused = run({ ...host, knownHosts: await write("revoked", `@revoked * ${correctKey}\n`) });
    await expect(refused).rejects.toMatchObject({ code: "host_key_revoked" });
  });
});

test("a host known only by a key of another type is asked for that type", async () => {
  const rsa = await makeKey(join(await createTempDirectory(), "rsa"), { type: "rsa" });
  await using both = await startSshd({ config: [`HostKey ${rsa}`] });
  const { run, write } = await createTestDialer();
  const knownHosts = await write(
    "known",
    `other ${wrongKey}\n[${both.address(0)}]:${both.port} ${readPublicKey(rsa)}\n`,
  );
  hashKnownHosts(knownHosts);
  expect(await run(buildConnectionSettings(both, { knownHosts }))).toBe("in");
  const lacking = buildConnectionSettings(sshd, {
    knownHosts: await write("lacking", `${name} ${readPublicKey(rsa)}\n`),
  });
  await expect(run(lacking)).rejects.toMatchObject({ code: "host_key_changed" });
});

test("a host certificate is checked by OpenSSH", async () => {
  const { run, route, write, home } = await createTestDialer();
  const [authority, key] = await Promise.all([makeKey(join(home, "ca")), makeKey(join(home, "host"))]);
  execFileSync("ssh-keygen", [
    "-q",
    "-s",
    authority,
    "-h",
    "-I",
    "host",
    "-n",
    sshd.address(0),
    `${key}.pub`,
  ]);
  await using certified = await startSshd({ config: [`HostKey ${key}`, `HostCertificate ${key}-cert.pub`] });
  const host = buildConnectionSettings(certified, {
    knownHosts: await write("known", `@cert-authority * ${readPublicKey(authority)}\n`),
  });
  expect((await route(host)).notes).toEqual([expect.stringContaining("host certificates")]);
  expect(await run(host)).toBe("in");
});

test("a route's key changes when known_hosts is deleted", async () => {
  const { route, write } = await createTestDialer();
  const knownHosts = await write("known", `${name} ${correctKey}\n`);
  const { key } = await route(buildConnectionSettings(sshd, { knownHosts }));
  await rm(knownHosts);
  expect((await route(buildConnectionSettings(sshd, { knownHosts }))).key).not.toBe(key);
});

test("a route's key outlasts additions to known_hosts, but not a replaced or revoked key", async () => {
  const { route, write } = await createTestDialer();
  const getRouteKey = async (content: string) =>
    (await route(buildConnectionSettings(sshd, { knownHosts: await write("known", content) }))).key;
  const first = await getRouteKey(`${name} ${correctKey}\n`);
  expect(await getRouteKey(`${name} ${correctKey}\nother ${wrongKey}\n`)).toBe(first);
  const revoked = await getRouteKey(`${name} ${correctKey}\nother ${wrongKey}\n@revoked * ${correctKey}\n`);
  expect(new Set([first, revoked, await getRouteKey(`${name} ${wrongKey}\n`)]).size).toBe(3);
});
