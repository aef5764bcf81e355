import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Fleet, Run } from "#controller/api/fleet";
import type { PlayOptions } from "#controller/api/options";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";

let testFleet: TestFleet;
let fleet: Fleet;
let count = 0;

beforeAll(async () => {
  testFleet = await startTestFleet({ hosts: 3, hostVars: (_, index) => ({ rack: index % 2 }) });
  fleet = await testFleet.connect();
});
afterAll(() => testFleet?.[Symbol.asyncDispose]());

/** Creates a test's execution log and latch file, and the shell commands that use them. */
function createScenario() {
  const name = `scene${count++}`;
  const [logFile, latchFile] = [join(testFleet.dir, `${name}.log`), join(testFleet.dir, `${name}.latch`)];
  return {
    logWord: (word: string) => `echo {{ inventory_hostname }}:${word} >> ${logFile}`,
    wait: `until test -e ${latchFile}; do sleep 0.05; done`,
    isOpen: `test -e ${latchFile}`,
    open: () => testFleet.write(`${name}.latch`, ""),
    lines: () => (existsSync(logFile) ? readFileSync(logFile, "utf8").trim().split("\n") : []),
  };
}

async function startPlay(plays: object | object[], options: Partial<PlayOptions> = {}): Promise<Run> {
  const text = JSON.stringify([plays].flat().map((it) => ({ hosts: "all", gather_facts: false, ...it })));
  return fleet.play({
    playbook: await testFleet.write(`play${count++}.yml`, text),
    inventory: testFleet.inventory,
    ...options,
  });
}

test("a paused play starts no further step, and status, attach, results and logs show its steps", async () => {
  const { logWord, wait, open, lines } = createScenario();
  const tasks = [
    { name: "First", shell: `${logWord("1")}; ${wait}; echo one` },
    { name: "Second", shell: `${logWord("2")}; echo {{ item }}`, loop: ["two"] },
    { name: "Say", debug: { msg: "done" } },
    { name: "Facts", setup: {} },
  ];
  const run = await startPlay({ name: "Maintain", tasks });
  await waitUntil(async () => (await run.status()).counts.running === 3);
  expect((await testFleet.hostwave(["status", run.id])).stdout).toMatch(/First +running=3/);

  await run.pause();
  await open();
  expect((await run.wait()).state).toBe("paused");
  expect(lines()).toHaveLength(3);
  await run.resume();

  const [attached] = await Promise.all([testFleet.hostwave(["attach", run.id]), run.wait()]);
  const [results, folded, logs] = await Promise.all([
    testFleet.hostwave(["results", run.id]),
    testFleet.hostwave(["results", run.id, "--fold"]),
    testFleet.hostwave(["logs", run.id, "web002"]),
  ]);
  for (const { code, stdout } of [attached, results]) {
    expect(code).toBe(0);
    const banners = stdout.match(/^.*(?= \*{3})/gm);
    expect(banners).toEqual(["PLAY [Maintain]", ...tasks.map(({ name }) => `TASK [${name}]`), "PLAY RECAP"]);
    expect(stdout).toContain("changed: [web002] => (item=two)");
    expect(stdout).toContain('ok: [web003] => {\n    "msg": "done"\n}');
    expect(stdout).toMatch(/^web001 +: ok=4 +changed=2 +unreachable=0 +failed=0 +skipped=0/m);
  }
  expect(folded.stdout).toContain("changed: [web[001-003]] => (item=two)");
  expect(logs.stdout).toBe("one\ntwo\n");
});

test("a cancel stops the running step and the background job, and drops the rest", async () => {
  const { logWord, wait, lines } = createScenario();
  const tasks = [
    { shell: wait, async: 100, poll: 0 },
    { shell: `${logWord("1")}; ${wait}` },
    { shell: logWord("2") },
  ];
  const run = await startPlay({ serial: 2, tasks });
  await waitUntil(() => lines().length === 2);
  await run.cancel();

  const { hosts, counts } = await run.wait();
  expect(counts).toEqual({ cancelled: 3 });
  expect(lines()).toHaveLength(2);
  expect(hosts.web001?.steps?.map(({ state }) => state)).toEqual(["ok", "cancelled", "cancelled"]);
  expect(hosts.web003?.started).toBe(false);
});

test("a run waits for a background job that no task queries, even one that waits for a later play", async () => {
  const [first, second] = [createScenario(), createScenario()];
  const background = `${first.wait}; ${second.wait}; echo late; exit 3`;
  const run = await startPlay([
    { hosts: "web001", tasks: [{ shell: background, async: 100, poll: 0 }] },
    { hosts: "web002", tasks: [{ shell: first.isOpen.replace("test -e", "touch") }] },
  ]);
  await waitUntil(async () => (await run.host("web002")).state === "ok");
  await waitUntil(async () => (await run.host("web001")).state === "running");
  await second.open();

  const { hosts, counts } = await run.wait();
  expect(counts).toEqual({ ok: 2 });
  expect(hosts.web001?.steps?.at(-1)).toMatchObject({
    state: "failed",
    ignored: true,
    result: { rc: 3, stdout: "late" },
  });
});

test("two plays that acquire the same locks in opposite orders both finish, and never overlap on a host", async () => {
  const { logWord, lines } = createScenario();
  const tasks = (name: string) => [{ shell: logWord(name) }, { shell: `sleep 0.1; ${logWord(name)}` }];
  const runs = await Promise.all([
    startPlay({ hosts: "web001,web002,web003", serial: 2, tasks: tasks("a") }, { lock: "work" }),
    startPlay({ hosts: "web003,web002,web001", serial: 2, tasks: tasks("b") }, { lock: "work" }),
  ]);
  for (const run of runs) expect((await run.wait()).counts).toEqual({ ok: 3 });
  for (const host of testFleet.hosts) {
    const order = lines().flatMap((line) => (line.startsWith(host) ? line.slice(-1) : []));
    expect(order.join("")).toMatch(/^(aabb|bbaa)$/);
  }
});

test("a failing canary pauses a play with --max-fail, and retry runs the play again on that host", async () => {
  const { logWord, isOpen, open, lines } = createScenario();
  const tasks = [{ shell: logWord("1") }, { shell: `test {{ inventory_hostname }} != web001 || ${isOpen}` }];
  const run = await startPlay({ tasks }, { batches: [1, "100%"], maxFail: 0 });
  expect((await run.wait()).pause?.code).toBe("max_fail");
  expect(lines()).toEqual(["web001:1"]);

  await run.resume();
  expect((await run.wait()).counts).toEqual({ ok: 2, failed: 1 });
  await open();
  const again = await (await run.retry()).wait();
  expect(again).toMatchObject({
    retryOf: run.id,
    total: 1,
    hosts: { web001: { state: "ok", recap: { ok: 2 } } },
  });
  expect(lines().sort()).toEqual(["web001:1", "web001:1", "web002:1", "web003:1"]);
});

test("a per-rack concurrency limit applies at every step", async () => {
  const { logWord, lines } = createScenario();
  const step = { shell: `${logWord("in")}; sleep 0.1; ${logWord("out")}` };
  const run = await startPlay(
    { hosts: "web001,web003", tasks: [step, step] },
    { maxRunningPer: { rack: 1 } },
  );
  await run.wait();
  expect(
    lines()
      .map((line) => line.split(":")[1])
      .join(" "),
  ).toBe("in out in out in out in out");
});

test("variables, facts, items, commands and no_log output reach later steps but are never stored unencrypted in Redis", async () => {
  const { logWord, lines } = createScenario();
  await testFleet.write("password", "hush-output");
  const tasks = [
    { command: `cat ${testFleet.dir}/password`, register: "read", no_log: true },
    { set_fact: { both: "{{ read.stdout }}+{{ token }}" } },
    { shell: logWord("{{ item }}"), loop: ["{{ both }}"] },
    { shell: `cat ${testFleet.dir}/password; exit 1`, no_log: true },
  ];
  const run = await startPlay({ hosts: "web001", tasks }, { extraVars: { token: "hush-variable" } });
  expect((await run.wait()).counts).toEqual({ failed: 1 });
  expect(lines()).toEqual(["web001:hush-output+hush-variable"]);
  expect((await testFleet.hostwave(["logs", run.id, "web001", "--full"])).stdout).not.toContain("hush");

  const redis = new Redis(testFleet.redis.url);
  const commands = {
    hash: ["HGETALL"],
    string: ["GET"],
    stream: ["XRANGE", "-", "+"],
    list: ["LRANGE", 0, -1],
  };
  const dump = await Promise.all(
    (await redis.keys("*")).map(async (key) => {
      const [name, ...args] = commands[(await redis.type(key)) as keyof typeof commands] ?? ["TYPE"];
      return redis.call(String(name), key, ...args);
    }),
  ).finally(() => redis.disconnect());
  expect(JSON.stringify(dump)).toContain("hidden by no_log");
  expect(JSON.stringify(dump)).not.toContain("hush");
});

test("retry --resume continues from the failed step, with registered values, pending handlers and new variables", async () => {
  const { logWord, lines } = createScenario();
  const tasks = [
    { shell: `${logWord("1")}; echo kept`, register: "first", notify: "restart" },
    { shell: "test {{ inventory_hostname }} != web002 -o {{ version }} = 2" },
    { shell: logWord("{{ first.stdout }}{{ version }}") },
  ];
  const handlers = [{ name: "restart", shell: logWord("restart") }];
  const run = await startPlay({ tasks, handlers }, { extraVars: { version: 1 } });
  expect((await run.wait()).counts).toEqual({ ok: 2, failed: 1 });

  const { code, stdout } = await testFleet.hostwave(["retry", run.id, "--resume", "-e", "version=2"]);
  expect(code, stdout).toBe(0);
  expect(lines().filter((it) => it.startsWith("web002"))).toEqual([
    "web002:1",
    "web002:kept2",
    "web002:restart",
  ]);
  expect(lines()).toHaveLength(9);
});

test("separate resumes of one run share a run_once step, and skip the hosts that were already resumed", async () => {
  const { logWord, isOpen, open, lines } = createScenario();
  const tasks = [
    { shell: isOpen },
    { shell: `${logWord("migrate")}; echo schema2`, run_once: true, register: "migration" },
    { shell: logWord("{{ migration.stdout }}") },
  ];
  const run = await startPlay({ tasks }, { lock: "deploy" });
  expect((await run.wait()).counts).toEqual({ failed: 3 });
  await open();
  await (await run.retry({ resume: true, limit: "web002" })).wait();
  expect((await (await run.retry({ resume: true })).wait()).counts).toEqual({ ok: 2 });
  expect(lines().sort()).toEqual(["web001:schema2", "web002:migrate", "web002:schema2", "web003:schema2"]);
  await expect(run.retry({ resume: true })).rejects.toThrow("has been retried since");
});

test("a retry of a play with serial has a canary again", async () => {
  const { logWord, isOpen, open, lines } = createScenario();
  const tasks = [
    { shell: `test {{ inventory_hostname }} = web001 || ${isOpen}` },
    { shell: logWord("1") },
    { shell: logWord("2") },
  ];
  const run = await startPlay({ serial: [1, "100%"], tasks });
  expect((await run.wait()).counts).toEqual({ ok: 1, failed: 2 });
  await open();
  await (await run.retry()).wait();
  expect(lines().slice(2)).toEqual(["web002:1", "web002:2", "web003:1", "web003:2"]);
});

test("a pause task with a prompt pauses the run until it is resumed", async () => {
  const { logWord, lines } = createScenario();
  const run = await startPlay({
    tasks: [{ pause: { prompt: "Is the backup done?" } }, { shell: logWord("1") }],
  });
  const { state, pause } = await run.wait();
  expect([state, lines()]).toEqual(["paused", []]);
  expect(pause?.message).toContain("Is the backup done?");
  await run.resume();
  expect((await run.wait()).counts).toEqual({ ok: 3 });
  expect(lines()).toHaveLength(3);
});

test("a pause task that registers its input fails, and the play does not continue with an empty answer", async () => {
  const { logWord, lines } = createScenario();
  const run = await startPlay({
    hosts: "web001",
    tasks: [
      { pause: { prompt: "Continue?" }, register: "answer" },
      { shell: logWord("1"), when: "answer.user_input != 'no'" },
    ],
  });
  const { counts, hosts } = await run.wait();
  expect([counts, lines()]).toEqual([{ failed: 1 }, []]);
  expect(JSON.stringify(hosts.web001)).toContain("pause cannot read input");
});

test("a play in check mode changes nothing, except in a task that turns check mode off", async () => {
  const { logWord, lines } = createScenario();
  const dest = join(testFleet.dir, "checked-{{ inventory_hostname }}");
  const tasks = [
    { copy: { content: "new\n", dest } },
    { shell: logWord("1") },
    { shell: logWord("2"), check_mode: false },
  ];
  const { hosts } = await (await startPlay({ hosts: "web001", tasks }, { check: true, diff: true })).wait();
  expect(hosts.web001.recap).toMatchObject({ changed: 2, skipped: 1 });
  expect(JSON.stringify(hosts.web001.steps[0].result.diff)).toContain("new\\n");
  expect([existsSync(join(testFleet.dir, "checked-web001")), lines()]).toEqual([false, ["web001:2"]]);
});

test("a file that a step makes on the worker can be copied by the next", async () => {
  const [built, dest] = [
    join(testFleet.dir, "built.txt"),
    join(testFleet.dir, "sent-{{ inventory_hostname }}"),
  ];
  const tasks = [
    { shell: `echo fresh > ${built}`, delegate_to: "localhost", run_once: true },
    { copy: { src: built, dest } },
  ];
  await testFleet.startWorker({ args: ["--zone", "builds", "--allow-local"] });
  const run = await startPlay({ tasks }, { extraVars: { hostwave_zone: "builds" } });
  expect((await run.wait()).counts).toEqual({ ok: 3 });
  expect(readFileSync(join(testFleet.dir, "sent-web003"), "utf8")).toBe("fresh\n");
});
