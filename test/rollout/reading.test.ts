import { expect, test } from "vitest";
import { createLatch, startDetachedRun } from "../cli/operator.ts";
import { startTestFleet } from "../fleet/fleet.ts";

test("1,000 hosts with three kinds of output print as three groups", async () => {
  // One address gives one connection, which keeps so many hosts cheap.
  await using fleet = await startTestFleet({ hosts: 1000, hostVars: () => ({ ansible_host: "127.0.0.1" }) });
  const command =
    'case $HOSTWAVE_HOST in web0413) echo broken;; web09??) echo old;; *) echo "$HOSTWAVE_HOST is new";; esac';

  const { code, stdout } = await fleet.hostwave(["run", "all", "--yes", "--fold", "--", command]);
  expect(code).toBe(0);
  expect(stdout.match(/^web.* \| CHANGED .*\n.*/gm)).toEqual([
    "web[0001-0412,0414-0899,1000] (899 hosts) | CHANGED | rc=0 >>\n<host> is new",
    "web[0900-0999] (100 hosts) | CHANGED | rc=0 >>\nold",
    "web0413 (1 host) | CHANGED | rc=0 >>\nbroken",
  ]);
});

test("a followed job's 100,000 lines each arrive once, across the death of its worker", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  const latch = createLatch(fleet);
  // The kill falls in the middle of a line, and the output is longer than Redis keeps.
  const command = `seq 40000; printf 400; ${latch.wait}; echo 01; seq 40002 100000`;
  const run = await startDetachedRun(fleet, ["all", "--max-output", "1K", "--", command]);
  const follower = fleet.spawn(["logs", run, "-f"]);

  await follower.waitFor(/ 1\n/);
  await fleet.workers[0].kill();
  await latch.open();
  await fleet.startWorker();

  const { code, stdout } = await follower.finished;
  expect(code).toBe(0);
  const lines = stdout.trimEnd().split("\n");
  expect(lines).toHaveLength(100_000);
  expect(lines.filter((line, index) => line.replace(/^web001\W+/, "") !== String(index + 1))).toEqual([]);
});
