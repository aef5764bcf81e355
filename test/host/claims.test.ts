import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { waitUntil } from "../fleet/wait-until.ts";
import { Client, createJobFile } from "./client.ts";
import { recordWrites } from "./connection.ts";
import { createMachine, findProgram, shells } from "./machine.ts";

const COUNTED_COMMAND = "echo >>executions; echo ran";

describe.each(shells)("under %s", (shell) => {
  test("50 racing launches of one jid start it once, and all get its result", async () => {
    const machine = createMachine(shell);
    const clients = await Promise.all(Array.from({ length: 50 }, () => machine.connect()));
    expect(new Set(clients.map(({ identity }) => identity.dirId)).size).toBe(1);
    const job = clients[0].createJob();
    const file = createJobFile(Buffer.from("payload"));
    const text = 'echo >>executions; cat "$hw_files.0"';
    const responses = await Promise.all(clients.map((client) => client.launch(job, text, [file])));
    for (const response of responses) expect(response.kind).toMatch(/running|draining|exited/);
    for (const client of clients)
      expect(await client.waitForResult(job)).toMatchObject({ rc: 0, stdout: "payload" });
    expect(machine.starts()).toBe(1);
    expect(readdirSync(job.dir).filter((name) => name.includes(".in-"))).toEqual([]);
  });

  test("a launch that is truncated at any byte runs nothing, and the complete one runs", async () => {
    const machine = createMachine(shell);
    const { connection, sent } = recordWrites(machine.createConnection());
    const client = await Client.open(connection);
    const job = client.createJob({ run: "r" });
    await client.launch(job, COUNTED_COMMAND);
    await client.waitForResult(job);
    await waitUntil(() => machine.jobProcesses().length === 0);
    const launchIndex = sent.findIndex((request) => request.includes(" hw_launch_job "));
    const request = sent[launchIndex].replaceAll("r.0.0", "r.1.0");

    // Each truncated request runs in a subshell of one prepared shell, which is far cheaper than a shell for
    // each.
    const buildTruncatedRequests = (lengths: number[]) => {
      const cuts = lengths.map((length) => `(eval '${request.slice(0, length).replaceAll("'", "'\\''")}')\n`);
      return sent.slice(0, launchIndex).join("") + cuts.join("");
    };
    const runShellWithInput = (input: string) =>
      spawnSync(join(machine.bin, "sh"), ["-s"], { input, cwd: machine.home, env: machine.env });
    const fullLength = request.trimEnd().length;
    runShellWithInput(buildTruncatedRequests(Array.from({ length: fullLength }, (_, length) => length)));
    for (const length of [1, request.indexOf("executions"), fullLength - 3, fullLength - 1]) {
      runShellWithInput(sent.slice(0, launchIndex).join("") + request.slice(0, length));
    }
    const second = { ...job, jid: "r.1.0" };
    expect(await client.poll(second)).toEqual({ kind: "absent" });
    expect(machine.starts()).toBe(1);

    runShellWithInput(buildTruncatedRequests([fullLength]));
    expect(await client.waitForResult(second)).toMatchObject({ rc: 0 });
    expect(machine.starts()).toBe(2);
  });

  test("a session killed during a launch leaves no claim without a running job", async () => {
    const machine = createMachine(shell);
    const retrier = await machine.connect();
    for (let round = 0; round < 12; round++) {
      const connection = machine.createConnection();
      const client = await Client.open(connection);
      const job = client.createJob();
      const launching = client.launch(job, COUNTED_COMMAND).catch(() => {});
      await new Promise((resolve) => setTimeout(resolve, round / 2));
      process.kill(-connection.children[0].pid, "SIGKILL");
      await launching;
      await retrier.launch(job, COUNTED_COMMAND);
      expect(await retrier.waitForResult(job)).toMatchObject({ rc: 0, stdout: "ran\n" });
    }
    expect(machine.starts()).toBe(12);
  });

  test("when a cancel races a launch, a withdrawn job never starts and any other is stopped", async () => {
    const machine = createMachine(shell);
    const [launcher, canceller] = await Promise.all([machine.connect(), machine.connect()]);
    for (let round = 0; round < 16; round++) {
      const job = launcher.createJob();
      const launching = launcher.launch(job, `echo >${job.jid}; sleep 600`, []);
      await new Promise((resolve) => setTimeout(resolve, round / 2));
      const cancelled = await canceller.session.cancel(job, job);
      const launched = await launching;
      const jobResult = await launcher.waitForResult(job);
      await waitUntil(() => machine.jobProcesses().length === 0);
      if (cancelled.kind === "withdrawn") {
        expect([launched.kind, jobResult.kind]).toEqual(["withdrawn", "withdrawn"]);
        expect(readdirSync(machine.home)).not.toContain(job.jid);
      } else {
        expect(jobResult).toMatchObject({ kind: "exited", stopped: "cancel" });
      }
    }
  });

  test("a withdrawal never stops a job that has started", async () => {
    const client = await createMachine(shell).connect();
    const job = await client.start("echo up; sleep 600");
    expect(await client.session.withdraw(job, job)).toEqual({ kind: "running" });
    expect(await client.poll(job)).toEqual({ kind: "running" });
  });

  test("an expired launch starts nothing, and still finds a job that has run", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = client.createJob();
    const expired = { ...job, expires: client.identity.clock - 1 };
    expect(await client.launch(expired, COUNTED_COMMAND)).toMatchObject({
      kind: "refused",
      code: "launch_expired",
    });
    expect(machine.starts()).toBe(0);
    await client.launch(job, COUNTED_COMMAND);
    await client.waitForResult(job);
    expect(await client.launch(expired, COUNTED_COMMAND)).toMatchObject({ kind: "exited" });
    expect(machine.starts()).toBe(1);
  });

  test("a launch for another boot starts nothing, and a withdrawal cannot say that nothing started", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = client.createJob({ boot: "an-earlier-boot" });
    expect(await client.launch(job, COUNTED_COMMAND)).toMatchObject({
      kind: "refused",
      code: "job_dir_changed",
    });
    expect(await client.session.withdraw(job, job)).toEqual({ kind: "absent" });
    expect(machine.starts()).toBe(0);
  });

  test("once the directory is deleted, a job is neither started again nor reported as never started", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = client.createJob();
    await client.launch(job, COUNTED_COMMAND);
    await client.waitForResult(job);
    const expectUnknownOutcome = async () => {
      expect(await client.launch(job, COUNTED_COMMAND)).toMatchObject({ code: "job_dir_changed" });
      expect(await client.session.withdraw(job, job)).toEqual({ kind: "absent" });
      expect(await client.poll(job)).toEqual({ kind: "absent" });
    };
    for (const name of readdirSync(job.dir)) rmSync(join(job.dir, name));
    await expectUnknownOutcome();
    rmSync(job.dir, { recursive: true });
    await expectUnknownOutcome();
    expect((await client.session.inspect(undefined)).dirId).not.toBe(job.dirId);
    await expectUnknownOutcome();
    expect(machine.starts()).toBe(1);
  });

  test("nothing is sent, and no file stays, when the engine declines the launch", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = client.createJob();
    const script = { text: COUNTED_COMMAND, files: [createJobFile(Buffer.from("secret"))] };
    expect(await client.session.launch(job, script, async () => false)).toBeUndefined();
    expect(await client.poll(job)).toEqual({ kind: "absent" });
    expect(readdirSync(job.dir).filter((name) => name.startsWith(job.jid))).toEqual([]);
  });
});

test("a command that removes the job directory at once is not reported as refused", async () => {
  const client = await createMachine("dash").connect();
  expect(await client.launch(client.createJob(), "rm -r .hostwave; echo >>executions")).toEqual({
    kind: "running",
  });
});

test("a supervisor whose session is dead before it has claimed still runs the job", async () => {
  const machine = createMachine("dash", { without: ["setsid"] });
  const late = `read -r request; echo >detaching; until [ -e dead ]; do sleep 0.01; done; printf %s "$request" | sh -s`;
  const real = findProgram("setsid");
  const script = `#!/bin/sh\n[ "$1" = -f ] || exec ${real} "$@"\nexec ${real} -f sh -c '${late}'\n`;
  writeFileSync(join(machine.bin, "setsid"), script, { mode: 0o755 });
  const connection = machine.createConnection();
  const client = await Client.open(connection);
  const job = client.createJob();
  const launching = client.launch(job, COUNTED_COMMAND).catch(() => {});
  await waitUntil(() => existsSync(join(machine.home, "detaching")));
  connection.close();
  client.session.close();
  await Promise.all([launching, once(connection.children[0], "exit")]);
  writeFileSync(join(machine.home, "dead"), "");
  await waitUntil(() => machine.starts());
  expect(await (await machine.connect()).waitForResult(job)).toMatchObject({ rc: 0, stdout: "ran\n" });
});
