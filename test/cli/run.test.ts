import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { findFreePort } from "../fleet/sshd.ts";
import { createLatch, parseRunSummary, startDetachedRun, waitForStatus } from "./operator.ts";

let fleet: TestFleet;
let unreachableHostArgs: string[];
beforeAll(async () => {
  fleet = await startTestFleet({ hosts: 3 });
  const inventory = await fleet.write(
    "dead.ini",
    `dead ansible_host=127.0.0.1 ansible_port=${await findFreePort()}\n`,
  );
  unreachableHostArgs = ["-i", fleet.inventory, "-i", inventory, "--connect-retries", "0"];
});
afterAll(() => fleet[Symbol.asyncDispose]());

test("results print in Ansible's form, then a recap, with no escape codes in a pipe", async () => {
  const job = String.raw`printf '\033[2J\033]0;x\007%s\n' $HOSTWAVE_HOST; [ $HOSTWAVE_HOST != web002 ] || exit 3`;
  const { code, stdout, stderr } = await fleet.hostwave(["run", "all", "--", job], {
    env: { FORCE_COLOR: "1" },
  });

  expect(stdout).toContain("web001 | CHANGED | rc=0 >>\n\\x1b[2J\\x1b]0;x\\x07web001\n");
  expect(stdout).toContain("web002 | FAILED | rc=3 >>\n");
  expect(stdout).toMatch(/finished in .*, 3 hosts: ok=2 changed=\d failed=1 skipped=0 unreachable=0\n$/);
  expect(stdout + stderr).not.toContain("\x1b");
  expect(code).toBe(2);
});

test("an unreachable host exits 4, which wins over a failure", async () => {
  const finished = await fleet.hostwave([
    "run",
    "web001,dead",
    ...unreachableHostArgs,
    "--json",
    "-a",
    "false",
  ]);
  expect(parseRunSummary(finished)).toMatchObject({
    state: "finished",
    counts: { failed: 1, unreachable: 1 },
    hosts: {
      web001: { state: "failed", started: true, result: { rc: 1 } },
      dead: { state: "unreachable", started: false, error: { code: "connection_refused" } },
    },
  });
  expect(finished.code).toBe(4);
});

test("a run in which every host is skipped exits 0", async () => {
  const { code, stdout } = await fleet.hostwave(["run", "all", "-a", "false creates=/"]);
  expect(stdout.match(/^web00\d \| SKIPPED/gm)).toHaveLength(3);
  expect(code).toBe(0);
});

test("-P 0 prints job ids and exits by launch status, and the results are collected with no client attached", async () => {
  const latch = createLatch(fleet);
  const launched = await fleet.hostwave(["run", "all", "-P", "0", "--", `${latch.wait}; echo late; exit 1`]);
  const jids = Array.from(launched.stdout.matchAll(/"ansible_job_id": "(.+)"/g), ([, jid]) => jid);
  expect(launched.code).toBe(0);
  expect((await fleet.hostwave(["results", "last"])).code).toBe(6);

  await latch.open();
  await waitForStatus(fleet, "last", ({ state }) => state === "finished");
  const results = await fleet.hostwave(["results", "last", "--json"]);
  const hosts = Object.values(parseRunSummary(results).hosts);
  expect(hosts.map(({ jid }) => jid).sort()).toEqual(jids.sort());
  expect(hosts.map(({ result }) => result?.stdout)).toEqual(["late", "late", "late"]);
  expect(results.code).toBe(2);
});

test("-P 0 exits 4 when a host could not be launched", async () => {
  const { code, stdout } = await fleet.hostwave([
    "run",
    "web001,dead",
    ...unreachableHostArgs,
    "-P",
    "0",
    "-o",
    "-a",
    "true",
  ]);
  expect(stdout).toMatch(/^web001 \| CHANGED => .*ansible_job_id/m);
  expect(stdout).toMatch(/^dead \| UNREACHABLE/m);
  expect(code).toBe(4);
});

test("-d prints only the id, and attach by a prefix of it gives the run's output and exit code", async () => {
  const run = await startDetachedRun(fleet, ["web001", "--name", "nightly", "--", "echo hello; exit 7"]);
  const attached = await fleet.hostwave(["attach", run.slice(0, 8)]);
  expect(attached.stdout).toContain("web001 | FAILED | rc=7 >>\nhello\n");
  expect(attached.code).toBe(2);

  const status = await fleet.hostwave(["status", run]);
  expect(status.stdout).toMatch(/Name +nightly\n[\s\S]*Started .* by \S+ on \S+\nState +finished/);
  expect(status.code).toBe(0);
  expect((await fleet.hostwave(["runs"])).stdout).toMatch(
    new RegExp(`^${run} +finished .* 1 failed +nightly$`, "m"),
  );
});

test("-B stops the job and keeps its output, and -v reports the polls with the time left", async () => {
  const job = "echo begun; sleep 60 & sleep 60";
  const { code, stdout, stderr } = await fleet.hostwave([
    "run",
    "web001",
    "-B",
    "3",
    "-P",
    "0.2",
    "-v",
    "--",
    job,
  ]);
  expect(stdout).toMatch(/^web001 \| TIMED_OUT.*>>\nbegun\n/);
  expect(stderr).toMatch(/^<job \S+> polling on web001, [0-3] remaining$/m);
  expect(stderr).toMatch(/^<job \S+> FAILED on web001$/m);
  expect(code).toBe(2);
});

test("without -B, a poll's line has no time left", async () => {
  const latch = createLatch(fleet);
  const run = fleet.spawn(["run", "web001", "-P", "0.2", "-vv", "--", latch.wait]);
  await run.waitFor(/^<job \S+> polling on web001\n/m);
  await latch.open();
  expect((await run.finished).stderr).toMatch(/^<job \S+> finished on web001$/m);
});

test("a job's end is reported without waiting for the next poll", async () => {
  const { code } = await fleet.hostwave(["run", "web001", "-P", "1h", "-a", "sleep 1"]);
  expect(code).toBe(0);
});

test("--jsonl prints one event per line", async () => {
  const { stdout } = await fleet.hostwave(["run", "web001", "--jsonl", "-m", "ping"]);
  const events = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events.filter(({ type }) => type !== "steered" && type !== "polled")).toMatchObject([
    { type: "started", host: "web001" },
    { type: "ok", host: "web001", result: { ping: "pong" } },
    { type: "run_finished", counts: { ok: 1 } },
  ]);
});

test("an ansible command line works in its long forms, with -o and --tree", async () => {
  const { sshd } = fleet;
  const { code, stdout } = await fleet.hostwave([
    ...[
      "run",
      "all",
      "--inventory-file",
      `${sshd.address(0)},${sshd.address(1)}`,
      "--limit",
      sshd.address(1),
    ],
    ...["--module-name", "ansible.builtin.shell", "--args", "echo {{ word }}; echo two"],
    ...[
      "--extra-vars",
      `word=one ansible_port=${sshd.port}`,
      "--user",
      sshd.user,
      "--key-file",
      sshd.keyFile,
    ],
    ...[
      "--ssh-common-args",
      `-o UserKnownHostsFile=${sshd.knownHosts}`,
      "--connection",
      "ssh",
      "--timeout",
      "60",
    ],
    ...["--forks", "5", "--background", "3600", "--poll", "5", "--one-line", "--tree", "out/tree"],
  ]);
  expect(stdout).toBe(`${sshd.address(1)} | CHANGED | rc=0 | (stdout) one\\ntwo\n`);
  const file = join(fleet.dir, "out/tree", sshd.address(1));
  expect(JSON.parse(readFileSync(file, "utf8"))).toMatchObject({ rc: 0, stdout: "one\ntwo", changed: true });
  expect(code).toBe(0);
});

test("a host name cannot make --tree write outside its directory", async () => {
  const inventory = await fleet.write(
    "odd.yml",
    `all: {hosts: {"../up": {ansible_host: ${fleet.sshd.address(0)}}}}`,
  );
  await fleet.hostwave([
    "run",
    "*up",
    "-i",
    fleet.inventory,
    "-i",
    inventory,
    "-t",
    "odd/tree",
    "-m",
    "ping",
  ]);
  expect(readdirSync(join(fleet.dir, "odd"), { recursive: true })).toEqual(["tree", "tree/%2E.%2Fup"]);
});

test("a command after -- is joined as ssh joins it, and is never templated", async () => {
  const { stdout } = await fleet.hostwave([
    "run",
    "web001",
    "--",
    "echo",
    "'{{ x }}'",
    "chdir=/ -v",
    "|",
    "cat",
  ]);
  expect(stdout).toContain(">>\n{{ x }} chdir=/ -v\n");
});

test("a reader that closes the pipe ends the command quietly, and the run continues", async () => {
  const latch = createLatch(fleet);
  const run = fleet.spawn(["run", "all", "-f", "1", "--", latch.wait]);
  await run.waitFor(/^Run \w+ on 3 hosts\n/);
  run.child.stdout.destroy();
  await latch.open();
  expect(await run.finished).toMatchObject({
    code: 141,
    stderr: expect.stringMatching(/^Run \w+ on 3 hosts\n$/),
  });
  expect(parseRunSummary(await fleet.hostwave(["attach", "last", "--json"])).counts).toEqual({ ok: 3 });
});
