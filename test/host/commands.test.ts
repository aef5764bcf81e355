import { randomBytes } from "node:crypto";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { waitUntil } from "../fleet/wait-until.ts";
import { createJobFile } from "./client.ts";
import { createMachine, shells } from "./machine.ts";

describe.each(shells)("under %s", (shell) => {
  test("a command's output, exit code and notes come back, and no process stays", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const jobResult = await client.run("hw_add_note 'two words'; echo 'out  é'; printf err >&2; exit 3");
    expect(jobResult).toMatchObject({ rc: 3, stdout: "out  é\n", stderr: "err", notes: ["two words"] });
    expect(jobResult.outputLost).toBe(false);
    await waitUntil(() => machine.jobProcesses().length === 0);
  });

  test("a job notifies the session that launched it", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = await client.start("mkfifo latch; echo up; read line <latch");
    const exitNotification = client.waitForExitNotification(job);
    writeFileSync(join(machine.home, "latch"), "\n");
    await exitNotification;
    expect(await client.poll(job, true)).toMatchObject({ kind: "exited", exit: { rc: 0 } });
  });

  test("a job outlives its connection, and notifies the session that takes it over", async () => {
    const machine = createMachine(shell);
    const first = await machine.connect();
    const job = await first.start("mkfifo latch; echo up; read line <latch; echo done");
    first.session.close();
    const second = await machine.connect();
    expect(await second.poll(job)).toEqual({ kind: "running" });
    const exitNotification = second.waitForExitNotification(job);
    writeFileSync(join(machine.home, "latch"), "\n");
    await exitNotification;
    expect(await second.waitForResult(job)).toMatchObject({ rc: 0, stdout: "up\ndone\n" });
  });

  test("exits 124, 137 and 255 are only exit codes, and a signal is a signal", async () => {
    const client = await createMachine(shell).connect();
    for (const rc of [124, 137, 143, 255]) {
      const jobResult = await client.run(`exit ${rc}`, { timeLimit: 600 });
      expect([jobResult.rc, jobResult.stopped]).toEqual([rc, undefined]);
    }
    expect(await client.run("kill -KILL $$")).toMatchObject({ rc: -9, stderr: "" });
  });

  test("a command that kills its own process group still has a result", async () => {
    const client = await createMachine(shell).connect();
    expect(await client.run("echo a; kill 0", { timeLimit: 600 })).toMatchObject({ rc: -15, stdout: "a\n" });
    expect(await client.run("echo b; kill -KILL 0")).toMatchObject({ rc: -9, stdout: "b\n" });
  });

  test("a daemon that a command leaves lives on, and does not hold up the result", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const quiet = await client.run("sleep 600 >/dev/null 2>&1 & echo $!", { timeLimit: 600 });
    await waitUntil(() => String(machine.jobProcesses()) === quiet.stdout.trim());

    const job = await client.start("sleep 600 & echo $!");
    await waitUntil(async () => (await client.poll(job)).kind === "draining");
    expect(await client.poll(job, true)).toMatchObject({ kind: "exited", exit: { rc: 0 } });
    await client.session.cancel(job, job);
    expect(machine.jobProcesses()).toContain(Number(await client.readStdout(job)));
  });

  test("a command that reads stdin gets nothing, and takes no request from the session", async () => {
    const client = await createMachine(shell).connect();
    expect(await client.run("cat; read line; echo $?")).toMatchObject({ rc: 0, stdout: "1\n" });
  });

  test("writing to /dev/stderr and /dev/stdout by name loses nothing", async () => {
    const client = await createMachine(shell).connect();
    const jobResult = await client.run("for n in 1 2; do echo e$n >/dev/stderr; echo o$n >/dev/stdout; done");
    expect(jobResult).toMatchObject({ stdout: "o1\no2\n", stderr: "e1\ne2\n" });
  });

  test("a job sees its names, the user's umask and default signals, and no internal variables or descriptors", async () => {
    const client = await createMachine(shell).connect();
    const host = `it's "a" $(host)\n`;
    const { stdout } = await client.run("env; umask; cat /proc/self/status; ls /proc/self/fd", {
      host,
      run: "r1",
      timeLimit: 600,
    });
    expect(stdout).toContain(`HOSTWAVE_HOST=${host}\n`);
    expect(stdout).toMatch(/^HOSTWAVE_RUN=r1$/m);
    expect(stdout).toMatch(/^HOSTWAVE_JID=r1\.0\.0$/m);
    expect(stdout).toContain(`\n${process.umask().toString(8).padStart(4, "0")}\n`);
    expect(stdout).toMatch(/^SigIgn:\t0+$/m);
    expect(stdout).not.toContain("hw_");
    // ls opens 3 itself.
    expect(stdout.match(/^\d$/gm)).toEqual(["0", "1", "2", "3"]);
  });

  test("a job has the user's own locale", async () => {
    const machine = createMachine(shell);
    expect((await (await machine.connect()).run("env")).stdout).not.toContain("LC_ALL");
    machine.env.LC_ALL = "C.UTF-8";
    expect((await (await machine.connect()).run("env")).stdout).toContain("LC_ALL=C.UTF-8\n");
  });

  test("a job whose process has an awkward name can still be stopped", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = await client.start(`printf 'a) Z\\n) 1 (' >/proc/$$/comm; echo up; sleep 600; exit`);
    await client.session.cancel(job, job);
    expect(await client.waitForResult(job)).toMatchObject({ stopped: "cancel" });
  });

  test("a job's files arrive exact and private, and go when it ends", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => (byte + 45) % 256));
    const contents = [everyByte, randomBytes(1_000_000), Buffer.alloc(0)];
    for (const [index, bytes] of contents.entries()) writeFileSync(join(machine.home, `${index}`), bytes);
    const text = 'for n in 0 1 2; do cmp $n "$hw_files.$n" && ls -l "$hw_files.$n"; done';
    const jobResult = await client.run(text, {}, contents.map(createJobFile));
    expect(jobResult.stdout.match(/^-rw-------/gm)).toHaveLength(3);
    const { dir } = client.identity;
    expect(readdirSync(dir).filter((name) => name.includes(".in-"))).toEqual([]);
    for (const name of [".", ...readdirSync(dir)]) expect(statSync(join(dir, name)).mode & 0o077).toBe(0);
  });

  test("a script past the limit on arguments runs, and one with a syntax error fails alone", async () => {
    const client = await createMachine(shell).connect();
    expect(await client.run(`x=${"a".repeat(200_000)}; echo \${#x}`)).toMatchObject({ stdout: "200000\n" });
    const broken = await client.run("echo 'unclosed");
    expect(broken.rc).toBeGreaterThan(0);
    expect(broken.stderr).toMatch(/unterminated|unexpected EOF/i);
  });
});
