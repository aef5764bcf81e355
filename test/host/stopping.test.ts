import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { waitUntil } from "../fleet/wait-until.ts";
import { createMachine, readJobPids, shells } from "./machine.ts";

/** Seconds. Long enough for a command to print on a machine that is very busy. */
const timeLimit = 3;

describe.concurrent.each(shells)("under %s", (shell) => {
  test("the time limit keeps the output and leaves no process", async (context) => {
    const machine = createMachine(shell, { context });
    const client = await machine.connect();
    const jobResult = await client.run("echo begun; sleep 600 & timeout 600 sleep 600", { timeLimit });
    expect(jobResult).toMatchObject({ stopped: "timeout", stdout: "begun\n" });
    expect(jobResult.seconds).toBeGreaterThanOrEqual(timeLimit);
    await waitUntil(() => machine.jobProcesses().length === 0);
  });

  test("a job that ends in time leaves no timer behind", async (context) => {
    const machine = createMachine(shell, { context });
    const client = await machine.connect();
    expect((await client.run("true", { timeLimit: 600 })).stopped).toBeUndefined();
    await waitUntil(() => machine.jobProcesses().length === 0);
  });

  test("a command that exits 0 on TERM has still been stopped", async (context) => {
    const client = await createMachine(shell, { context }).connect();
    const job = await client.start("trap 'echo bye; exit 0' TERM; echo up; while :; do sleep 1; done");
    await client.session.cancel(job, job);
    expect(await client.waitForResult(job)).toMatchObject({ rc: 0, stopped: "cancel", stdout: "up\nbye\n" });
  });

  test("a command that ignores TERM is killed, and the host sends an exit notification", async (context) => {
    const machine = createMachine(shell, { context });
    const client = await machine.connect();
    const job = await client.start("trap '' TERM; echo up; sleep 600");
    const exitNotification = client.waitForExitNotification(job);
    expect(await client.session.cancel(job, job)).toEqual({ kind: "running" });
    await exitNotification;
    expect(await client.waitForResult(job)).toMatchObject({ rc: -9, stopped: "cancel", stdout: "up\n" });
    await waitUntil(() => machine.jobProcesses().length === 0);
  });

  test("a stopped job has not ended while a child that ignores TERM lives", async (context) => {
    const machine = createMachine(shell, { context });
    const client = await machine.connect();
    const text = `sh -c 'trap "" TERM; echo $$; exec sleep 600 >/dev/null 2>&1' & wait`;
    const jobResult = await client.run(text, { timeLimit });
    expect(jobResult).toMatchObject({ rc: -15, stopped: "timeout" });
    expect(machine.jobProcesses()).not.toContain(Number(jobResult.stdout));
  });

  test("a cancel after the end leaves the real result", async (context) => {
    const client = await createMachine(shell, { context }).connect();
    const job = await client.start("echo up; exit 4");
    await client.waitForResult(job);
    const status = await client.session.cancel(job, job);
    expect([status.exit.rc, status.exit.stopped]).toEqual([4, undefined]);
  });

  test("the time limit holds when the job directory is deleted", async (context) => {
    const machine = createMachine(shell, { context });
    const client = await machine.connect();
    const job = client.createJob({ timeLimit });
    await client.launch(job, "echo >>executions; sleep 600");
    await waitUntil(() => machine.starts());
    rmSync(job.dir, { recursive: true });
    await waitUntil(() => machine.jobProcesses().length === 0);
    expect(await client.poll(job)).toEqual({ kind: "absent" });
  });

  test("the time limit holds with the supervisor dead and nobody connected", async (context) => {
    const machine = createMachine(shell, { context });
    const client = await machine.connect();
    const job = await client.start("echo up; sleep 600", { timeLimit });
    process.kill(readJobPids(job).supervisor, "SIGKILL");
    client.session.close();
    await waitUntil(() => machine.jobProcesses().length === 0);
    expect(await (await machine.connect()).waitForResult(job)).toMatchObject({
      stopped: "timeout",
      stdout: "up\n",
    });
  });

  test("a poll enforces the time limit when the timer has been killed too", async (context) => {
    const machine = createMachine(shell, { context });
    const client = await machine.connect();
    const job = await client.start("echo up; sleep 600", { timeLimit });
    process.kill(-readJobPids(job).supervisor, "SIGKILL");
    expect(await client.waitForResult(job)).toMatchObject({ rc: -15, stopped: "timeout", stdout: "up\n" });
    await waitUntil(() => machine.jobProcesses().length === 0);
  });
});
