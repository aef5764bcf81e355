import { afterAll, beforeAll, expect, test } from "vitest";
import type { Fleet } from "#controller/api/fleet";
import { openContext } from "#controller/context/context";
import { draftTask } from "#controller/draft/task";
import { startDraft } from "#controller/start-run";
import { deriveScheduledRunId } from "#core/model/scheduled-run";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { startReceiver } from "./receiver.ts";

const DAY = 86_400_000;

let fleet: TestFleet;
let library: Fleet;
let receiver: Awaited<ReturnType<typeof startReceiver>>;

beforeAll(async () => {
  receiver = await startReceiver();
  const redis = { config: { appendonly: "yes", appendfsync: "always" } };
  fleet = await startTestFleet({ hosts: 2, env: receiver.env, redis });
  library = await fleet.connect();
});
afterAll(async () => {
  await fleet?.[Symbol.asyncDispose]();
  receiver?.close();
});

function writeJobs(jobs) {
  const common = { inventory: "hosts.ini", pattern: "all", command: fleet.executionLog.append };
  const entries = Object.entries(jobs).map(([name, job]) => [name, { ...common, ...job }]);
  return fleet.write("jobs.yml", JSON.stringify({ jobs: Object.fromEntries(entries) }));
}

async function startServer() {
  const server = fleet.spawn(["serve", "--port", "0", "--jobs", "jobs.yml", "--json"]);
  const { url, operator } = JSON.parse((await server.waitFor(/^\{"url".*\n/))[0]);
  const get = (path) => fetch(url + path, { headers: { authorization: `Bearer ${operator.token}` } });
  return Object.assign(server, { url, get });
}

const formatDailyCron = (time) =>
  `${time.getUTCSeconds()} ${time.getUTCMinutes()} ${time.getUTCHours()} * * *`;
const getPastTime = (seconds) => new Date(Math.floor(Date.now() / 1000 - seconds) * 1000);
const setLastHandledTime = (job, schedule, time) =>
  fleet.redis.command("HSET", "hostwave:schedules", `${job} UTC ${schedule}`, time);
const readAuditEntries = (job, action) => library.audit({ job, action }).catch(() => []);
const countStartsSince = (count) => fleet.executionLog.lines().length - count;

test("each time fires once while servers, a worker and Redis are killed, and an invalid file leaves the last valid jobs in effect", async () => {
  await writeJobs({ tick: { schedule: "*/2 * * * * *" } });
  const [first, second] = await Promise.all([startServer(), startServer()]);
  const waitForNextStart = async () => {
    const { length } = await waitUntil(() => library.audit({ action: "start" }).catch(() => undefined));
    await waitUntil(async () => (await readAuditEntries("tick", "start")).length > length);
  };
  await waitForNextStart();
  await Promise.all([first.kill(), fleet.workers[0].kill()]);
  await fleet.startWorker();
  await fleet.redis.kill();
  await fleet.redis.start();
  await fleet.write("jobs.yml", "jobs: [");
  await second.waitFor("The last valid jobs remain in effect");
  await waitForNextStart();
  await waitUntil(async () =>
    /job_last_success_timestamp_seconds\{saved_job="tick"\} [1-9]/.test(
      await (await second.get("/metrics")).text(),
    ),
  );
  await writeJobs({});
  await second.waitFor("Reloaded");
  await second.kill();

  const runs = (await readAuditEntries("tick", "start")).map(({ run }) => run);
  for (const run of runs) await (await library.getRun(run)).wait();
  expect(new Set(runs).size).toBe(runs.length);
  expect(fleet.executionLog.starts()).toEqual(
    Object.fromEntries(fleet.hosts.map((host) => [host, runs.length])),
  );
});

test("servers that store the same scheduled run at once, or again later, create exactly one complete run", async () => {
  const before = fleet.executionLog.lines().length;
  const context = await openContext({ redis: fleet.redis.url, prefix: "hostwave", secrets: [fleet.secret] });
  const options = { inventory: fleet.inventory, pattern: "all", command: fleet.executionLog.append };
  const draft = { ...(await draftTask(options)), id: deriveScheduledRunId("race", 0) };
  const start = () => startDraft(context, draft, options);
  const [run] = await Promise.all([start(), start(), start()]);
  await run.wait();
  const { hosts } = await (await start()).results();
  await context.close();
  expect(Object.values(hosts).map(({ state }) => state)).toEqual(["ok", "ok"]);
  expect(countStartsSince(before)).toBe(2);
});

test("a slightly overdue schedule starts, and an older one is recorded as missed with an alert", async () => {
  const before = fleet.executionLog.lines().length;
  const [recent, old] = [getPastTime(30), getPastTime(400)];
  const notify = receiver.url;
  const file = await writeJobs({
    recent: { schedule: formatDailyCron(recent), notify },
    old: { schedule: formatDailyCron(old), notify, notifyOn: "missed" },
    drift: { schedule: formatDailyCron(old), notify, check: true, notifyOn: ["changed", "failure"] },
    busy: { schedule: formatDailyCron(recent), command: "sleep 600" },
  });
  const activeRun = await (await library.jobs(file)).start("busy");
  await setLastHandledTime("old", formatDailyCron(old), old - DAY - 1);
  await setLastHandledTime("drift", formatDailyCron(old), old - 1);
  for (const job of ["recent", "busy"]) await setLastHandledTime(job, formatDailyCron(recent), recent - 1);
  await using server = await startServer();

  expect(await receiver.next(({ job }) => job === "old")).toMatchObject({
    event: "job_missed",
    count: 2,
    at: old.toISOString(),
  });
  expect(await receiver.next(({ job }) => job === "drift")).toMatchObject({ event: "job_missed", count: 1 });
  const { run, text } = await receiver.next(({ job }) => job === "recent");
  expect(text).toContain(`${server.url}/runs/${run}`);
  expect((await waitUntil(async () => (await readAuditEntries("busy", "missed"))[0])).detail).toContain(
    activeRun.id,
  );
  expect(countStartsSince(before)).toBe(2);
  await activeRun.cancel();

  const { entries } = await (await server.get("/api/v1/audit?job=old")).json();
  expect(entries).toMatchObject([{ action: "missed", by: "(schedule)" }]);
  const page = await (await server.get(`/api/v1/hosts/${fleet.hosts[0]}/history?limit=2`)).json();
  expect(page).toMatchObject({
    history: expect.arrayContaining([expect.objectContaining({ run, state: "ok" })]),
    next: expect.any(String),
  });
  expect(await (await server.get(`/api/v1/runs/${run}/report?format=markdown`)).text()).toContain(
    "| Saved job | recent |",
  );
});

test("a Redis that has lost a scheduled run gets it again, and no host starts twice", async () => {
  const before = fleet.executionLog.lines().length;
  const time = getPastTime(10);
  const id = deriveScheduledRunId("lost", Number(time));
  await writeJobs({ lost: { schedule: formatDailyCron(time) } });
  for (const round of [1, 2]) {
    const keys = [
      ...(await fleet.redis.command("KEYS", `*${id}*`)),
      ...(await fleet.redis.command("KEYS", "*schedule-turn*")),
    ];
    await fleet.redis.command("DEL", "hostwave:records", ...keys);
    await setLastHandledTime("lost", formatDailyCron(time), time - 1);
    await using server = await startServer();
    await server.waitFor(`as run ${id}`);
    const { counts, hosts } = await (await library.getRun(id)).wait();
    expect(counts, `round ${round}: ${JSON.stringify(hosts)}`).toEqual({ ok: 2 });
  }
  expect(countStartsSince(before)).toBe(2);
});
