// Actions, check mode and diffs in ad hoc runs: the command, Redis, a worker and sshd.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { getTestAnsible } from "../fleet/ansible.ts";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { VAULT } from "./host.ts";

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startTestFleet({ hosts: ["app", "db"] });
});
afterAll(() => fleet[Symbol.asyncDispose]());

async function runModule(module, args, flags = [], env = {}) {
  const words = ["run", "all", "-m", module, "-a", args, "--json", ...flags];
  const { code, stdout, stderr } = await fleet.hostwave(words, { env });
  expect(stdout, stderr).not.toBe("");
  return { code, ...JSON.parse(stdout) };
}

const runWithAnsible = (module, args, ...flags) => runModule(module, args, flags, getTestAnsible().env);
const getHostPath = (name) => join(fleet.dir, `${name}.{{ inventory_hostname }}`);

test("a check-mode run starts no command, reports its mode, and keeps it when retried", async () => {
  const line = `${fleet.executionLog.append}; echo {{ ansible_check_mode }}`;
  const checked = await runModule("shell", `${line} creates=/no/such/file`, ["--check"]);
  expect(checked).toMatchObject({ check: true, hosts: { app: { state: "ok", result: { changed: true } } } });
  expect(checked.hosts.app.result.cmd).toContain("echo True");
  expect((await fleet.hostwave(["status", checked.run])).stdout).toContain("check mode");

  const skipped = await runModule("shell", line, ["-C"]);
  expect(skipped.counts).toEqual({ skipped: 2 });
  const retried = await fleet.hostwave(["retry", checked.run, "--state", "ok", "--json"]);
  expect(JSON.parse(retried.stdout).check).toBe(true);
  expect(fleet.executionLog.starts()).toEqual({});
});

test("a template's diff is printed once for the hosts that share it, and the file is unchanged", async () => {
  await fleet.write("templates/motd.j2", "one\n{{ 'two' | upper }}\n");
  await fleet.write("motd.app", "one\n2\n");
  await fleet.write("motd.db", "one\n2\n");
  const words = ["run", "all", "-m", "template", "-a", `src=motd.j2 dest=${getHostPath("motd")}`, "-C", "-D"];
  for (const flags of [[], ["--fold"]]) {
    const { stdout } = await fleet.hostwave([...words, ...flags]);
    expect(
      stdout.match(/^--- before: .*\n\+\+\+ after: motd.j2\n@@ -1,2 \+1,2 @@\n one\n-2\n\+TWO$/gm),
    ).toHaveLength(1);
    expect(stdout).toMatch(flags.length > 0 ? /\(2 hosts\) \| CHANGED/ : /the same diff as (app|db)/);
  }
  expect(readFileSync(join(fleet.dir, "motd.app"), "utf8")).toBe("one\n2\n");
});

test("a vault value is masked in a stored result and in debug's result", async () => {
  await fleet.write("vault-pass", "open sesame");
  await fleet.write("vault.yml", `word: !vault |\n${VAULT.replace(/^/gm, "  ")}`);
  const flags = ["-e", "@vault.yml", "--vault-password-file", "vault-pass"];
  const [copied, debugged] = await Promise.all([
    runModule("copy", `content=x dest="${fleet.dir}/{{ word | trim }}"`, flags),
    runModule("debug", "var=word", flags),
  ]);
  expect(existsSync(join(fleet.dir, "the secret"))).toBe(true);
  expect([copied.hosts.db.result.dest, debugged.hosts.db.result.word]).toEqual([
    `${fleet.dir}/********`,
    "********",
  ]);
});

test("debug needs no job, and wait_for_connection waits for its delay", async () => {
  const [debugged, waited] = await Promise.all([
    runModule("debug", "var=inventory_hostname"),
    runModule("wait_for_connection", "delay=1"),
  ]);
  expect(debugged.hosts.db).toMatchObject({
    state: "ok",
    started: false,
    result: { inventory_hostname: "db" },
  });
  expect(waited.hosts.db).toMatchObject({ state: "ok", result: { changed: false, elapsed: 1 } });
  expect(Date.parse(waited.finishedAt) - Date.parse(waited.createdAt)).toBeGreaterThanOrEqual(1000);
});

test("wait_for_connection times out on an unreachable host, and reports the connection error", async () => {
  const flags = ["-l", "db", "-e", "ansible_port=1", "--connect-retries", "0"];
  const { hosts } = await runModule("wait_for_connection", "timeout=0.3 sleep=0.1", flags);
  expect(hosts.db).toMatchObject({
    state: "failed",
    error: { message: expect.stringMatching(/timed out.*refused/s) },
  });
});

test("fetch stores a file encrypted, and the attached command or `files` writes it", async () => {
  const bytes = Buffer.concat([Buffer.from("a private key"), randomBytes(1_500_000)]);
  const source = await fleet.write("key", bytes);
  const first = await runModule("fetch", `src=/../..${source} dest=got`);
  const dest = join(fleet.dir, "got/db", source);
  expect(first.hosts.db.result).toMatchObject({ changed: true, dest });
  expect(readFileSync(dest).equals(bytes)).toBe(true);
  expect((await runModule("fetch", `src=${source} dest=got`)).hosts.db.result.changed).toBe(false);
  expect(String(await fleet.redis.command("HVALS", `hostwave:run:${first.run}:outputs`))).not.toContain(
    "private key",
  );

  rmSync(join(fleet.dir, "got"), { recursive: true });
  expect(await fleet.hostwave(["files", first.run, "-l", "db"])).toMatchObject({
    code: 0,
    stdout: `db | ${dest}\n`,
  });
  expect(readFileSync(dest).equals(bytes)).toBe(true);
  expect(existsSync(join(fleet.dir, "got/app"))).toBe(false);
});

test("a file that cannot be fetched fails its host, with the cause", async () => {
  const source = await fleet.write("log", randomBytes(5000));
  const [missing, allowed, overBudget] = await Promise.all([
    runModule("fetch", "src=/no/such/file dest=none"),
    runModule("fetch", "src=/etc dest=none fail_on_missing=no"),
    runModule("fetch", `src=${source} dest=none`, ["--output-budget", "1000"]),
  ]);
  expect(missing.hosts.db).toMatchObject({
    state: "failed",
    result: { msg: expect.stringContaining("not exist") },
  });
  expect(allowed.hosts.db).toMatchObject({ state: "ok", result: { changed: false } });
  expect(overBudget.hosts.db.error.message).toContain("--output-budget");
  expect(existsSync(join(fleet.dir, "none"))).toBe(false);
});

test("setup runs Ansible's module if the host has Python, and the sh fallback otherwise", async () => {
  await fleet.write("facts.d/site.fact", '{"rack": 7}');
  const args = `gather_subset=!all fact_path=${fleet.dir}/facts.d`;
  const python = `ansible_python_interpreter={{ '/no/python' if inventory_hostname == 'db' else 'auto' }}`;
  const { hosts } = await runWithAnsible("setup", args, "-e", python);
  expect(hosts.app.result.ansible_facts).toMatchObject({ ansible_local: { site: { rack: 7 } } });
  expect(hosts.app.result.ansible_facts).not.toHaveProperty("ansible_mounts");
  expect(hosts.db.result.ansible_facts).toHaveProperty("ansible_kernel");
  expect(hosts.db.result.ansible_facts).not.toHaveProperty("ansible_local");
});

test("setup falls back to sh with a warning if Ansible is broken", async () => {
  const env = { HOSTWAVE_ANSIBLE: await fleet.write("broken/ansible", "#!/bin/sh\nexit 1", 0o755) };
  const { code, stdout, stderr } = await fleet.hostwave(["run", "db", "-m", "setup"], { env });
  expect([code, stdout, stderr]).toEqual([
    0,
    expect.stringContaining("ansible_kernel"),
    expect.stringContaining("is running without Ansible"),
  ]);
});

test("a cancel ends a call between two of its jobs", async () => {
  const words = ["run", "db", "-m", "wait_for_connection", "-a", "delay=600", "-d"];
  const id = (await fleet.hostwave(words)).stdout.trim();
  expect((await fleet.hostwave(["cancel", id])).code).toBe(0);
  const { hosts } = JSON.parse((await fleet.hostwave(["attach", id, "--json"])).stdout);
  expect(hosts.db).toMatchObject({ state: "cancelled", started: false });
});

test("assemble joins the controller's fragments as the module joins the host's", async () => {
  mkdirSync(join(fleet.dir, "parts/deeper"), { recursive: true });
  for (const [name, text] of Object.entries({
    "1.conf": "a",
    "2.conf": "b\n",
    ".3.conf": "c",
    "4.txt": "d",
    "5.conf": "e",
  })) {
    writeFileSync(join(fleet.dir, "parts", name), text);
  }
  const args = `src=${fleet.dir}/parts delimiter=# regexp=conf$ ignore_hidden=yes`;
  await Promise.all([
    runWithAnsible("assemble", `${args} dest=${getHostPath("there")}`),
    runWithAnsible("assemble", `${args} dest=${getHostPath("here")} remote_src=no`),
  ]);
  const texts = ["there.db", "here.db"].map((name) => readFileSync(join(fleet.dir, name), "utf8"));
  expect(texts).toEqual(["a\n#\nb\n#\ne", "a\n#\nb\n#\ne"]);
  const { hosts } = await runWithAnsible(
    "assemble",
    `${args} dest=${getHostPath("new")} remote_src=no`,
    "--diff",
  );
  expect(hosts.db.result.diff).toMatchObject({ before: "", after: texts[0] });
  const words = [
    "run",
    "all",
    "-m",
    "assemble",
    "-a",
    `${args} dest=${getHostPath("new")} remote_src=no moed=0600`,
  ];
  expect((await fleet.hostwave(words, { env: getTestAnsible().env })).stderr).toContain("does not take moed");
});

test("uri uploads the controller's file under its own name", async () => {
  const bodies: string[] = [];
  const server = createServer(async (request, response) => {
    bodies.push(await text(request));
    response.end();
  }).listen(0, "127.0.0.1");
  await using _ = server;
  await once(server, "listening");
  await fleet.write("files/report.csv", "a,b");
  const url = `http://127.0.0.1:${server.address().port}`;
  const args = {
    url,
    method: "POST",
    body_format: "form-multipart",
    body: { data: { filename: "report.csv" } },
  };
  const { hosts } = await runWithAnsible("uri", JSON.stringify(args), "-l", "db");
  expect(hosts.db).toMatchObject({ state: "ok", result: { status: 200 } });
  expect(bodies).toEqual([expect.stringMatching(new RegExp(`filename="report.csv".*${btoa("a,b")}`, "s"))]);
});

test("library/ overrides an unreserved action but not a reserved one, and a module with an action plugin is rejected", async () => {
  const cwd = join(fleet.dir, "project");
  for (const name of ["fetch", "ping"])
    await fleet.write(`project/library/${name}`, `#!/bin/sh\necho '{"mine": 1}'`);
  const runModuleOnDb = (module) =>
    fleet.hostwave(["run", "db", "-m", module], { cwd, env: getTestAnsible().env });
  const [fetch, ping, pause] = await Promise.all([
    runModuleOnDb("fetch"),
    runModuleOnDb("ping"),
    runModuleOnDb("pause"),
  ]);
  expect(fetch.stdout).toContain('"mine"');
  expect(ping.stdout).toContain("pong");
  expect(pause).toMatchObject({ code: 5, stderr: expect.stringMatching(/pause .*action plugin/) });
});
