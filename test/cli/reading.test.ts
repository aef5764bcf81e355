import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { createLatch, parseRunSummary, startDetachedRun } from "./operator.ts";

let fleet: TestFleet;
let run: string;
beforeAll(async () => {
  fleet = await startTestFleet({ hosts: 6 });
  const job = `echo "I am $HOSTWAVE_HOST"
    case $HOSTWAVE_HOST in web003) echo =old; echo broken >&2; exit 1;; web00[25]) echo v2;; *) echo v1;; esac`;
  run = parseRunSummary(await fleet.hostwave(["run", "all", "--json", "--", job])).run;
});
afterAll(() => fleet[Symbol.asyncDispose]());

const readStdout = async (...args: string[]) => (await fleet.hostwave(args)).stdout;

test("--fold prints each outcome once, the largest first, whatever the hosts' own names", async () => {
  expect((await readStdout("results", run, "--fold")).split("\n\n").slice(0, -1)).toEqual([
    "web[001,004,006] (3 hosts) | CHANGED | rc=0 >>\nI am <host>\nv1",
    "web[002,005] (2 hosts) | CHANGED | rc=0 >>\nI am <host>\nv2",
    "web003 (1 host) | FAILED | rc=1 >>\nI am web003\n=old\nbroken",
  ]);
});

test("--compare shows how the smaller groups differ, and not in their names", async () => {
  const text = await readStdout("attach", run, "--compare");
  expect(text).toMatch(/^web\[002,005\] .*>>\n I am <host>\n-v1\n\+v2\n/m);
  expect(text).toMatch(/^web003 .*>>\n I am <host>\n-v1\n/m);
});

test.each([
  [["--state", "failed,lost"], ["web003"]],
  [
    ["-l", "web00*:!web001", "--grep", "^v[1]$"],
    ["web004", "web006"],
  ],
  [["--grep", "nowhere"], []],
])("results %j selects %j", async (filter, hosts) => {
  expect(
    Object.keys(parseRunSummary(await fleet.hostwave(["results", run, "--json", ...filter])).hosts),
  ).toEqual(hosts);
});

test("--csv prints one row per host", async () => {
  const rows = (await readStdout("results", run, "--csv")).split("\r\n");
  expect(rows).toHaveLength(8);
  expect(rows[3]).toMatch(/^web003,failed,true,true,1,[\d.]+,"I am web003\n=old",broken,/);
});

test("logs puts its host's name before each line, or prints JSON", async () => {
  expect(await readStdout("logs", run, "-l", "web002")).toBe("web002 | I am web002\nweb002 | v2\n");
  expect(await readStdout("logs", run, "--stderr")).toBe("web003 | broken\n");
  expect(JSON.parse(await readStdout("logs", run, "web002", "--json")).hosts).toEqual({
    web002: "I am web002\nv2\n",
  });
});

test("one host's log is byte for byte, and --full reads the truncated part", async () => {
  const bytes = Buffer.from(Array.from({ length: 20_000 }, (_, index) => index % 256));
  const file = await fleet.write("bytes", bytes);
  await fleet.hostwave(["run", "web001", "--max-output", "4K", "--", `cat ${file}; head -c 256 ${file} >&2`]);
  const readLog = async (...flags: string[]) =>
    (await fleet.hostwave(["logs", "last", "web001", ...flags])).stdoutBytes;
  expect(await readLog("--stderr")).toEqual(bytes.subarray(0, 256));
  expect((await readLog()).length).toBeLessThan(5000);
  expect((await readLog("--full")).equals(bytes)).toBe(true);
});

test("--follow prints lines while the jobs still run, and each once", async () => {
  const latch = createLatch(fleet);
  const job = `echo early; ${latch.wait}; echo oops >&2; printf late; [ $HOSTWAVE_HOST = web001 ]`;
  const following = fleet.spawn(["run", "web001,web002", "--follow", "--", job]);
  await following.waitFor("web002 | early\n");
  await latch.open();
  const { code, stdout, stderr } = await following.finished;
  expect(stdout.trimEnd().split("\n").sort()).toEqual([
    "web001 | early",
    "web001 | late",
    "web002 | early",
    "web002 | late",
  ]);
  expect(stderr).toContain("web001 | oops\n");
  expect(stderr).toContain("web002 | FAILED | rc=1");
  expect(code).toBe(2);
});

test("logs -f follows a detached run to its end", async () => {
  const latch = createLatch(fleet);
  const following = fleet.spawn([
    "logs",
    await startDetachedRun(fleet, ["web001", "--", `echo 1; ${latch.wait}; echo 2`]),
    "-f",
  ]);
  await following.waitFor("web001 | 1\n");
  await latch.open();
  expect(await following.finished).toMatchObject({ code: 0, stdout: "web001 | 1\nweb001 | 2\n" });
});

test("hosts prints one name per line, and what inventory --list prints can be read back from stdin", async () => {
  expect(await readStdout("hosts", "web[0:1]")).toBe("web001\nweb002\n");
  const stdin = await readStdout("inventory", "--list");
  const listed = await fleet.hostwave(["run", "web", "-l", "web006", "-i", "-", "--list-hosts"], { stdin });
  expect(listed.stdout).toBe("  hosts (1):\n    web006\n");
  expect(JSON.parse(await readStdout("inventory", "--host", "web001")).ansible_port).toBe(fleet.sshd.port);
});
