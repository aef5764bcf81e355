import { expect, test } from "vitest";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";

const expired = { state: "cancelled", started: false, error: { code: "start_expired" } };

test.concurrent("with no worker until --start-within has passed, no host of a batched run or play starts", async () => {
  await using fleet = await startTestFleet({ hosts: 4, workers: 0 });
  const library = await fleet.connect();
  const options = { inventory: fleet.inventory, batches: [1, "100%"], startWithin: 0.5 };
  const play = [{ hosts: "all", gather_facts: false, tasks: [{ shell: fleet.executionLog.append }] }];
  const runs = [
    await library.launch({ ...options, pattern: "all", command: fleet.executionLog.append }),
    await library.play({ ...options, playbook: await fleet.write("site.yml", JSON.stringify(play)) }),
  ];
  const { createdAt } = await runs[1].status();
  await waitUntil(() => Date.now() > Date.parse(createdAt) + 500);
  await fleet.startWorker();

  for (const run of runs)
    expect(Object.values((await run.wait()).hosts)).toMatchObject(Array(4).fill(expired));
  expect(fleet.executionLog.lines()).toEqual([]);
});

test.concurrent("a host in a zone that has no worker expires, and frees its lock", async () => {
  await using fleet = await startTestFleet({ hosts: 2 });
  const library = await fleet.connect();
  const options = { inventory: fleet.inventory, pattern: "web001", command: "true", lock: "apt" };
  const mistyped = await library.launch({ ...options, extraVars: { hostwave_zone: "typo" }, startWithin: 1 });
  const next = await library.launch(options);

  expect((await mistyped.wait()).hosts.web001).toMatchObject(expired);
  expect((await next.wait()).counts).toEqual({ ok: 1 });
});
