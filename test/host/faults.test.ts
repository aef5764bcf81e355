import { spawn } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { waitUntil } from "../fleet/wait-until.ts";
import { Client, createJobFile } from "./client.ts";
import {
  createMachine,
  createNamespaceWrapper,
  editLog,
  hasNamespaces,
  joinNamespaceWrapper,
  readJobPids,
  shells,
} from "./machine.ts";

describe.each(shells)("under %s", (shell) => {
  test("with its supervisor killed a job runs on, and is gone only once the command is", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = client.createJob();
    const text = "echo >>executions; mkfifo latch; echo up; read line <latch";
    await client.launch(job, text, [createJobFile(Buffer.from("secret"))]);
    await waitUntil(() => client.readStdout(job));
    process.kill(readJobPids(job).supervisor, "SIGKILL");
    expect(await client.launch(job, text)).toEqual({ kind: "running" });
    writeFileSync(join(machine.home, "latch"), "\n");
    expect(await client.waitForResult(job)).toMatchObject({ kind: "gone", reason: "killed", stdout: "up\n" });
    expect(await client.launch(job, text)).toMatchObject({ kind: "gone" });
    expect(machine.starts()).toBe(1);
    expect(readdirSync(job.dir).filter((name) => name.includes(".in-"))).toEqual([]);
  });

  test("a job can be cancelled with its supervisor killed", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = await client.start("echo up; sleep 600");
    process.kill(readJobPids(job).supervisor, "SIGKILL");
    await client.session.cancel(job, job);
    expect(await client.waitForResult(job)).toMatchObject({ stopped: "cancel", rc: -15 });
    await waitUntil(() => machine.jobProcesses().length === 0);
  });

  test("a reused pid is neither taken for the job nor signalled", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = await client.start("echo up; sleep 600");
    const { supervisor, leader } = readJobPids(job);
    for (const pid of [supervisor, leader]) process.kill(-pid, "SIGKILL");
    // Start times are counted in hundredths of a second.
    const { clock } = await client.session.inspect(undefined);
    await waitUntil(async () => (await client.session.inspect(undefined)).clock > clock + 0.02);
    const unrelatedProcess = spawn("cat", { detached: true });
    onTestFinished(() => void unrelatedProcess.kill());
    editLog(job, (log) =>
      log.replace(new RegExp(` (${supervisor}|${leader}):`, "g"), ` ${unrelatedProcess.pid}:`),
    );

    expect(await client.session.cancel(job, job)).toMatchObject({ kind: "gone", reason: "killed" });
    unrelatedProcess.stdin.end("alive");
    expect(String(await unrelatedProcess.stdout.toArray())).toBe("alive");
  });

  test("a record that a full disk cut short does not count", async () => {
    const client = await createMachine(shell).connect();
    const job = client.createJob();
    writeFileSync(join(job.dir, `${job.jid}.log`), "\nwithdrawn 1");
    await client.launch(job, "echo ran");
    expect(await client.waitForResult(job)).toMatchObject({ rc: 0, stdout: "ran\n" });
  });

  test("output that a crash kept from the disk is marked as lost", async () => {
    const client = await createMachine(shell).connect();
    const job = await client.start("echo precious");
    await client.waitForResult(job);
    truncateSync(join(job.dir, `${job.jid}.out`), 4);
    expect(await client.waitForResult(job)).toMatchObject({ rc: 0, stdout: "prec", outputLost: true });
  });

  test("a job directory that cannot be created is rejected, with an error that names hostwave_job_dir", async () => {
    const machine = createMachine(shell);
    writeFileSync(join(machine.home, ".hostwave"), "");
    await expect(machine.connect()).rejects.toMatchObject({
      code: "job_dir_unwritable",
      message: expect.stringContaining("hostwave_job_dir"),
    });
  });

  test("a job directory may have any name, and one that others can write in is not used as it is", async () => {
    const machine = createMachine(shell);
    const name = `it's a "[dir]*" $(echo >>executions)`;
    const client = await machine.connect({ jobDir: `~/${name}/` });
    expect(client.identity.dir).toBe(join(machine.home, name));
    expect((await client.run("head -c 5000 /dev/zero")).output.stdout.size).toBe(5000);
    expect(machine.starts()).toBe(0);

    const open = join(machine.home, "open");
    mkdirSync(open);
    chmodSync(open, 0o1777);
    expect((await client.session.inspect(open)).dir).toBe(join(open, `hostwave-${process.getuid()}`));
  });

  describe.skipIf(!hasNamespaces)("in namespaces (skipped where this user may have none)", () => {
    test("after a reboot a running job is gone, an ended one keeps its result, and none starts again", async () => {
      const machine = createMachine(shell);
      const before = await machine.connect();
      const running = await before.start("echo >>executions; echo up; sleep 600");
      const ended = await before.start("echo done");
      await before.waitForResult(ended);

      const reboot = "echo new-boot >boot_id && mount --bind boot_id /proc/sys/kernel/random/boot_id";
      const after = await Client.open(machine.createConnection(createNamespaceWrapper(reboot)));
      expect(after.identity.boot).toBe("new-boot");
      expect(await after.launch(running, "echo >>executions")).toMatchObject({
        kind: "gone",
        reason: "rebooted",
      });
      expect(await after.session.cancel(running, running)).toMatchObject({ kind: "gone" });
      expect(await after.waitForResult(ended)).toMatchObject({ rc: 0, stdout: "done\n" });
      expect(await before.poll(running)).toEqual({ kind: "running" });
      expect(machine.starts()).toBe(1);
    });

    test("on a host whose clock is an hour ahead, expiry goes by that clock", async () => {
      const machine = createMachine(shell);
      const here = await machine.connect();
      const ahead = await Client.open(
        machine.createConnection(createNamespaceWrapper("true", "-T", "--boottime=3600", "--fork")),
      );
      expect(ahead.identity.clock).toBeGreaterThanOrEqual(here.identity.clock + 3600);
      expect(await ahead.launch(here.createJob(), "true")).toMatchObject({ code: "launch_expired" });
      expect(await ahead.run("echo ok", { timeLimit: 600 })).toMatchObject({ rc: 0, stdout: "ok\n" });
    });

    test("a job directory that has become read-only refuses a launch", async () => {
      const machine = createMachine(shell);
      await machine.connect();
      const client = await Client.open(
        machine.createConnection(createNamespaceWrapper("mount --bind -o ro .hostwave .hostwave")),
      );
      const job = client.createJob();
      const rejection = { code: "job_dir_unwritable" };
      expect(await client.launch(job, "echo >>executions")).toMatchObject(rejection);
      await expect(client.session.withdraw(job, job)).rejects.toMatchObject(rejection);
      await expect(client.session.runDiagnostics(undefined)).rejects.toMatchObject(rejection);
      expect(machine.starts()).toBe(0);
    });

    test("a job that fills the disk runs to its end, and the next is refused until space is freed", async () => {
      const machine = createMachine(shell);
      const smallDisk = "mkdir .hostwave && mount -t tmpfs -o size=256k none .hostwave";
      const holder = machine.createConnection(createNamespaceWrapper(smallDisk));
      await Client.open(holder);
      // An upload opens a second shell, which has to see the same disk.
      const client = await Client.open(
        machine.createConnection(joinNamespaceWrapper(holder.children[0].pid)),
      );
      const filler = await client.start("head -c 1000000 /dev/zero && exit 7");
      expect(await client.waitForResult(filler)).toMatchObject({ rc: 7, outputLost: true });

      const job = client.createJob();
      const rejection = { kind: "refused", code: "disk_full" };
      expect(await client.launch(job, "echo >>executions")).toMatchObject(rejection);
      expect(await client.launch(job, "echo >>executions", [createJobFile(Buffer.from("x"))])).toMatchObject(
        rejection,
      );
      // What cannot be stored must not be left for a shell to read.
      const large = createJobFile(Buffer.from("echo >>executions\n".repeat(100_000)));
      expect(await client.launch(job, "echo >>executions", [large])).toMatchObject(rejection);
      expect(machine.starts()).toBe(0);

      expect(await client.session.purge(filler.dir, filler.store, filler.run)).toBe(false);
      await client.launch(job, "echo >>executions");
      expect(await client.waitForResult(job)).toMatchObject({ rc: 0 });
      expect(readFileSync(join(machine.home, "executions"), "utf8")).toBe("\n");
    });
  });
});
