import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createLatch, parseRunSummary } from "../cli/operator.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { startSshd } from "../fleet/sshd.ts";
import { waitUntil } from "../fleet/wait-until.ts";

const HOUR = 3_600_000;
const formatTimeOfDay = (time) => new Date(time).toISOString().slice(11, 19);
const formatWindow = (from, to) => `${formatTimeOfDay(from)}-${formatTimeOfDay(to)} UTC`;
/** Rounds up to a second, which is the resolution of maintenance windows. */
const getFutureSecond = (millis) => Math.ceil((Date.now() + millis) / 1000) * 1000;
const writePlaybook = (fleet, tasks, keywords = {}) =>
  fleet.write("site.yml", JSON.stringify([{ hosts: "all", gather_facts: false, tasks, ...keywords }]));
const waitForStatus = (run, predicate) =>
  waitUntil(async () => {
    const status = await run.status();
    return predicate(status) && status;
  });

test.concurrent("the command respects each host's maintenance window, says when the next may start, and retries after a deadline", async () => {
  const opens = getFutureSecond(2 * HOUR);
  const [closed, open] = [formatWindow(opens, opens + HOUR), formatWindow(opens - 3 * HOUR, opens)];
  await using fleet = await startTestFleet({
    hosts: 2,
    hostVars: (_, index) => (index === 1 ? { hostwave_window: open } : {}),
  });
  const task = ["--", fleet.executionLog.append];
  const next = `may start at ${new Date(opens).toISOString().replace(".000", "")}`;
  const playbook = await writePlaybook(fleet, [{ ping: {} }]);
  for (const [words, end] of [
    [["run", "web001"], task],
    [["play", playbook, "-l", "web001"], []],
  ])
    expect((await fleet.hostwave([...words, "--window", closed, "--dry-run", ...end])).stdout).toContain(
      next,
    );

  const id = (await fleet.hostwave(["run", "all", "--window", closed, "-d", ...task])).stdout.trim();
  const run = await (await fleet.connect()).getRun(id);
  await waitForStatus(run, ({ counts }) => counts.ok);
  expect((await fleet.hostwave(["status", id])).stdout).toContain(next);
  expect(await fleet.redis.command("HGET", `hostwave:run:${id}`, "v")).toBe("3");

  const flags = ["--window", closed, "--deadline", "+1s", "--json"];
  const late = parseRunSummary(await fleet.hostwave(["run", "web001", ...flags, ...task]));
  expect(late.hosts.web001).toMatchObject({
    state: "cancelled",
    started: false,
    error: { code: "deadline_passed" },
  });
  const retry = (await fleet.hostwave(["retry", late.run, "-d"])).stdout.trim();
  const retried = parseRunSummary(await fleet.hostwave(["status", retry, "--json"]));
  expect(retried).toMatchObject({ state: "running", outsideWindow: 1, window: [closed] });
  expect(fleet.executionLog.starts()).toEqual({ web002: 1 });
});

test.concurrent("with Redis and the worker killed across both edges of a window, hosts begin once and only within one", async () => {
  await using fleet = await startTestFleet({ hosts: 3, workers: 0 });
  const first = await fleet.startWorker();
  const latch = createLatch(fleet);
  const opens = getFutureSecond(1500);
  const [closes, reopens] = [opens + 5000, opens + 9000];
  const run = await (await fleet.connect()).launch({
    inventory: fleet.inventory,
    pattern: "all",
    command: `${fleet.executionLog.append}; date +%s >> ${fleet.dir}/times; ${latch.wait}`,
    window: [formatWindow(opens, closes), formatWindow(reopens, reopens + HOUR)],
    maxRunning: 1,
    lock: "apt",
  });
  await fleet.redis.kill();
  await waitUntil(() => Date.now() > opens);
  await fleet.redis.start();

  await waitUntil(() => Date.now() > closes - 300);
  await first.kill("SIGKILL");
  await waitUntil(() => Date.now() > closes);
  await latch.open();
  await fleet.startWorker();

  const { hosts } = await run.wait();
  const ran = Object.keys(hosts).filter((name) => hosts[name].state === "ok");
  expect(ran).toEqual(expect.arrayContaining(["web002", "web003"]));
  expect(fleet.executionLog.starts()).toEqual(Object.fromEntries(ran.map((name) => [name, 1])));
  for (const name of ran) {
    const at = Date.parse(hosts[name].launchedAt);
    expect((at >= opens && at < closes) || at >= reopens, name).toBe(true);
  }
  const onHosts = readFileSync(`${fleet.dir}/times`, "utf8").trim().split("\n");
  expect(onHosts.filter((seconds) => seconds * 1000 >= reopens).length).toBeGreaterThanOrEqual(2);
});

test.concurrent("--at delays a play", async () => {
  await using fleet = await startTestFleet({ hosts: 2 });
  const library = await fleet.connect();
  const playbook = await writePlaybook(fleet, [{ shell: fleet.executionLog.append }], { serial: 1 });
  const at = new Date(Date.now() + 2000);
  const { hosts, counts } = await (await library.play({ inventory: fleet.inventory, playbook, at })).wait();
  expect(counts).toEqual({ ok: 2 });
  expect(Date.parse(hosts.web001.launchedAt)).toBeGreaterThanOrEqual(at.getTime());
});

test.concurrent("an offline host blocks neither a run nor a play, and runs once when it is back", async () => {
  await using laptop = await startSshd();
  await laptop.stop();
  const laptopVars = { ansible_port: laptop.port, ansible_ssh_private_key_file: laptop.keyFile };
  await using fleet = await startTestFleet({
    hosts: 3,
    hostVars: (_, index) => (index === 0 ? laptopVars : {}),
  });
  const library = await fleet.connect();
  const options = { inventory: fleet.inventory, hostKeyChecking: "off", lock: "apt", waitOffline: 3600 };
  const tasks = [
    { set_fact: { visits: "{{ (visits | default(0)) + 1 }}" } },
    { shell: "echo hello", run_once: true, register: "once" },
    { shell: `echo "$HOSTWAVE_HOST {{ visits }} {{ once.stdout }}" >> ${fleet.executionLog.path}` },
  ];
  const playbook = await writePlaybook(fleet, tasks, { any_errors_fatal: true });
  const command = { ...options, pattern: "all", command: fleet.executionLog.append };
  const [run, play, cancelled, shortWaitRun] = [
    await library.launch({ ...command, batches: [1, "100%"], maxFail: 0 }),
    await library.play({ ...options, playbook }),
    await library.play({ ...options, playbook, limit: "web001" }),
    await library.launch({ ...command, pattern: "web001", waitOffline: 0.5, connectRetries: 0 }),
  ];
  for (const waiting of [run, play])
    await waitForStatus(waiting, ({ counts, offline }) => counts.ok === 2 && offline === 1);
  expect((await fleet.hostwave(["status", run.id])).stdout).toMatch(/^Retrying +web001: Connection refused/m);
  expect((await shortWaitRun.wait()).hosts.web001).toMatchObject({ state: "unreachable", started: false });
  await cancelled.cancel();
  expect((await cancelled.wait()).counts).toEqual({ cancelled: 1 });

  await laptop.start();
  for (const waiting of [run, play]) expect((await waiting.wait()).counts).toEqual({ ok: 3 });
  const expected = ["web001", "web002", "web003"].flatMap((name) => [name, `${name} 1 hello`]);
  expect(fleet.executionLog.lines().sort()).toEqual(expected);
});
