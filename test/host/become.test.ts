import { execFileSync, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { type Sshd, startSshd } from "../fleet/sshd.ts";
import { createUser, isRoot, type User } from "../fleet/users.ts";
import { Client, createJobFile } from "./client.ts";
import { openSshConnection } from "./connection.ts";
import { findProgram } from "./machine.ts";

const secret = randomBytes(8).toString("hex");
const password = `it's "$(${secret})" \\ é`;

describe.skipIf(!isRoot || !findProgram("sudo"))("through sudo (needs root, to make users)", () => {
  let sshd: Sshd;
  let passwordlessUser: User;
  let passwordUser: User;
  let other: User;

  beforeAll(async () => {
    sshd = await startSshd();
    passwordlessUser = await createUser({ sudo: "ALL=(ALL) NOPASSWD: ALL" });
    passwordUser = await createUser({ sudo: "ALL=(ALL) ALL", password });
    other = await createUser({ shell: "/usr/sbin/nologin" });
  });

  afterAll(async () => {
    for (const resource of [sshd, passwordlessUser, passwordUser, other])
      await resource?.[Symbol.asyncDispose]();
  });

  const connect = async (login: User, become?: { user: string; password?: string }, jobDir?: string) =>
    Client.open(await openSshConnection(sshd, login.name), { become, jobDir });

  test("a job of another user can be polled, read, cancelled and cleaned from a later session", async () => {
    const first = await connect(passwordlessUser, { user: other.name });
    expect(first.identity).toMatchObject({ user: other.name, dir: join(other.home, ".hostwave/jobs") });
    const job = await first.start("id -un; sleep 600");
    first.session.close();

    const second = await connect(passwordlessUser, { user: other.name });
    expect(await second.poll(job)).toEqual({ kind: "running" });
    const exitNotification = second.waitForExitNotification(job);
    await second.session.cancel(job, job);
    await exitNotification;
    expect(await second.waitForResult(job)).toMatchObject({ stopped: "cancel", stdout: `${other.name}\n` });
    expect(await second.session.clean(job)).toBe("cleaned");
  });

  test("the password is in no argument list, environment, file or output", async () => {
    const client = await connect(passwordUser, { user: other.name, password });
    const job = client.createJob();
    const large = createJobFile(Buffer.alloc(100_000));
    await client.launch(job, 'wc -c <"$hw_files.0"; env; cat', [large]);
    const jobResult = await client.waitForResult(job);
    expect(jobResult.stdout).toMatch(/^100000\n/);
    expect(jobResult.stdout + jobResult.stderr).not.toContain(secret);

    const running = await client.start("echo up; sleep 600");
    const pids = String(execFileSync("ps", ["-o", "pid=", "-U", `${passwordUser.uid},${other.uid}`])).match(
      /\d+/g,
    );
    const exposed = pids
      .flatMap((pid) => [`/proc/${pid}/cmdline`, `/proc/${pid}/environ`])
      .map(readFileOrEmpty);
    expect(exposed.join()).toContain(`HOSTWAVE_JID=${running.jid}`);
    expect(String(execFileSync("ps", ["-Awwo", "args="])).includes(secret)).toBe(false);
    expect(exposed.filter((text) => text.includes(secret))).toEqual([]);
    expect(
      spawnSync("grep", ["-rqf", "-", passwordUser.home, other.home, sshd.dir], { input: secret }).status,
    ).toBe(1);
  });

  test("the system's ssh carries a password, a large file and a become error too", async () => {
    const connection = await openSshConnection(sshd, passwordUser.name, "openssh");
    const missing = Client.open(connection, { become: { user: other.name } });
    await expect(missing).rejects.toMatchObject({ code: "become_password_missing" });
    const client = await Client.open(connection, { become: { user: other.name, password } });
    const jobResult = await client.run('wc -c <"$hw_files.0"', {}, [createJobFile(Buffer.alloc(5_000_000))]);
    expect(jobResult.stdout).toBe("5000000\n");
  });

  test("a password that sudo does not ask for is never sent", async () => {
    const client = await connect(passwordlessUser, {
      user: other.name,
      password: `touch ${other.home}/leaked`,
    });
    expect(await client.run("id -un")).toMatchObject({ stdout: `${other.name}\n` });
    expect(readdirSync(other.home)).not.toContain("leaked");
  });

  test.each([
    ["wrong", "become_password_wrong"],
    ["two\nlines", "become_password_wrong"],
    [undefined, "become_password_missing"],
  ])("the password %j is refused as %s", async (candidate, code) => {
    await expect(connect(passwordUser, { user: "root", password: candidate })).rejects.toMatchObject({
      code,
    });
  });

  test("sudo's own reason is passed on", async () => {
    await expect(connect(passwordlessUser, { user: "no-such-user" })).rejects.toMatchObject({
      code: "become_failed",
      message: expect.stringMatching(/unknown user.*no-such-user/),
    });
  });

  test("a job directory that root uses first still serves the login itself", async () => {
    const jobDir = join(passwordlessUser.home, "deep/jobs");
    const root = await connect(passwordlessUser, { user: "root" }, jobDir);
    expect(await root.run("id -u")).toMatchObject({ stdout: "0\n" });
    expect(statSync(root.identity.dir)).toMatchObject({ uid: 0, mode: 0o40700 });
    const loginClient = await connect(passwordlessUser, undefined, jobDir);
    expect(await loginClient.run("id -u")).toMatchObject({ stdout: `${passwordlessUser.uid}\n` });
  });

  test("a user who cannot write at home gets a private directory in /var/tmp", async () => {
    await using readOnlyHomeUser = await createUser();
    const fallbackDirectory = `/var/tmp/hostwave-${readOnlyHomeUser.uid}`;
    onTestFinished(() => rmSync(fallbackDirectory, { recursive: true, force: true }));
    execFileSync("chown", ["root", readOnlyHomeUser.home]);
    const client = await connect(passwordlessUser, { user: readOnlyHomeUser.name });
    expect(client.identity.dir).toBe(fallbackDirectory);
    expect(await client.run("echo ok")).toMatchObject({ stdout: "ok\n" });
  });
});

function readFileOrEmpty(path: string) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
