// End-to-end tests of the modules: the command, Redis, a worker and sshd.
import { createHash, randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startTestFleet({
    hosts: ["app", "db"],
    workerArgs: ["--allow-local"],
    hostVars: (name) => (name === "app" ? { port: 80 } : {}),
  });
});
afterAll(() => fleet[Symbol.asyncDispose]());

async function runModule(module, args, ...flags) {
  const { code, stdout, stderr } = await fleet.hostwave([
    "run",
    "all",
    "-m",
    module,
    "-a",
    args,
    "--json",
    ...flags,
  ]);
  expect(stdout, stderr).not.toBe("");
  return { code, ...JSON.parse(stdout) };
}

const casesFile = new URL("../fixtures/cases/modules.json", import.meta.url);

test.for(["ssh", "local"])("the runs recorded from Ansible end the same way over %s", async (connection) => {
  const library = await fleet.connect();
  const target = { inventory: fleet.inventory, pattern: "db", connection };
  const checkCase = async ({ about, module, args, vars, expect: expected }) => {
    const started = await library.launch({ ...target, module, args, extraVars: vars });
    await started.wait();
    const { value: host } = await started.hosts()[Symbol.asyncIterator]().next();
    expect({ state: host.state, ...host.result }, about).toMatchObject(expected);
  };
  await Promise.all(JSON.parse(readFileSync(casesFile, "utf8")).map(checkCase));
});

test("arguments are rendered for each host, and one that lacks a variable never starts", async () => {
  const { code, hosts } = await runModule(
    "shell",
    `${fleet.executionLog.append}; echo {{ inventory_hostname }}:{{ port }}`,
  );
  expect(code).toBe(2);
  expect(hosts.app.result).toMatchObject({ stdout_lines: ["app:80"], cmd: expect.stringMatching(/app:80$/) });
  expect(hosts.db).toMatchObject({ state: "failed", started: false, error: { code: "undefined_variable" } });
  expect(fleet.executionLog.lines()).toEqual(["app"]);
});

test("each host gets its own file, byte for byte, and a second run changes nothing", async () => {
  const files = { app: randomBytes(3_000_000), db: Buffer.alloc(0) };
  for (const [name, bytes] of Object.entries(files)) await fleet.write(`files/${name}.bin`, bytes);
  for (const changed of [true, false]) {
    const { hosts } = await runModule("copy", "src={{ inventory_hostname }}.bin dest=~/");
    expect(hosts).toMatchObject({ app: { result: { changed } }, db: { result: { changed } } });
  }
  for (const [name, bytes] of Object.entries(files)) {
    expect(readFileSync(join(fleet.sshd.home, `${name}.bin`)).equals(bytes)).toBe(true);
  }
});

test("a file of over 100 MB is copied completely", async () => {
  const bytes = Buffer.alloc(101 * 2 ** 20, randomBytes(1_000_003));
  await fleet.write("large", bytes);
  const { hosts } = await runModule("copy", "src=large dest=~/large", "-l", "db");
  const sha1 = (data) => createHash("sha1").update(data).digest("hex");
  expect(hosts.db.result).toMatchObject({ changed: true, size: bytes.length, checksum: sha1(bytes) });
  expect(sha1(readFileSync(join(fleet.sshd.home, "large")))).toBe(sha1(bytes));
});

test("an integral float keeps its decimal point, from any file to the host", async () => {
  const ini = await fleet.write("floats.ini", "db a=1.0\n");
  const json = await fleet.write("floats.json", '{"all": {"vars": {"b": 2.0}}}');
  await fleet.write("host_vars/db.yml", "c: 3.00\n");
  await fleet.write("library/show", `. "$1"; echo "{\\"msg\\": \\"$v\\"}"`);
  await fleet.write(
    "floats.yml",
    "- {hosts: db, gather_facts: no, vars: {d: 4.0}, tasks: [{shell: 'echo {{ a }} {{ d }} >floats', delay: 1.0}]}",
  );
  const flags = ["-i", fleet.inventory, "-i", ini, "-i", json, "-l", "db"];
  const echoed = await runModule(
    "command",
    '{"argv": ["echo", "{{ a }}", "v{{ b }}", "{{ c + 1 }}"]}',
    ...flags,
  );
  expect(echoed.hosts.db.result.stdout).toBe("1.0 v2.0 4.0");
  expect((await runModule("show", "v={{ c }}", ...flags)).hosts.db.result.msg).toBe("3.0");
  await fleet.hostwave(["play", "floats.yml", ...flags]);
  expect(readFileSync(join(fleet.sshd.home, "floats"), "utf8")).toBe("1.0 4.0\n");
});

test("templates see the login that flags and defaults give", async () => {
  const text =
    "{{ ansible_host }} {{ ansible_user }} {{ ansible_connection }} {{ ansible_play_hosts | join }}";
  const flags = ["-i", "solo,", "-c", "local", "-u", "ana"];
  expect((await runModule("shell", `echo ${text}`, ...flags)).hosts.solo.result.stdout).toBe(
    "solo ana local solo",
  );
  const play = { hosts: "all", gather_facts: false, remote_user: "bo", tasks: [{ debug: { msg: text } }] };
  await fleet.write("login.yml", JSON.stringify([play]));
  expect((await fleet.hostwave(["play", "login.yml", ...flags])).stdout).toContain("solo bo local solo");
});

test("shell runs in the task's executable, else the host's, else that of ansible.cfg", async () => {
  await fleet.write("shells.cfg", "[defaults]\nexecutable = /bin/./sh\n");
  await fleet.write("host_vars/app.yml", "ansible_shell_executable: /bin/././sh\n");
  const getShells = async (args) => {
    const { stdout } = await fleet.hostwave(["run", "all", "-m", "shell", "-a", args, "--json"], {
      env: { ANSIBLE_CONFIG: "shells.cfg" },
    });
    const { app, db } = JSON.parse(stdout).hosts;
    return [app.result.stdout, db.result.stdout];
  };
  expect(await getShells("echo $0")).toEqual(["/bin/././sh", "/bin/./sh"]);
  expect(await getShells("echo $0 executable=/bin/sh")).toEqual(["/bin/sh", "/bin/sh"]);
});

test("async_status reports the start and end of a command of another run", async () => {
  const { run: id, hosts } = await runModule("command", "true");
  const { start, end } = hosts.db.result;
  expect(start).toMatch(/^\d{4}-/);
  expect((await runModule("async_status", `jid=${id}`)).hosts.db.result).toMatchObject({ start, end });
});

test("async_status takes a run's id, and gives each host the result of its own module", async () => {
  const module = `until [ -e go ]; do sleep 0.1; done; . "$1"; echo "{\\"greeted\\": \\"$name\\"}"`;
  await fleet.write("mine/greet.sh", module);
  const started = await runModule(
    "greet",
    "name={{ inventory_hostname }}",
    "-M",
    "mine",
    "-B",
    "100",
    "-P",
    "0",
  );
  expect(started.hosts.db.state).toBe("running");
  const early = await runModule("async_status", `jid=${started.run}`);
  expect(early.hosts.db.result).toMatchObject({ ansible_job_id: started.hosts.db.jid, finished: false });

  writeFileSync(join(fleet.sshd.home, "go"), "");
  await fleet.hostwave(["attach", started.run]);
  expect((await runModule("async_status", `jid=${started.run}`)).hosts).toMatchObject({
    app: { state: "ok", result: { finished: true, greeted: "app" } },
    db: { state: "ok", result: { finished: true, greeted: "db" } },
  });
  expect((await runModule("async_status", `jid=${started.run} mode=cleanup`)).counts).toEqual({ ok: 2 });
});
