// Observes the BullMQ jobs of a real worker through BullMQ's own API.
import { Queue } from "bullmq";
import { Redis } from "ioredis";
import { expect, test } from "vitest";
import { createLatch } from "../cli/operator.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";

async function startObservedFleet(hosts: number) {
  const fleet = await startTestFleet({ hosts });
  const connection = new Redis(fleet.redis.url, { protocol: 2 });
  const name = `worker.${fleet.workers[0].id}`;
  const queue = new Queue(name, { connection, prefix: "hostwave:queue", skipMetasUpdate: true });
  fleet.addDisposable({ [Symbol.asyncDispose]: () => queue.close().finally(() => connection.disconnect()) });
  const library = await fleet.connect();
  const launch = (options) => library.launch({ inventory: fleet.inventory, pattern: "all", ...options });
  return { ...fleet, queue, launch };
}

test("a running jid has one poll job, which is delayed again after each poll and removed when the job exits", async () => {
  await using fleet = await startObservedFleet(1);
  const gate = createLatch(fleet);
  const run = await fleet.launch({ command: gate.wait, pollInterval: 1.5 });
  const [first] = await waitUntil(async () => {
    const jobs = await fleet.queue.getDelayed();
    return jobs.length > 0 && jobs;
  });
  expect(first).toMatchObject({ name: "poll", data: { host: "web001", jid: `${run.id}.0.0` } });

  const repeated = await waitUntil(async () =>
    (await fleet.queue.getDelayed()).find((job) => job?.attemptsStarted >= 2),
  );
  expect(repeated.id).toBe(first.id);
  expect(repeated.data.dueAt - repeated.processedOn).toBeGreaterThanOrEqual(1500);
  expect(await fleet.queue.getJobCountByTypes("delayed", "active", "waiting")).toBeLessThanOrEqual(1);

  await gate.open();
  await run.wait();
  await waitUntil(async () => (await fleet.queue.getJobState(first.id)) === "unknown");
});

test("only the poll job polls, and an exit is noticed without it", async () => {
  await using fleet = await startObservedFleet(1);
  const gate = createLatch(fleet);
  const run = await fleet.launch({ command: gate.wait, pollInterval: 3600 });
  const job = await waitUntil(async () => (await fleet.queue.getDelayed())[0]);
  await job.promote();
  await waitUntil(async () => (await run.host("web001")).polls === 1);
  await gate.open();
  expect((await run.wait()).hosts.web001).toMatchObject({ state: "ok", polls: 1 });
});

test("each host's first launch is a BullMQ job, even when the worker that admits it has its connection", async () => {
  await using fleet = await startObservedFleet(3);
  await (await fleet.launch({ command: "true" })).wait();
  const countProcessed = async () => {
    const events = await fleet.redis.command("XRANGE", fleet.queue.toKey("events"), "-", "+");
    return events.filter(([, fields]) => fields.includes("added") && fields.includes("launch")).length;
  };
  const before = await countProcessed();
  await (await fleet.launch({ command: "true", maxRunning: 1 })).wait();
  expect((await countProcessed()) - before).toBe(3);
});
