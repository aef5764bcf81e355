import { startRedis, type TestRedis } from "../../../test/fleet/redis.ts";
import { createEnd, StoreDriver } from "../../../test/store/driver.ts";
import { checkGoal, formatNumber } from "../../harness/report.ts";
import { startSimulatedFleet } from "../../simulated/fleet.ts";
import {
  checkSlowestCommand,
  findSlowestCommand,
  SLOW_LOG,
  type SlowCommand,
} from "../../simulated/redis-usage.ts";

const MAX_GROWTH = 13;

interface Cost {
  seconds: number;
  /** Both to and from Redis. */
  bytes: number;
  slowest: SlowCommand;
}

interface Case {
  label: string;
  small: number;
  measure(size: number): Promise<Cost>;
}

const createRange = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
const buildRangeTemplate = (count: number): string => `{{ range(${count}) | list }}`;

const CASES: Case[] = [
  {
    label: "items of a registered loop",
    small: 100,
    measure: (items) =>
      measurePlay(1, [{ shell: "echo {{ item }}", loop: buildRangeTemplate(items), register: "out" }]),
  },
  {
    label: "items of a debug loop",
    small: 100,
    measure: (items) => measurePlay(1, [{ debug: { msg: "{{ item }}" }, loop: buildRangeTemplate(items) }]),
  },
  {
    label: "hosts whose variables one step reads",
    small: 100,
    measure: (hosts) =>
      measurePlay(hosts, [
        { shell: "echo {{ inventory_hostname }}", register: "out" },
        {
          debug: { msg: "{{ groups.all | map('extract', hostvars, 'out') | list | length }}" },
          run_once: true,
        },
      ]),
  },
  {
    label: "hosts that each read another's variables",
    small: 100,
    measure: (hosts) =>
      measurePlay(hosts, [
        { shell: "echo {{ inventory_hostname }}", register: "out" },
        { shell: "echo {{ hostvars[groups.all[0]].out.stdout }}" },
      ]),
  },
  { label: "waiters for a lock, as it is handed on 50 times", small: 100, measure: measureLockHandover },
  { label: "hosts of two locked plays", small: 2000, measure: measureLockedPlays },
];

/**
 * Checks that ten times the work costs at most `MAX_GROWTH` times the time and bytes, and never blocks Redis.
 */
export async function measureGrowth(): Promise<void> {
  for (const { label, small, measure } of CASES) {
    const [smallCost, largeCost] = [await measure(small), await measure(10 * small)];
    const formatBoth = (getValue: (cost: Cost) => number): string =>
      `${formatNumber(getValue(smallCost))}, then ${formatNumber(getValue(largeCost))}`;
    console.log(
      `${small}, then ${10 * small} ${label}: ${formatBoth(({ seconds }) => seconds)} s; ${formatBoth(({ bytes }) => bytes / 1e6)} MB`,
    );
    checkGoal("  time", largeCost.seconds / smallCost.seconds, "times", { atMost: MAX_GROWTH });
    checkGoal("  bytes", largeCost.bytes / smallCost.bytes, "times", { atMost: MAX_GROWTH });
    checkSlowestCommand(largeCost.slowest);
  }
}

async function measureCost(redis: TestRedis, work: () => Promise<unknown>): Promise<Cost> {
  await redis.command("CONFIG", "SET", ...Object.entries(SLOW_LOG).flat());
  await redis.command("SLOWLOG", "RESET");
  await redis.command("CONFIG", "RESETSTAT");
  const startMillis = performance.now();
  await work();
  const seconds = (performance.now() - startMillis) / 1000;
  const traffic = String(await redis.command("INFO", "stats")).matchAll(
    /^total_net_(?:in|out)put_bytes:(\d+)/gm,
  );
  return {
    seconds,
    bytes: [...traffic].reduce((sum, [, bytes]) => sum + Number(bytes), 0),
    slowest: await findSlowestCommand(redis),
  };
}

/** `hostwave play` on simulated hosts, from its start to its exit. */
async function measurePlay(hosts: number, tasks: object[]): Promise<Cost> {
  await using fleet = await startSimulatedFleet({ hosts });
  const playbook = await fleet.write(
    "site.yml",
    JSON.stringify([{ hosts: "all", gather_facts: false, tasks }]),
  );
  return await measureCost(fleet.redis, async () => {
    const { code, stdout, stderr } = await fleet.hostwave(["play", playbook, "--yes"]);
    if (code !== 0) throw new Error(`the play exited with ${code}:\n${stdout.slice(-1000)}${stderr}`);
  });
}

async function measureLockHandover(waiters: number): Promise<Cost> {
  await using redis = await startRedis({ config: { appendonly: "no" } });
  await using driver = await StoreDriver.open(redis.url, "bench");
  for (const run of createRange(waiters + 1)) await driver.submit(`run${run}`, ["host"], { lock: "apt" });
  return await measureCost(redis, async () => {
    for (const _ of createRange(50))
      await (await driver.acquireAdmitted())[0]?.lease.advance({ next: createEnd("ok") });
  });
}

/** Both plays lock the same hosts, in opposite orders, and each has one barrier. */
async function measureLockedPlays(count: number): Promise<Cost> {
  await using redis = await startRedis({ config: { appendonly: "no" } });
  await using driver = await StoreDriver.open(redis.url, "bench");
  const hosts = createRange(count).map((index) => `host${index}`);
  return await measureCost(redis, async () => {
    const plays = [
      await driver.play("first", hosts, ["100%"], { lock: "apt" }),
      await driver.play("second", hosts.toReversed(), ["100%"], { lock: "apt" }),
    ];
    await driver.runRounds(({ lease }) => ({
      next: lease.hostStatus.transitionCount ? createEnd("ok") : { kind: "barrier", key: "1" },
    }));
    for (const run of plays)
      if ((await run.read()).progress.counts.ok !== count) throw new Error(`${run.id} did not finish`);
  });
}
