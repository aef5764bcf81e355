import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findProcessesWithHome } from "../fleet/processes.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { Client } from "./client.ts";
import { recordWrites } from "./connection.ts";
import { createMachine, readJobPids, shells } from "./machine.ts";

/** Runs a command, and polls as a worker does: it waits for a filter, and not for a daemon. */
async function runUntilSettled(client: Client, text: string, changes = {}) {
  const job = client.createJob(changes);
  await client.launch(job, text);
  const { exit, output } = await waitUntil(async () => {
    const status = await client.poll(job, true);
    return status.kind === "exited" && status;
  });
  return { ...exit, stdout: String(output.stdout.head), stderr: String(output.stderr.head), job };
}

const SLOW_FILTER = 'sleep 2; while read -r line; do echo "$(echo +)$line"; done';

describe.concurrent.each(shells)("under %s", (shell) => {
  test("output that a filter is still writing arrives complete", async (context) => {
    const client = await createMachine(shell, { context, with: ["bash"] }).connect();
    const lines = "for n in 1 2 3; do echo $n; done";
    const results = await Promise.all([
      runUntilSettled(client, `exec bash -c 'exec > >(${SLOW_FILTER}); ${lines}'`),
      runUntilSettled(client, `exec bash -c 'exec 2> >(cat | { ${SLOW_FILTER}; } >&2); ${lines} >&2'`),
      runUntilSettled(client, `mkfifo pipe; { ${SLOW_FILTER}; } <pipe & exec >pipe; ${lines}`),
    ]);
    expect(results.map(({ stdout, stderr }) => stdout + stderr)).toEqual(Array(3).fill("+1\n+2\n+3\n"));
  });

  test("a daemon does not delay the result, even one that prints, reads a pipe or feeds a filter", async (context) => {
    const client = await createMachine(shell, { context, with: ["bash"] }).connect();
    const daemons = [
      "while echo tick >&2; do sleep 0.2; done & echo up",
      "sleep 600 | cat & echo up",
      "echo settings | sleep 600 & echo up",
      "exec bash -c 'exec > >(cat); setsid sleep 600 & echo up'",
    ];
    for (const { stdout, job } of await Promise.all(daemons.map((text) => runUntilSettled(client, text)))) {
      expect(stdout).toBe("up\n");
      expect(await client.session.hasProcesses(job.jid)).toBe(true);
      // A filter that is taken to be finishing is waited for much longer than this.
      const [, exited] = /^exit (\d+)/m.exec(readFileSync(join(job.dir, `${job.jid}.log`), "utf8"));
      expect((await client.session.inspect(undefined)).clock - exited / 100).toBeLessThan(29);
    }
  });

  test("a filter is not waited for past the time limit, or after a poll with settle: now", async (context) => {
    const client = await createMachine(shell, { context, with: ["bash"] }).connect();
    const stuck = "exec bash -c 'echo up; exec > >(sleep 600)'";
    const job = await client.start(stuck);
    await waitUntil(async () => (await client.poll(job, true)).kind === "draining");
    expect(await client.poll(job, "now")).toMatchObject({ kind: "exited", exit: { rc: 0 } });
    expect(await runUntilSettled(client, stuck, { timeLimit: 3 })).toMatchObject({ rc: 0, stdout: "up\n" });
  });

  test("when every process gets TERM and HUP, a command's handler still prints and exits", async (context) => {
    const machine = createMachine(shell, { context });
    const client = await machine.connect();
    const handler = "trap '' HUP; trap 'sleep 0.2; echo bye; echo oh >&2; exit 3' TERM";
    const handled = await client.start(`${handler}; echo up; while :; do sleep 1 & wait; done`);
    const unhandled = await client.start("echo up; exec sleep 600");
    const supervisors = [handled, unhandled].map((job) => readJobPids(job).supervisor);
    for (const pid of [...supervisors, ...machine.jobProcesses()]) {
      for (const signal of ["SIGTERM", "SIGHUP"]) killIfAlive(pid, signal);
    }
    expect(await client.waitForResult(handled)).toMatchObject({ rc: 3, stdout: "up\nbye\n", stderr: "oh\n" });
    expect(await client.waitForResult(unhandled)).toMatchObject({
      kind: "gone",
      reason: "killed",
      stdout: "up\n",
    });
  });

  test("a tee that stops after a short read, as that of uutils 0.8.0 does, is not used", async (context) => {
    const machine = createMachine(shell, { context, without: ["tee"] });
    const tee =
      '#!/bin/sh\n[ "$1" != --version ] || exec echo "tee (uutils coreutils) 0.8.0"\nexec dd count=1\n';
    writeFileSync(join(machine.bin, "tee"), tee, { mode: 0o755 });
    const jobResult = await (await machine.connect()).run("echo one; sleep 0.3; echo two");
    expect(jobResult).toMatchObject({ rc: 0, stdout: "one\ntwo\n" });
  });

  test("a supervisor serves one job after another, is replaced if it dies, and ends with its session", async (context) => {
    const machine = createMachine(shell, { context });
    const client = await machine.connect();
    const runAndGetSupervisor = async (text: string) => {
      const job = await client.start(text);
      await client.waitForResult(job);
      return readJobPids(job).supervisor;
    };
    const first = await runAndGetSupervisor("export LEFT=over; cd /; echo 1");
    expect(await runAndGetSupervisor("echo 2")).toBe(first);
    expect(await client.run('echo "$LEFT$PWD"')).toMatchObject({ stdout: `${machine.home}\n` });
    process.kill(first, "SIGKILL");
    expect(await runAndGetSupervisor("echo 3")).not.toBe(first);
    client.session.close();
    await waitUntil(() => findProcessesWithHome(machine.home).length === 0);
  });

  test("a small result is included in the exit notification, and equals the polled one", async (context) => {
    const inner = createMachine(shell, { context }).createConnection();
    const { connection, sent } = recordWrites(inner);
    const client = await Client.open(connection);
    const job = client.createJob();
    let notifications = "";
    inner.children[0].stderr.on("data", (chunk) => {
      notifications += chunk;
    });
    await client.launch(job, "hw_add_note é; printf 'a\\n\\n b'; echo c >&2; exit 3");
    await waitUntil(() => / end .*\n/.test(notifications));
    const before = sent.length;
    const jobResult = await client.waitForResult(job);
    expect(sent.length).toBe(before);
    expect(jobResult).toMatchObject({ rc: 3, notes: ["é"], stdout: "a\n\n b", stderr: "c\n" });
    expect(await client.waitForResult(job)).toEqual(jobResult);
  });

  test("Ansible's remote_tmp contains the job directory, with variables expanded", async (context) => {
    const machine = createMachine(shell, { context });
    machine.env.USER = "ana";
    const client = await machine.connect();
    const early = await client.start("echo ran");
    const resolveJobDirectory = async (tempDir: string, jid?: string) =>
      (await client.session.inspect(undefined, { tempDir, jid })).dir.replace(machine.home, "HOME");
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is the shell's syntax.
    expect(await resolveJobDirectory("$HOME/.a-${USER}/it's $(no)/")).toBe("HOME/.a-ana/it's $(no)/hostwave");
    expect(await resolveJobDirectory(`${machine.home}/$USER`)).toBe("HOME/ana/hostwave");
    expect(await resolveJobDirectory("~/tmp", early.jid)).toBe("HOME/.hostwave/jobs");
  });
});

function killIfAlive(pid: number, signal: string) {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}
