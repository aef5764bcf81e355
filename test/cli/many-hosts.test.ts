import { expect, test } from "vitest";
import { startTestFleet } from "../fleet/fleet.ts";
import { parseRunSummary } from "./operator.ts";

test("50 aliases of one machine get 50 jids, 50 starts and their own results", async () => {
  await using fleet = await startTestFleet({ hosts: 50, hostVars: () => ({ ansible_host: "127.0.0.1" }) });
  const finished = await fleet.hostwave([
    "run",
    "all",
    "--json",
    "--",
    `${fleet.executionLog.append}; echo $HOSTWAVE_HOST`,
  ]);

  const hosts = Object.values(parseRunSummary(finished).hosts);
  expect(new Set(hosts.map(({ jid }) => jid)).size).toBe(50);
  expect(hosts.map(({ result }) => result?.stdout)).toEqual(fleet.hosts);
  expect(fleet.executionLog.lines().sort()).toEqual(fleet.hosts);
  expect(finished.code).toBe(0);
});

test("three workers share 200 hosts, at one handshake a host", async () => {
  await using fleet = await startTestFleet({ hosts: 200, workers: 3 });
  const { counts, hosts } = parseRunSummary(
    await fleet.hostwave(["run", "all", "--yes", "--json", "-a", "true"]),
  );

  expect(counts).toEqual({ ok: 200 });
  expect(new Set(Object.values(hosts).map(({ worker }) => worker))).toEqual(
    new Set(fleet.workers.map(({ id }) => id)),
  );
  expect(fleet.sshd.logins()).toBe(200);
});
