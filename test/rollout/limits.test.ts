import { expect, test } from "vitest";
import { createLatch } from "../cli/operator.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { listStartedHosts, measurePeakConcurrency, readTimeline, withStartEndMarkers } from "./timeline.ts";

const launchRun = async (fleet, options) =>
  (await fleet.connect()).launch({ inventory: fleet.inventory, pattern: "all", ...options });

test("with one of three workers killed midway, --max-running 5 is never exceeded and no slot leaks", async () => {
  await using fleet = await startTestFleet({ hosts: 30, workers: 3 });
  const [midway, last] = [createLatch(fleet), createLatch(fleet)];
  const command = `case $HOSTWAVE_HOST in web01[1-5]) ${midway.wait};; web02[6-9]|web030) ${last.wait};; *) sleep 0.1;; esac`;
  const run = await launchRun(fleet, {
    command: withStartEndMarkers(fleet.executionLog, command),
    maxRunning: 5,
  });

  await waitUntil(() => listStartedHosts(fleet.executionLog).length === 15);
  const { worker } = await waitUntil(() => run.host("web011").then((host) => host.worker && host));
  await fleet.workers.find(({ id }) => id === worker).kill();
  await midway.open();
  // The last five hosts can run concurrently only if all five slots were released.
  await waitUntil(() => listStartedHosts(fleet.executionLog).length === 30);
  await last.open();

  expect((await run.wait()).counts).toEqual({ ok: 30 });
  expect(listStartedHosts(fleet.executionLog).sort()).toEqual(fleet.hosts);
  expect(measurePeakConcurrency(fleet.executionLog)).toBe(5);
});

test("--max-running-per limits each rack, and a full rack does not block the others", async () => {
  const getRack = (host) => Math.ceil(Number(host.slice(3)) / 4);
  await using fleet = await startTestFleet({
    hosts: 12,
    workers: 2,
    hostVars: (name) => ({ rack: getRack(name) }),
  });
  const latch = createLatch(fleet);
  const run = await launchRun(fleet, {
    command: withStartEndMarkers(fleet.executionLog, latch.wait),
    maxRunningPer: { rack: 1 },
  });

  await waitUntil(() => listStartedHosts(fleet.executionLog).length >= 3);
  expect(listStartedHosts(fleet.executionLog).sort()).toEqual(["web001", "web005", "web009"]);
  await latch.open();

  expect((await run.wait()).counts).toEqual({ ok: 12 });
  expect(measurePeakConcurrency(fleet.executionLog, getRack)).toBe(1);
});

test("each batch ends before the next starts, after the pause between them", async () => {
  await using fleet = await startTestFleet({ hosts: 10, workers: 2 });
  const getBatchIndex = (host) => [1, 4, 10].findIndex((last) => Number(host.slice(3)) <= last);
  const command = withStartEndMarkers(fleet.executionLog, "sleep 0.1");
  const run = await launchRun(fleet, { command, batches: [1, "30%", "100%"], batchPause: 0.5 });

  const { hosts, counts } = await run.wait();
  expect(counts).toEqual({ ok: 10 });
  const order = readTimeline(fleet.executionLog).map(({ host }) => getBatchIndex(host));
  expect(order).toEqual(order.toSorted());
  expect(Date.parse(hosts.web002.launchedAt) - Date.parse(hosts.web001.endedAt)).toBeGreaterThanOrEqual(500);
});

test("past --max-fail a run pauses, and resume resets the failure count", async () => {
  await using fleet = await startTestFleet({ hosts: 5 });
  const run = await launchRun(fleet, {
    command: `${fleet.executionLog.append}; false`,
    maxRunning: 1,
    maxFail: 1,
  });

  expect(await run.wait()).toMatchObject({ state: "paused", pause: { code: "max_fail" } });
  expect(fleet.executionLog.lines()).toEqual(["web001", "web002"]);
  await run.resume();
  expect(await run.wait()).toMatchObject({ state: "paused", counts: { failed: 4, waiting: 1 } });
  await run.resume();
  expect(await run.wait()).toMatchObject({ state: "finished", counts: { failed: 5 } });
  expect(fleet.executionLog.lines()).toEqual(fleet.hosts);
});

test("an unknown host keeps its slot, so the run pauses until that host is given up", async () => {
  await using fleet = await startTestFleet({ hosts: 2 });
  const latch = createLatch(fleet);
  const run = await launchRun(fleet, {
    command: `${fleet.executionLog.append}; ${latch.wait}`,
    maxRunning: 1,
    grace: 0,
  });
  await waitUntil(async () => (await run.status()).counts.running);

  await fleet.sshd.stop();
  const stuck = await run.wait();
  expect(stuck).toMatchObject({
    state: "paused",
    pause: { code: "stuck" },
    counts: { unknown: 1, waiting: 1 },
  });

  await fleet.sshd.start();
  await latch.open();
  expect(fleet.executionLog.lines()).toEqual(["web001"]);
  expect(await run.giveUp()).toEqual(["web001"]);
  expect((await run.wait({ until: "finished" })).counts).toEqual({ unknown: 1, ok: 1 });
});

test("two runs with one lock never overlap on a host, and both finish", async () => {
  await using fleet = await startTestFleet({ hosts: 8, workers: 2 });
  const latch = createLatch(fleet);
  const command = withStartEndMarkers(fleet.executionLog, `${latch.wait}; sleep 0.1`);
  const first = await launchRun(fleet, { command, lock: "apt", maxRunning: 3 });
  // The second run takes the hosts in reverse order, so that each run has to wait for the other's locks.
  const second = await launchRun(fleet, { command, lock: "apt", pattern: fleet.hosts.toReversed().join() });

  await waitUntil(() => listStartedHosts(fleet.executionLog).length === 8);
  expect((await second.status()).waitingFor).toEqual({ [first.id]: 3 });
  await latch.open();

  for (const run of [first, second]) expect((await run.wait()).counts).toEqual({ ok: 8 });
  expect(listStartedHosts(fleet.executionLog)).toHaveLength(16);
  expect(measurePeakConcurrency(fleet.executionLog, (host) => host)).toBe(1);
});

test("a small run is not starved by a large run that was submitted earlier", async () => {
  await using fleet = await startTestFleet({ hosts: 10_000, workers: 0 });
  const large = await launchRun(fleet, { command: fleet.executionLog.append });
  const small = await launchRun(fleet, { command: "true", pattern: "web[9995:9999]" });
  await fleet.startWorker({ args: ["--concurrency", "2"] });

  const ends = Object.values((await small.wait()).hosts).map(({ endedAt }) => endedAt);
  expect(ends).toHaveLength(5);
  await large.pause();
  const { hosts } = await large.results({ states: ["ok"] });
  const ahead = Object.values(hosts).filter(({ launchedAt }) => launchedAt <= ends.sort().at(-1));
  expect(ahead.length).toBeLessThan(100);
});

test("each host goes to a worker of its own zone", async () => {
  await using fleet = await startTestFleet({
    hosts: 4,
    hostVars: (_, index) => (index % 2 ? { hostwave_zone: "dc1" } : {}),
  });
  const [defaultZoneWorker, otherZoneWorker] = [
    fleet.workers[0].id,
    (await fleet.startWorker({ args: ["--zone", "dc1"] })).id,
  ];

  const { hosts } = await (await launchRun(fleet, { command: "true" })).wait();
  expect(Object.values(hosts).map(({ worker }) => worker)).toEqual([
    defaultZoneWorker,
    otherZoneWorker,
    defaultZoneWorker,
    otherZoneWorker,
  ]);
});
