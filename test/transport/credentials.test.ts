import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFile, copyFile, mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { type KeyOptions, makeKey, readPublicKey } from "../fleet/keys.ts";
import { type Sshd, startSshd } from "../fleet/sshd.ts";
import { createUser, isRoot, type User } from "../fleet/users.ts";
import {
  buildConnectionSettings,
  createTempDirectory,
  createTestDialer,
  runScript,
  transports,
} from "./dialer.ts";

let sshd: Sshd;
beforeAll(async () => {
  sshd = await startSshd({ config: ["PasswordAuthentication yes"] });
});
afterAll(() => sshd[Symbol.asyncDispose]());

const createUnauthorizedKey = async (options?: KeyOptions) =>
  makeKey(join(await createTempDirectory(), "key"), options);

async function createAuthorizedKey(options?: KeyOptions) {
  const key = await createUnauthorizedKey(options);
  await appendFile(join(sshd.dir, "authorized_keys"), `${readPublicKey(key)}\n`);
  return key;
}

async function startAgent(...keys: string[]) {
  const socket = join(await createTempDirectory(), "agent");
  const agent = spawn("ssh-agent", ["-D", "-a", socket]);
  onTestFinished(() => void agent.kill());
  await once(agent.stdout, "data");
  execFileSync("ssh-add", ["-q", ...keys], {
    env: { ...process.env, SSH_AUTH_SOCK: socket },
    stdio: "ignore",
  });
  return socket;
}

async function createCertifiedKey() {
  const [authority, key] = await Promise.all([createUnauthorizedKey(), createUnauthorizedKey()]);
  execFileSync("ssh-keygen", ["-q", "-s", authority, "-I", "test", "-n", sshd.user, `${key}.pub`]);
  await appendFile(join(sshd.dir, "authorized_keys"), `cert-authority ${readPublicKey(authority)}\n`);
  return key;
}

describe.each(transports)("logging in over %s", (transport) => {
  test.each(["rsa", "ecdsa"] as const)("with a key of type %s, from a file or the agent", async (type) => {
    const { run, origin } = await createTestDialer();
    const keyFile = await createAuthorizedKey({ type });
    expect(await run(buildConnectionSettings(sshd, { transport, keyFile }))).toBe("in");
    origin.env.SSH_AUTH_SOCK = await startAgent(await createUnauthorizedKey(), keyFile);
    expect(await run(buildConnectionSettings(sshd, { transport, keyFile: undefined }))).toBe("in");
  });

  test("with the default key in ~/.ssh, or one named relative to the run's directory", async () => {
    const { run, home } = await createTestDialer();
    await mkdir(join(home, ".ssh"));
    await copyFile(sshd.keyFile, join(home, ".ssh/id_ed25519"));
    expect(await run(buildConnectionSettings(sshd, { transport, keyFile: undefined }))).toBe("in");
    expect(await run(buildConnectionSettings(sshd, { transport, keyFile: ".ssh/id_ed25519" }))).toBe("in");
  });

  test("with an encrypted key, given its passphrase", async () => {
    const { run } = await createTestDialer();
    const host = buildConnectionSettings(sshd, {
      transport,
      keyFile: await createAuthorizedKey({ passphrase: "open sesame" }),
    });
    expect(await run({ ...host, keyPassphrase: "open sesame" })).toBe("in");
    await expect(run(host)).rejects.toMatchObject({
      retry: "never",
      message: expect.stringContaining("is encrypted"),
    });
    await expect(run({ ...host, keyPassphrase: "barley" })).rejects.toThrow(
      "does not open with this passphrase",
    );
  });

  test("IdentitiesOnly picks one key from a full agent", async () => {
    const { run } = await createTestDialer();
    const unauthorizedKeys = await Promise.all(Array.from({ length: 7 }, () => createUnauthorizedKey()));
    const agent = ["-o", `IdentityAgent=${await startAgent(...unauthorizedKeys, sshd.keyFile)}`];
    const host = buildConnectionSettings(sshd, { transport, keyFile: undefined });
    await expect(run({ ...host, sshArgs: agent })).rejects.toMatchObject({
      code: "auth_failed",
      retry: "never",
    });
    expect(
      await run({ ...host, sshArgs: [...agent, "-oIdentitiesOnly=yes", "-i", `${sshd.keyFile}.pub`] }),
    ).toBe("in");
  });

  test("the default key in ~/.ssh comes first, though it is the agent's ninth", async () => {
    const { run, origin, write } = await createTestDialer();
    const keyFile = await createAuthorizedKey();
    const unauthorizedKeys = await Promise.all(Array.from({ length: 8 }, () => createUnauthorizedKey()));
    origin.env.SSH_AUTH_SOCK = await startAgent(...unauthorizedKeys, keyFile);
    execFileSync("ssh-keygen", ["-q", "-p", "-a", "1", "-N", "locked", "-f", keyFile]);
    await write(".ssh/id_ed25519.pub", readPublicKey(keyFile));
    expect(await run(buildConnectionSettings(sshd, { transport, keyFile: undefined }))).toBe("in");
    await write(".ssh/id_ed25519", await readFile(keyFile));
    expect(await run(buildConnectionSettings(sshd, { transport, keyFile: undefined }))).toBe("in");
  });

  test("any key of the agent's is reached if the host allows enough tries, with or without a password", async () => {
    await using lenient = await startSshd({ config: ["MaxAuthTries 9"] });
    const { run, origin } = await createTestDialer();
    const unauthorizedKeys = await Promise.all(Array.from({ length: 8 }, () => createUnauthorizedKey()));
    origin.env.SSH_AUTH_SOCK = await startAgent(...unauthorizedKeys, lenient.keyFile);
    for (const password of [undefined, "unused"]) {
      expect(await run(buildConnectionSettings(lenient, { transport, keyFile: undefined, password }))).toBe(
        "in",
      );
    }
  });

  test("the agent is forwarded only on request", async () => {
    const { run, origin } = await createTestDialer();
    origin.env.SSH_AUTH_SOCK = await startAgent(sshd.keyFile);
    expect(await run(buildConnectionSettings(sshd, { transport }), "ssh-add -L")).toBe("");
    expect(await run(buildConnectionSettings(sshd, { transport, sshArgs: ["-A"] }), "ssh-add -L")).toContain(
      readPublicKey(sshd.keyFile),
    );
  });

  test("a refused key is final, and a missing one is found before connecting", async () => {
    const { run, route } = await createTestDialer();
    const refused = run(buildConnectionSettings(sshd, { transport, keyFile: await createUnauthorizedKey() }));
    await expect(refused).rejects.toMatchObject({ code: "auth_failed", retry: "never" });
    await expect(
      route(buildConnectionSettings(sshd, { transport, keyFile: "nowhere" })),
    ).rejects.toMatchObject({
      code: "key_missing",
    });
  });
});

describe.skipIf(!isRoot)("passwords (only root can make the user)", () => {
  const password = `it's a "$ecret" ü`;
  let user: User;
  let pam: Sshd;
  beforeAll(async () => {
    user = await createUser({ password });
    pam = await startSshd({ config: ["UsePAM yes", "KbdInteractiveAuthentication yes"] });
  });
  afterAll(() => Promise.all([user[Symbol.asyncDispose](), pam[Symbol.asyncDispose]()]));

  describe.each(transports)("over %s", (transport) => {
    const login = (server: Sshd) =>
      buildConnectionSettings(server, { transport, user: user.name, keyFile: undefined, password });
    const countFailures = () => sshd.log().split(`Failed password for ${user.name}`).length;

    test("a password logs in, and shows in no process's arguments or environment", async () => {
      const { connect, route } = await createTestDialer();
      expect(await runScript(await connect(login(sshd)), "id -un")).toBe(user.name);
      const pids = (await readdir("/proc")).filter((entry) => /^\d+$/.test(entry));
      const files = pids.flatMap((pid) => [`/proc/${pid}/cmdline`, `/proc/${pid}/environ`]);
      const seen = await Promise.all(files.map((file) => readFile(file, "utf8").catch(() => "")));
      expect(seen.some((text) => text.includes(password))).toBe(false);
      expect((await route(login(sshd))).key).not.toBe((await route({ ...login(sshd), password: "x" })).key);
    });

    test("a password answers a keyboard-interactive prompt", async () => {
      expect(await (await createTestDialer()).run(login(pam), "id -un")).toBe(user.name);
    });

    test("a wrong answer to that prompt is final", async () => {
      const refused = (await createTestDialer()).run({ ...login(pam), password: "wrong" });
      await expect(refused).rejects.toMatchObject({ code: "auth_failed", retry: "never" });
    });

    test("a wrong password is sent once", async () => {
      const before = countFailures();
      const refused = (await createTestDialer()).run({ ...login(sshd), password: "wrong" });
      await expect(refused).rejects.toMatchObject({ code: "auth_failed", retry: "never" });
      expect(countFailures() - before).toBe(1);
    });

    test("a host whose key differs from the pinned one never receives the password", async () => {
      const pins = new Map([[`[${sshd.address(0)}]:${sshd.port}`, readPublicKey(sshd.keyFile)]]);
      const { run } = await createTestDialer({}, pins);
      const before = [sshd.logins(), countFailures()];
      const refused = run({ ...login(sshd), knownHosts: "/dev/null", hostKeyChecking: "accept-new" });
      await expect(refused).rejects.toMatchObject({ code: "host_key_changed" });
      expect([sshd.logins(), countFailures()]).toEqual(before);
    });

    test("a host can ask for a key and then a password", async () => {
      const config = ["PasswordAuthentication yes", "AuthenticationMethods publickey,password"];
      await using strict = await startSshd({ config });
      const { run, origin } = await createTestDialer();
      origin.env.SSH_AUTH_SOCK = await startAgent(strict.keyFile);
      expect(await run(login(strict))).toBe("in");
    });
  });

  test("a full agent does not use up the tries before the password", async () => {
    const { run, origin } = await createTestDialer();
    origin.env.SSH_AUTH_SOCK = await startAgent(
      ...(await Promise.all(Array.from({ length: 7 }, () => createUnauthorizedKey()))),
    );
    expect(await run(buildConnectionSettings(sshd, { user: user.name, keyFile: undefined, password }))).toBe(
      "in",
    );
  });
});

describe("OpenSSH is chosen, with a note,", () => {
  test("for a certificate beside the key, unless ssh2 was asked for", async () => {
    const { run, route } = await createTestDialer();
    const host = buildConnectionSettings(sshd, { keyFile: await createCertifiedKey() });
    expect((await route(host)).notes).toEqual([expect.stringMatching(/OpenSSH.*certificates/)]);
    expect(await run(host)).toBe("in");
    await expect(route({ ...host, transport: "ssh2" })).rejects.toMatchObject({ code: "needs_openssh" });
  });

  test("for a certificate in the agent", async () => {
    const { run, origin } = await createTestDialer();
    const key = await createCertifiedKey();
    origin.env.SSH_AUTH_SOCK = await startAgent(key);
    await rm(key);
    expect(await run(buildConnectionSettings(sshd, { keyFile: undefined }))).toBe("in");
  });

  test("for a PKCS#8 key", async () => {
    const keyFile = await createAuthorizedKey({ type: "ecdsa" });
    execFileSync("ssh-keygen", ["-q", "-p", "-m", "PKCS8", "-N", "", "-f", keyFile]);
    expect(await (await createTestDialer()).run(buildConnectionSettings(sshd, { keyFile }))).toBe("in");
  });

  test("for an option that we do not know, which it then validates", async () => {
    const refused = (await createTestDialer()).run(
      buildConnectionSettings(sshd, { sshArgs: ["-o", "Usr=ana"] }),
    );
    await expect(refused).rejects.toMatchObject({
      code: "bad_ssh_setting",
      message: expect.stringContaining("usr"),
    });
  });

  test("for an ssh executable, which must exist", async () => {
    const { run, write } = await createTestDialer();
    const sshExecutable = await write("my ssh", '#!/bin/sh\nexec ssh "$@"\n', 0o700);
    expect(await run(buildConnectionSettings(sshd, { sshExecutable }))).toBe("in");
    await expect(
      run(buildConnectionSettings(sshd, { sshExecutable: `${sshExecutable}2` })),
    ).rejects.toMatchObject({
      code: "openssh_missing",
    });
  });
});
