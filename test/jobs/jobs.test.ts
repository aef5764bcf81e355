import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Fleet, SavedJobs } from "#controller/api/fleet";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { startReceiver } from "./receiver.ts";

const PLAYBOOK = `
- hosts: all
  gather_facts: false
  tasks:
    - name: Say it
      command: echo {{ word | quote }}
`;
const HOSTILE = "<!channel> @here [pay](https://evil.example) <script>x</script>";

let fleet: TestFleet;
let library: Fleet;
let receiver: Awaited<ReturnType<typeof startReceiver>>;
let file: string;
let jobs: SavedJobs;

beforeAll(async () => {
  receiver = await startReceiver();
  fleet = await startTestFleet({ hosts: 3, env: receiver.env });
  library = await fleet.connect();
  await fleet.write("repo/say.yml", PLAYBOOK);
  const parameters = `parameters: { word: { type: string, pattern: '[a-z{} *7]+', default: hello } }`;
  file = await fleet.write(
    "repo/jobs.yml",
    `\uFEFFjobs:
  say: { inventory: ../hosts.ini, playbook: say.yml, limit: "${fleet.hosts.slice(0, 2)}", batches: "1,100%", ${parameters} }
  echo: { inventory: ../hosts.ini, pattern: all, module: command, args: "echo {{ word | quote }}", ${parameters} }
  drift: { inventory: ../hosts.ini, playbook: say.yml, check: true, schedule: 0 2 1 1 *, ${parameters} }
`.replaceAll("\n", "\r\n"),
  );
  const git = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm one";
  execFileSync("sh", ["-c", git], { cwd: `${fleet.dir}/repo` });
  jobs = await library.jobs(file);
});
afterAll(async () => {
  await fleet?.[Symbol.asyncDispose]();
  receiver?.close();
});

test("jobs check names every invalid job, and jobs lists the next start", async () => {
  const bad = await fleet.write(
    "bad.yml",
    `jobs:
  a: { pattern: all, command: "true", maxFial: 1 }
  b: { pattern: all, command: "true", parameters: { v: { type: string } } }
  c: { pattern: all, command: "true", parameters: { ansible_port: { type: integer } } }
  d: { pattern: all, command: "true", schedule: "* * * * *", parameters: { n: { type: integer } } }
  e: { pattern: all, command: "true", window: at night }`,
  );
  const [wrong, right, listed] = await Promise.all([
    fleet.hostwave(["jobs", "check", "--jobs", bad]),
    fleet.hostwave(["jobs", "--jobs", file, "check"]),
    fleet.hostwave(["jobs", "--jobs", file]),
  ]);
  expect(wrong.code).not.toBe(0);
  expect(wrong.stderr).toMatch(
    /job a: .*maxFial.*job b: .*pattern.*job c: .*login.*job d: .*no default.*job e: /s,
  );
  expect(right.stdout).toContain("valid, with 3 jobs");
  expect(listed.stdout).toMatch(/drift .* \d{4}-01-01T02:00:00/);
});

test("a start can only narrow a job, and a parameter is never a template", async () => {
  const [, second, third] = fleet.hosts;
  await expect(jobs.start("say", { limit: third })).rejects.toMatchObject({ code: "no_hosts" });
  await expect(jobs.start("drift", { check: false })).rejects.toThrow(/cannot turn that off/);
  await expect(jobs.start("say", { parameters: { other: 1 } })).rejects.toThrow(/no parameter/);
  await expect(jobs.start("say", { parameters: { word: "a\n;b" } })).rejects.toThrow(/must be text/);
  expect((await jobs.preview("say")).batches).toEqual([1, 1]);

  const request = { limit: `${second},${third}`, parameters: { word: "{{ 7 * 7 }}" } };
  const played = await (await jobs.start("say", request)).wait();
  expect(Object.keys(played.hosts)).toEqual([second]);
  expect(played.hosts[second].steps[0].result.stdout).toBe("{{ 7 * 7 }}");
  const ran = await (await jobs.start("echo", request)).wait();
  expect(ran.hosts[third].result.stdout).toBe("{{ 7 * 7 }}");
});

test("the preview of a saved play says when its first host may start", async () => {
  const later =
    "jobs: { later: { inventory: hosts.ini, playbook: repo/say.yml, window: Sun 02:00-02:01 UTC } }";
  const preview = await (await library.jobs(await fleet.write("later.yml", later))).preview("later");
  expect(preview.nextStartAt).toContain("T02:00:");
});

test("the audit names the playbook, its commit and the variables, and a repeated idempotency key is reported", async () => {
  const args = [
    "jobs",
    "start",
    "say",
    "--jobs",
    file,
    "-e",
    "word=private",
    "--idempotency-key",
    "k",
    "--json",
  ];
  const { run } = JSON.parse((await fleet.hostwave(args)).stdout);
  expect((await fleet.hostwave(args)).stderr).toContain(`already started run ${run}`);
  const { stdout } = await fleet.hostwave(["audit", "--since", "1h", "--run", run, "--json"]);
  expect(stdout).not.toContain("private");
  expect(JSON.parse(stdout)).toMatchObject([
    {
      action: "start",
      job: "say",
      variables: ["word"],
      playbookHash: createHash("sha256").update(PLAYBOOK).digest("hex"),
      gitCommit: expect.stringMatching(/^[\da-f]{40}$/),
    },
  ]);
  expect(await jobs.status("say")).toMatchObject({ lastSuccess: { changed: 2 } });
});

test("an alert and a report group the failed hosts, and both escape a host's output", async () => {
  const options = { inventory: fleet.inventory, pattern: "all", notify: receiver.url, notifyOn: ["failure"] };
  await (await library.launch({ ...options, command: "true" })).wait();
  const run = await library.launch({ ...options, by: "ana", command: `echo '${HOSTILE}' >&2; exit 3` });
  const { text } = await receiver.next((body) => body.run === run.id);
  expect(receiver.bodies).toHaveLength(1);
  expect(text).toMatch(/3 failed.*\n• `.*\[.*1-.*3\]`: `failed: exit 3/);
  expect(text).not.toMatch(/<|@here|https:\/\/|evil\.example|\]\(/);

  const retry = await run.retry({ by: "ben", limit: fleet.hosts[0] });
  await retry.wait();
  const [html, markdown] = [await run.report(), await run.report({ format: "markdown" })];
  expect(html).not.toContain("<script");
  expect(markdown).toMatch(new RegExp(`ana \\| start.*ben \\| retry.*exit 3.*## Retry ${retry.id}`, "s"));
  expect(markdown).not.toMatch(/^\S.*[^\\]<script/m);
});

test("history and the audit outlive a run, and runs are found by host, state, user and date", async () => {
  const [host, other] = fleet.hosts;
  const options = { inventory: fleet.inventory, pattern: "all", limit: host, by: "cem", command: "exit 1" };
  const { run, createdAt } = await (await library.launch(options)).wait();
  const found = await library.runs({ search: `${host} failed cem ${createdAt.slice(0, 10)}` });
  expect(found.map((status) => status.run)).toEqual([run]);
  expect(await library.runs({ search: `${other} cem` })).toEqual([]);

  const shortLivedRun = await library.launch({ ...options, keep: 0.001 });
  const isRetained = () => fleet.redis.command("EXISTS", `hostwave:run:${shortLivedRun.id}`);
  await expect.poll(isRetained, { timeout: 60_000 }).toBe(0);
  const entry = { run: shortLivedRun.id, by: "cem", task: "exit 1" };
  expect(await library.history(host, { limit: 1 })).toMatchObject([{ ...entry, state: "failed" }]);
  expect(await library.history(host, { limit: 1, before: shortLivedRun.id })).toMatchObject([{ run }]);
  expect(await library.audit({ run: shortLivedRun.id })).toMatchObject([{ ...entry, limit: host }]);
  expect((await fleet.hostwave(["history", host])).stdout).toMatch(
    new RegExp(`${shortLivedRun.id} .* cem +failed`),
  );
});

test("results lists hosts for -l, and warns about truncated output that --grep could not search", async () => {
  const command = `[ "$HOSTWAVE_HOST" = ${fleet.hosts[0]} ] || seq 1000; echo needle; [ "$HOSTWAVE_HOST" = ${fleet.hosts[0]} ] || seq 1000`;
  const run = await library.launch({ inventory: fleet.inventory, pattern: "all", command, maxOutput: 100 });
  await run.wait();
  const { stdout, stderr } = await fleet.hostwave(["results", run.id, "--grep", "needle", "--list-hosts"]);
  expect(stdout).toBe(`${fleet.hosts[0]}\n`);
  expect(stderr).toMatch(/2 hosts .* only part of it was searched/);
  for (const command of [
    ["run", "all", "-a", "true"],
    ["jobs", "start", "say", "--jobs", file],
    ["results", run.id],
  ]) {
    const piped = await fleet.hostwave([...command, "-l", "@-", "--json"], { stdin: stdout });
    expect(Object.keys(JSON.parse(piped.stdout).hosts)).toEqual([fleet.hosts[0]]);
  }
  expect(await run.results({ grep: "needle" })).toMatchObject({ unsearched: 2 });
  expect(await run.results({ grep: "1" })).toMatchObject({ unsearched: 0 });
});

test("a pause after the batch is in the audit once it is asked for, and so is its withdrawal", async () => {
  const options = { inventory: fleet.inventory, pattern: "all", command: "sleep 600", batches: [1] };
  const run = await library.launch(options);
  await run.pause({ by: "ana", afterBatch: true });
  await run.resume({ by: "ben" });
  await run.resume({ by: "cem" });
  expect(await library.audit({ run: run.id })).toMatchObject([
    { action: "resume", by: "ben" },
    { action: "pause_after_batch", by: "ana" },
    { action: "start" },
  ]);
  await run.cancel();
});

test("entries older than the retention are removed from the audit log and the histories", async () => {
  await library.setRetention(1);
  await expect.poll(() => library.audit(), { timeout: 60_000 }).toEqual([]);
  expect(await library.history(fleet.hosts[0])).toEqual([]);
  await (await jobs.start("echo")).wait();
  expect(await fleet.redis.command("LLEN", `hostwave:history:${fleet.hosts[2]}`)).toBeLessThan(5);
});

test("a check run alerts of drift only when something would change", async () => {
  const options = { inventory: fleet.inventory, pattern: "all", module: "copy", check: true };
  const runDriftCheck = async (content) => {
    const args = { content, dest: await fleet.write("motd", "same") };
    const run = await library.launch({ ...options, args, notify: receiver.url, notifyOn: ["changed"] });
    await run.wait();
    return run.id;
  };
  const [same, drifted] = [await runDriftCheck("same"), await runDriftCheck("other")];
  expect((await receiver.next(({ run }) => run === drifted)).text).toMatch(
    /3 would change\n• .*: `would change`/,
  );
  expect(receiver.bodies.map(({ run }) => run)).not.toContain(same);
});
