import { expect, test } from "vitest";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { startServer } from "./server.ts";

test("a run's page gains the hosts that add_host adds while it is open", async () => {
  await using fleet = await startTestFleet({ hosts: ["web1"], workers: 0 });
  const plays = [{ tasks: [{ add_host: "name=late" }] }, { tasks: [{ debug: "msg=hello" }] }];
  await fleet.write(
    "site.yml",
    JSON.stringify(plays.map((play) => ({ hosts: "all", gather_facts: false, ...play }))),
  );
  const server = await startServer(fleet);
  const run = (await fleet.hostwave(["play", "site.yml", "-d"])).stdout.trim();
  const readHostNames = async () => (await server.api(`/runs/${run}/names`)).body.names;
  const stream = await server.fetch(`/api/v1/runs/${run}/live`);
  expect(await readHostNames()).toEqual(["web1"]);

  await fleet.startWorker();
  await stream.text();
  await waitUntil(async () => (await readHostNames()).includes("late"));
});
