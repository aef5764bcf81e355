import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Sshd, startSshd } from "../fleet/sshd.ts";
import { createUser, isRoot } from "../fleet/users.ts";
import { Client, createJobFile } from "./client.ts";
import { openSshConnection } from "./connection.ts";
import { findProgram } from "./machine.ts";

const NOISE = `/bin/sh -c 'printf "Welcome"; printf "no newline" >&2'\n`;

describe.skipIf(!isRoot)("over ssh (needs root, to make users)", () => {
  let sshd: Sshd;
  beforeAll(async () => {
    sshd = await startSshd();
  });
  afterAll(() => sshd[Symbol.asyncDispose]());

  test.for([
    ["bash", ".bashrc"],
    ["tcsh", ".tcshrc"],
    ["zsh", ".zshenv"],
    ["fish", ".config/fish/config.fish"],
  ])(
    "a %s login whose start-up file prints gets exact results and exit notifications",
    async ([name, file], { skip }) => {
      skip(!findProgram(name), `${name} is not installed`);
      await using user = await createUser({ shell: findProgram(name) });
      mkdirSync(dirname(join(user.home, file)), { recursive: true });
      writeFileSync(join(user.home, file), NOISE);
      const client = await Client.open(await openSshConnection(sshd, user.name));

      const bytes = randomBytes(50_000);
      const { output, stderr } = await client.run('cat "$hw_files.0"', {}, [createJobFile(bytes)]);
      expect([output.stdout.head.equals(bytes), stderr]).toEqual([true, ""]);

      const job = await client.start("echo up; sleep 600");
      const exitNotification = client.waitForExitNotification(job);
      await client.session.cancel(job, job);
      await exitNotification;
    },
  );

  test("a start-up file that prompts does not consume the first request", async () => {
    await using user = await createUser({ shell: findProgram("bash") });
    writeFileSync(join(user.home, ".bashrc"), 'printf "Update now? "; read -r answer\n');
    const client = await Client.open(await openSshConnection(sshd, user.name));
    expect(await client.run("echo ok")).toMatchObject({ stdout: "ok\n" });
  });

  test("a login that gives no shell says what it printed", async () => {
    await using user = await createUser({ shell: "/usr/sbin/nologin" });
    await expect(Client.open(await openSshConnection(sshd, user.name))).rejects.toThrow(
      /account is currently not available/,
    );
  });

  test("a read-only home is refused, and serves once the job directory is elsewhere", async () => {
    await using user = await createUser();
    const elsewhere = join(sshd.dir, "scratch");
    mkdirSync(elsewhere);
    chmodSync(elsewhere, 0o1777);
    chmodSync(user.home, 0o555);
    const connection = await openSshConnection(sshd, user.name);
    await expect(Client.open(connection)).rejects.toMatchObject({ code: "job_dir_unwritable" });
    const client = await Client.open(connection, { jobDir: join(elsewhere, "jobs") });
    expect(await client.run("pwd")).toMatchObject({ stdout: `${user.home}\n` });
  });
});
