import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Sshd, startSshd } from "../fleet/sshd.ts";
import { buildConnectionSettings, createTempDirectory, createTestDialer, transports } from "./dialer.ts";

let sshd: Sshd;
beforeAll(async () => {
  sshd = await startSshd();
});
afterAll(() => sshd[Symbol.asyncDispose]());

const createRestrictedDialer = () => createTestDialer({ allowLocal: false });
const localNotAllowed = {
  code: "local_not_allowed",
  retry: "never",
  message: expect.stringContaining("--allow-local"),
};

test("without --allow-local, a run gets no local connection and no ssh executable of its own", async () => {
  const { route } = await createRestrictedDialer();
  await expect(route({ address: "here", transport: "local" })).rejects.toMatchObject(localNotAllowed);
  await expect(route(buildConnectionSettings(sshd, { sshExecutable: "true" }))).rejects.toMatchObject(
    localNotAllowed,
  );
});

describe.each(transports)("without --allow-local, over %s", (transport) => {
  test.each([
    "ProxyCommand=true",
    "proxycommand true",
    "LocalCommand=true",
    "KnownHostsCommand=true",
    "PKCS11Provider=library.so",
    "SmartcardDevice=library.so",
    "SecurityKeyProvider=library.so",
    "XAuthLocation=true",
    "ForwardAgent=some.sock",
  ])("a run may not set %s, as an argument or in a config of its choosing", async (line) => {
    const { route, write } = await createRestrictedDialer();
    await expect(
      route(buildConnectionSettings(sshd, { transport, sshArgs: ["-o", line] })),
    ).rejects.toMatchObject(localNotAllowed);
    const sshConfig = await write("outer", `Include ${await write("inner", line)}`);
    await expect(route(buildConnectionSettings(sshd, { transport, sshConfig }))).rejects.toMatchObject(
      localNotAllowed,
    );
    await expect(
      route(buildConnectionSettings(sshd, { transport, sshArgs: ["-F", sshConfig] })),
    ).rejects.toMatchObject(localNotAllowed);
  });

  test("a run's Match exec is refused without being run, and so is its jump host's ProxyCommand", async () => {
    const { route, write, home } = await createRestrictedDialer();
    const sshConfig = await write("config", `Match exec "touch ${home}/ran"\n User ana`);
    await expect(route(buildConnectionSettings(sshd, { transport, sshConfig }))).rejects.toMatchObject(
      localNotAllowed,
    );
    expect(existsSync(join(home, "ran"))).toBe(false);
    const jumping = buildConnectionSettings(sshd, {
      transport,
      sshArgs: ["-J", "gate"],
      sshConfig: await write("jump", "Host gate\n ProxyCommand true"),
    });
    await expect(route(jumping)).rejects.toMatchObject(localNotAllowed);
  });

  test("the usual options and a jump host are allowed", async () => {
    const { run } = await createRestrictedDialer();
    const sshArgs = `-C -o ControlMaster=auto -o ControlPersist=60s -J 127.0.0.1:${sshd.port}`.split(" ");
    expect(await run(buildConnectionSettings(sshd, { transport, sshArgs }))).toBe("in");
  });

  test("the worker's own config may run commands, but a run's names cannot add to them", async () => {
    const { run, route, write, home } = await createRestrictedDialer();
    const ssh = `ssh -F none -i ${sshd.keyFile} -o UserKnownHostsFile=${sshd.knownHosts} -p %p`;
    await write(".ssh/config", `Match exec "touch ${home}/ran-%r"\n ProxyCommand ${ssh} -W %h:%p 127.0.0.1`);
    expect(await run(buildConnectionSettings(sshd, { transport }))).toBe("in");
    expect(existsSync(join(home, `ran-${sshd.user}`))).toBe(true);
    const names = ["a;b", "a b", "$(b)", "$b", "`b`", "-oX", "a\nb"];
    for (const changes of names.flatMap((name) => [{ address: name }, { user: name }])) {
      await expect(route(buildConnectionSettings(sshd, { transport, ...changes }))).rejects.toMatchObject({
        code: "bad_ssh_setting",
      });
    }
  });

  test("accept-new writes to no file that a run has named", async () => {
    const { run, write } = await createRestrictedDialer();
    const knownHosts = await write("profile", "");
    expect(
      await run(buildConnectionSettings(sshd, { transport, knownHosts, hostKeyChecking: "accept-new" })),
    ).toBe("in");
    expect(await readFile(knownHosts, "utf8")).toBe("");
  });
});

test("without --allow-local, a run's HOME does not choose the worker's config", async () => {
  const { route, origin } = await createRestrictedDialer();
  const elsewhere = await createTestDialer();
  await elsewhere.write(".ssh/config", "User from-the-run");
  origin.env.HOME = elsewhere.home;
  expect((await elsewhere.route({ address: "web" })).key).toMatch(/^from-the-run@/);
  expect((await route({ address: "web" })).key).not.toMatch(/^from-the-run@/);
});

test("a file that is no SSH config is refused without being quoted", async () => {
  const { route, write } = await createRestrictedDialer();
  const error = await route({
    address: "web",
    sshConfig: await write("private", "ana:hunter2:19000\n"),
  }).catch((e) => e);
  expect(error.message).toMatch(/private:1: expected a keyword and a value\.$/);
  await expect(route({ address: "web", sshConfig: await createTempDirectory() })).rejects.toThrow(
    "is a directory",
  );
});
