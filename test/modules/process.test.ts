import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { buildAsyncStatusOutcome } from "#ansible/modules/jobs/async-status";
import { Secret } from "#jinja/values/variables";
import { waitUntil } from "../fleet/wait-until.ts";
import { findProgram, shells } from "../host/machine.ts";
import { createHost } from "./host.ts";

const casesFile = new URL("../fixtures/cases/modules.json", import.meta.url);

describe.each(shells)("under %s", (shell) => {
  test("the runs recorded from Ansible end the same way", async () => {
    const host = await createHost(shell);
    for (const { about, module, args, vars, expect: expected } of JSON.parse(
      readFileSync(casesFile, "utf8"),
    )) {
      const { state, result } = await host.run(module, args, { variables: vars }).catch((error) => {
        if (error.code !== "undefined_variable") throw error;
        return { state: "failed", result: {} };
      });
      expect({ state, ...result }, about).toMatchObject(expected);
    }
  });

  test("a command's result has Ansible's keys", async () => {
    const host = await createHost(shell);
    expect(await host.run("ansible.builtin.command", "echo 'a  b' c")).toEqual({
      state: "ok",
      started: true,
      result: {
        changed: true,
        cmd: ["echo", "a  b", "c"],
        rc: 0,
        msg: "",
        stdout: "a  b c",
        stdout_lines: ["a  b c"],
        stderr: "",
        stderr_lines: [],
        start: "2030-01-02 03:04:05.000000",
        end: expect.stringMatching(/^2030-01-02 03:0\d:\d\d\.\d{6}$/),
        delta: expect.stringMatching(/^0:0\d:\d\d\.\d{6}$/),
      },
    });
  });

  test("a program that cannot be run is distinguished from one that exits 126 or 127", async () => {
    const host = await createHost(shell);
    const notRunnable = { state: "failed", started: false, error: { code: "not_runnable" } };
    expect(await host.run("command", "no-such-program")).toMatchObject({
      ...notRunnable,
      result: { rc: 2, stderr: "", msg: expect.stringContaining("no-such-program") },
    });
    expect(await host.run("command", "-c")).toMatchObject({ ...notRunnable, result: { rc: 2 } });
    expect(await host.run("command", "/etc/passwd")).toMatchObject({ ...notRunnable, result: { rc: 13 } });
    expect(await host.run("shell", "exit 127")).toMatchObject({ started: true, result: { rc: 127 } });
  });

  test("command expands the environment, and none of the shell's own variables", async () => {
    const host = await createHost(shell);
    const environment = { TWO: "a *", EMPTY: "" };
    const { result } = await host.run("command", "printf [%s] $TWO $EMPTY $PPID $hw_job ~/'x y'", {
      environment,
    });
    expect(result.stdout).toBe(`[a *][][$PPID][$hw_job][${host.home}/x y]`);
  });

  test("a variable's value stays a word of command, and a path stays a path", async () => {
    const host = await createHost(shell);
    const variables = { extra: "chdir=/ creates=/etc", path: "$(echo >ran);`echo >ran` *'" };
    const { result } = await host.run("command", "echo {{ extra }} creates={{ path }}", { variables });
    expect(result.stdout).toBe("chdir=/ creates=/etc");
    expect(await host.run("command", "echo chdir={{ path }}", { variables })).toMatchObject({
      state: "failed",
      started: false,
      error: { code: "bad_chdir" },
      result: { rc: null },
    });
    expect(existsSync(join(host.home, "ran"))).toBe(false);
  });

  test("creates and removes take wildcards, spaces and ~, and start at chdir", async () => {
    const host = await createHost(shell);
    mkdirSync(join(host.home, "-a b"));
    writeFileSync(join(host.home, "-a b", "done 7"), "");
    const skipped = { state: "skipped", started: false, result: { changed: false, rc: 0 } };
    expect(await host.run("shell", "echo >~/ran creates='~/-a b/done [0-9]'")).toMatchObject(skipped);
    expect(await host.run("shell", "echo >~/ran chdir='-a b' removes=todo*")).toMatchObject(skipped);
    expect(existsSync(join(host.home, "ran"))).toBe(false);
    expect((await host.run("shell", "pwd chdir='-a b' removes=done*")).result.stdout).toMatch(/\/-a b$/);
  });

  test("stdin reaches the command, and raw keeps its final newline", async () => {
    const host = await createHost(shell);
    expect((await host.run("raw", "cat stdin='a $b'")).result.stdout).toBe("a $b\n");
  });

  test("a script runs with its arguments, by its #! line or else by sh, and a binary runs too", async () => {
    const host = await createHost(shell);
    host.write("files/a b.sh", '#!/bin/sh -e\nprintf "[%s]" "$@"; false; echo not reached\n');
    host.write("bare", "echo bare $#\n");
    host.write("binary", readFileSync(findProgram("echo") ?? ""));
    expect(await host.run("script", "'a b.sh' 'x y' $HOME {{ 1 + 1 }}")).toMatchObject({
      state: "failed",
      result: { rc: 1, stdout: `[x y][${host.home}][2]` },
    });
    expect((await host.run("script", "bare")).result.stdout).toBe("bare 0\n");
    expect((await host.run("script", "binary hello")).result.stdout).toBe("hello\n");
    expect((await host.run("script", "bare executable='tr -h'")).state).toBe("failed");
    expect(await host.run("script", "bare creates=/etc")).toMatchObject({
      state: "skipped",
      result: { msg: "/etc exists, matching creates option" },
    });
  });

  test("a script keeps its file name, and its directory is removed when it ends", async () => {
    const host = await createHost(shell);
    host.write("it's named.sh", 'echo "$0"; : >"$0.left"');
    const path = (await host.run("script", `"it's named.sh"`)).result.stdout.trim();
    expect([basename(path), existsSync(dirname(path))]).toEqual(["it's named.sh", false]);
  });

  test("a script tests creates before chdir, and expands its executable", async () => {
    const host = await createHost(shell);
    host.write("task", "echo ran");
    expect((await host.run("script", "task chdir=/no/such creates=bin")).state).toBe("skipped");
    expect((await host.run("script", "task executable=~/bin/sh")).result.stdout).toBe("ran\n");
  });

  test("a null in argv is an empty argument", async () => {
    const host = await createHost(shell);
    expect((await host.run("command", { argv: ["printf", "<%s>", null, 1] })).result.stdout).toBe("<><1>");
  });

  test("ping returns pong", async () => {
    const host = await createHost(shell);
    expect((await host.run("ping")).result).toEqual({ changed: false, ping: "pong" });
  });
});

test("the command replaces the job's leader process, with no fork", async () => {
  const host = await createHost("dash");
  const { result } = await host.run("command", "cat /proc/self/stat chdir=/ creates=/none");
  const [pid, , , , group] = String(result.stdout).split(" ");
  expect(pid).toBe(group);
});

test("raw runs in the login shell, unless the account has none", async () => {
  const host = await createHost("dash");
  const getShell = async (SHELL) =>
    (await host.run("raw", "printf $0", { environment: { SHELL } })).result.stdout;
  expect(await getShell(findProgram("bash"))).toBe(findProgram("bash"));
  expect(await getShell("/bin/false")).toBe("/bin/sh");
});

test("a shell line over the kernel's argument size limit still runs", async () => {
  const host = await createHost("dash");
  const { result } = await host.run("shell", `: ${"x".repeat(200_000)}; echo end`);
  expect(result.stdout).toBe("end");
});

test("a vault value reaches the command, and is in neither the shell's arguments nor the result", async () => {
  const host = await createHost("dash");
  const variables = { token: new Secret(() => "open sesame") };
  const line = "echo {{ token | quote }} >got; cat /proc/$$/cmdline";
  const outcomes = [
    await host.run("shell", line, { variables }),
    await host.run("command", "true {{ token }}", { variables }),
    await host.run("command", "true removes='{{ token }}'", { variables }),
    await host.run("command", "{{ token }}", { variables }),
  ];
  expect(readFileSync(join(host.home, "got"), "utf8")).toBe("open sesame\n");
  expect(outcomes.map(({ state }) => state)).toEqual(["ok", "ok", "skipped", "failed"]);
  expect(JSON.stringify(outcomes)).not.toMatch(/open|sesame/);
});

test("truncated output keeps its head and tail, with a marker and its full size", async () => {
  const host = await createHost("dash");
  const { result } = await host.run("shell", "printf first%05000dlast 0", { launch: { maxOutput: 100 } });
  expect(result).toMatchObject({ stdout_truncated: true, stdout_bytes: 5009 });
  expect(result.stdout).toMatch(/^first0+\n\[\.\.\. 4909 of 5009 bytes cut \.\.\.\]\n0+last$/);
});

test("a time limit, a cancel and a signal are reported as distinct outcomes", async () => {
  const host = await createHost("dash");
  expect((await host.run("command", "sleep 600", { launch: { timeLimit: 0.2 } })).state).toBe("timed_out");
  expect(await host.run("shell", "kill -9 $$")).toMatchObject({ result: { rc: -9, signal: "SIGKILL" } });

  const running = await host.launch("shell", "echo so far; sleep 600");
  await waitUntil(() => host.client.readStdout(running.job));
  await host.client.session.cancel(running.job, running.job);
  expect(await host.waitForOutcome(running)).toMatchObject({
    state: "cancelled",
    result: { stdout: "so far" },
  });
});

test("async_status follows a job from running to its result, and rejects cleanup while it runs", async () => {
  const host = await createHost("dash");
  const { job } = await host.launch("shell", "mkfifo gate; echo up; read line <gate; exit 3");
  const queryStatus = async (mode, about = job) =>
    buildAsyncStatusOutcome({ jid: about.jid, mode }, await host.client.poll(about));
  await waitUntil(() => host.client.readStdout(job));
  expect(await queryStatus("status")).toMatchObject({
    state: "ok",
    result: { ansible_job_id: job.jid, finished: false },
  });
  expect((await queryStatus("cleanup")).error?.code).toBe("job_running");

  writeFileSync(join(host.home, "gate"), "\n");
  await host.client.waitForResult(job);
  expect(await queryStatus("status")).toMatchObject({
    state: "failed",
    result: { finished: true, rc: 3, stdout: "up" },
  });
  expect(await queryStatus("cleanup")).toMatchObject({ state: "ok", result: { erased: job.jid } });
  expect(await queryStatus("status", host.client.createJob())).toMatchObject({
    result: { msg: "could not find job" },
  });
});

test("an invalid environment variable name is rejected before launch", async () => {
  const host = await createHost("dash");
  await expect(host.launch("ping", "", { environment: { "A;B": "1" } })).rejects.toThrow(/cannot set "A;B"/);
});
