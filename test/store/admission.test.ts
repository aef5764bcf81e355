import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { assignBatches } from "#controller/draft/batches";
import { readRunStatus } from "#controller/run/status";
import { startRedis, type TestRedis } from "../fleet/redis.ts";
import { createEnd, StoreDriver } from "./driver.ts";

let redis: TestRedis;
let driver: StoreDriver;
let tests = 0;

beforeAll(async () => {
  redis = await startRedis({ config: { appendonly: "no" } });
});
afterAll(() => redis[Symbol.asyncDispose]());
beforeEach(async () => {
  driver = await StoreDriver.open(redis.url, `test${tests++}`);
});
afterEach(() => driver[Symbol.asyncDispose]());

const createLetterNames = (count) => [..."abcdefghijkl".slice(0, count)];
const createNumberedNames = (count) => Array.from({ length: count }, (_, index) => `h${index}`);
const createBarrier = (key, throttle?) => ({ kind: "barrier", key, throttle });
const ok = { tested: true, next: createEnd("ok") };
const readStatus = (run) => readRunStatus(run, [], Date.now());
const getNames = (hosts) => hosts.map(({ name }) => name);
const readLockHolders = async () =>
  Object.values(await driver.store.backend.connection.client.hgetall(`test${tests - 1}:lock:apt`));

describe.for(["a play", "an ad hoc run"])("in %s", (kind) => {
  const submit = (count, sizes, policy = {}) =>
    driver.submit("run", createLetterNames(count), {
      isPlay: kind === "a play" || undefined,
      stages: { 0: { sizes, isRollout: true } },
      ...policy,
    });
  const succeedExcept =
    (untested) =>
    ({ name }) =>
      untested[name] ? { next: createEnd(untested[name]) } : ok;

  test("the next host replaces a canary that is unreachable or skipped", async () => {
    await submit(6, [1, "100%"]);
    expect(await driver.runRounds(succeedExcept({ a: "unreachable", b: "skipped" }))).toEqual([
      "a",
      "b",
      "c",
      "d e f",
    ]);
  });

  test("only the canaries that were not tested are replaced", async () => {
    await submit(7, [2, "100%"]);
    expect(await driver.runRounds(succeedExcept({ b: "unreachable" }))).toEqual(["a b", "c", "d e f g"]);
  });

  test("a later batch that tested no host is repeated before the batches grow", async () => {
    await submit(9, [1, 2, "100%"]);
    const rounds = await driver.runRounds(succeedExcept({ b: "unreachable", c: "unreachable" }));
    expect(rounds).toEqual(["a", "b c", "d e", "f g h i"]);
  });

  const failOnly =
    (names) =>
    ({ name }) =>
      names.includes(name) ? { tested: true, next: createEnd("failed") } : ok;

  test("a batch in which every host that ran failed pauses the run, once", async () => {
    const run = await submit(6, [2, "100%"]);
    const decide = (host) => (host.name === "b" ? { next: createEnd("unreachable") } : failOnly("ac")(host));
    expect(await driver.runRounds(decide)).toEqual(["a b"]);
    expect(await readStatus(run)).toMatchObject({ state: "paused", pause: { code: "batch_failed" } });
    await run.control.resume("ana");
    expect(await driver.runRounds(decide)).toEqual(["c"]);
    await run.control.resume("ana");
    expect(await driver.runRounds(decide)).toEqual(["d e f"]);
  });

  test.for([
    ["one host of the batch succeeded", "a", [2], {}],
    ["it was the last batch", "cd", [2], {}],
    ["--max-fail allows the failures", "ab", [2], { maxFail: 2 }],
    ["the batches are those of serial", "ab", [2], { stages: { 0: { sizes: [2] } } }],
  ])("failures do not pause the run if %s", async ([, failed, sizes, policy]) => {
    const run = await submit(4, sizes, policy);
    expect(await driver.runRounds(failOnly(failed))).toEqual(["a b", "c d"]);
    expect(await readStatus(run)).toMatchObject({ state: "finished" });
  });

  test("a canary that fails before it runs anything is replaced", async () => {
    await submit(4, [1, "100%"], { maxFail: 3 });
    const rounds = await driver.runRounds(({ name }) =>
      name === "a" ? { next: createEnd("failed", false) } : ok,
    );
    expect(rounds).toEqual(["a", "b", "c d"]);
  });

  test("a pause after the batch lets the batch finish, and resume begins the next", async () => {
    const run = await submit(4, [2, 2]);
    await run.control.pause("ana", { afterBatch: true });
    expect(await readStatus(run)).toMatchObject({ state: "running", pausingAfterBatch: true });
    expect(await driver.runRounds(() => ok)).toEqual(["a b"]);
    expect(await readStatus(run)).toMatchObject({ state: "paused", counts: { ok: 2, waiting: 2 } });
    await run.control.resume("ana");
    expect(await driver.runRounds(() => ok)).toEqual(["c d"]);
  });

  test("when the canary is too late to start, the hosts behind it are cancelled too", async () => {
    const run = await submit(4, [1, "100%"], { startWithin: 1, lock: "apt" });
    await sleep(5);
    expect(await driver.acquireAdmitted()).toEqual([]);
    expect(await readStatus(run)).toMatchObject({ state: "finished", counts: { cancelled: 4 } });
    for (const { error } of await run.readHosts([0, 1, 2, 3])) expect(error).toContain("start_expired");
    expect(await readLockHolders()).toEqual([]);
  });
});

test("no batch has more hosts of one value than its limit, for each of two variables", async () => {
  const hosts = createLetterNames(8).map((name, index) => ({
    name,
    batchLimitKeys: [`1:${index >> 1}`, `2:x${index % 2}`],
  }));
  const run = await driver.play("run", hosts);
  await run.control.applyToHosts("cancel", [1], "ana");
  expect(await driver.runRounds(() => ok)).toEqual(["a c f h", "d e g"]);
  expect(await run.readBatch(1)).toEqual({ stage: 0, hosts: [3, 4, 6] });
});

test("the batches that a dry run shows are those that Redis forms when every host succeeds", async () => {
  const sizes = fc.array(fc.constantFrom(1, 2, 3, "10%", "34%", "100%"), { minLength: 1, maxLength: 3 });
  const limits = fc.array(fc.integer({ min: 1, max: 3 }), { maxLength: 2 });
  const values = fc.array(fc.tuple(fc.nat(2), fc.nat(3)), { minLength: 1, maxLength: 12, size: "max" });
  const cases = await fc.sample(fc.record({ sizes, limits, values }), { seed: 1, numRuns: 60 });
  for (const [number, { sizes, limits, values }] of cases.entries()) {
    const hosts = values.map((own, index) => ({
      name: `h${index}`,
      batchLimitKeys:
        limits.length > 0 ? limits.map((limit, flag) => `${limit}:${flag}-${own[flag]}`) : undefined,
    }));
    await driver.play(`run${number}`, hosts, sizes);
    const shown = assignBatches(sizes, hosts, ({ batchLimitKeys }) => batchLimitKeys);
    expect(await driver.runRounds(() => ({ ...ok, tested: true })), JSON.stringify({ sizes, hosts })).toEqual(
      shown.map((batch) => batch.map(({ name }) => name).join(" ")),
    );
  }
});

test("hosts meet at the lowest barrier, in the order of their ranks, and may wait for a key again", async () => {
  await driver.play(
    "run",
    createLetterNames(3).map((name, index) => ({ name, rank: 2 - index })),
  );
  const keys = { a: ["2"], b: ["1", "1", "10", "2"], c: ["1", "2"] };
  const firsts = [];
  const rounds = await driver.runRounds(({ name, lease: { hostStatus } }) => {
    if (hostStatus.first) firsts.push([hostStatus.round, name]);
    return keys[name].length > 0 ? { next: createBarrier(keys[name].shift()) } : ok;
  });
  expect(rounds).toEqual(["c b a", "c b", "b", "b", "c b a"]);
  expect(firsts).toEqual([..."ccbbc"].map((name, position) => [position + 1, name]));
});

test("a barrier releases no more hosts at a time than its throttle", async () => {
  await driver.play("run", createLetterNames(5));
  const rounds = await driver.runRounds(({ lease }) =>
    lease.hostStatus.transitionCount ? ok : { next: createBarrier("1", 2) },
  );
  expect(rounds).toEqual(["a b c d e", "a b", "c d", "e"]);
});

test("a stage without batches takes all of its hosts and no locks, and added hosts join their stage", async () => {
  const run = await driver.submit("run", createLetterNames(2), {
    isPlay: true,
    lock: "apt",
    stages: { 1: { sizes: ["50%"] } },
  });
  const [a, b] = await driver.acquireAdmitted();
  expect([a.lease.hostStatus.batch, await readLockHolders()]).toEqual([undefined, []]);
  const added = (...some) => some.map((name) => ({ target: { name, groups: [] }, zone: "east", stage: 1 }));
  const next = { kind: "stage", stage: 1 };
  await Promise.all([
    a.lease.advance({ addHosts: added("x", "a", "x"), next }),
    b.lease.advance({ addHosts: added("x", "y"), next }),
  ]);

  expect(await driver.runRounds(() => ok)).toEqual(["a b", "x y"]);
  expect(getNames(await run.readTargets([2, 3]))).toEqual(["x", "y"]);
  expect(await readStatus(run)).toMatchObject({ total: 4, counts: { ok: 4 } });
});

test("a host that has failed pauses the run at once, and runs its remaining steps with its lock and without its slot", async () => {
  const run = await driver.play("run", createLetterNames(2), [1], { maxFail: 0, maxRunning: 1, lock: "apt" });
  const [a] = await driver.acquireAdmitted();
  await a.work({ failed: true, next: { kind: "continue" } });
  expect((await readStatus(run)).pause?.message).toContain("1 host failed");
  expect(await a.work({ failed: true, next: { kind: "continue", detached: true } })).toBe(true);

  await run.control.resume("ana");
  expect(getNames(await driver.acquireAdmitted())).toEqual(["b"]);
  expect(await readLockHolders()).toHaveLength(2);
  await a.lease.advance({ next: createEnd("failed") });
  expect((await readStatus(run)).state).toBe("running");
});

test("a prompt pauses the run before the host's next step, and status names the half-done hosts", async () => {
  const run = await driver.play("run", createLetterNames(3), [2]);
  const [a, b] = await driver.acquireAdmitted();
  await b.work({ current: { name: "Undrain" }, next: createBarrier("2") });
  expect(await a.work({ pauseRun: "Go on?", current: { name: "Patch" }, next: { kind: "continue" } })).toBe(
    false,
  );
  expect(await readStatus(run)).toMatchObject({
    pause: { code: "prompt", message: "Go on?" },
    halfDone: {
      total: 2,
      hosts: [
        { host: "a", step: { name: "Patch" } },
        { host: "b", step: { name: "Undrain" } },
      ],
    },
  });

  await run.control.cancel("all", { type: "note", message: "cancel" });
  await driver.runRounds(() => ({ next: createEnd("cancelled") }));
  expect((await readStatus(run)).halfDone?.hosts[1]).toMatchObject({
    state: "cancelled",
    step: { name: "Undrain" },
  });
});

test("a pause does not use up the time in which a long play's next step may start", async () => {
  const run = await driver.play("run", ["a"], [1], { startWithin: 60_000 });
  const [a] = await driver.acquireAdmitted();
  // Moving the run's start back is as if its first step had taken an hour.
  const { progress } = await run.read();
  const aged = JSON.stringify({ ...progress, createdAt: progress.createdAt - 3_600_000 });
  await a.lease.markSent(0, {});
  await redis.command("HSET", `test${tests - 1}:run:run`, "state", aged);
  await a.lease.advance({ job: { number: 0, started: true }, next: { kind: "continue" } });

  await run.control.pause("ana");
  await expect(a.lease.markSent(1, {})).rejects.toThrow();
  await run.control.resume("ana");
  const [again] = await driver.acquireAdmitted();
  expect(again.lease.hostStatus.expired).toBe(false);
});

describe("a lock", () => {
  const lock = { lock: "apt" };

  test("goes to its waiters in the order in which they came, past those that are paused or cancelled", async () => {
    const runs = [];
    for (const id of createLetterNames(12)) runs.push(await driver.submit(id, ["h"], lock));
    await runs[1].control.pause("ana");
    await runs[2].control.applyToHosts("cancel", [0], "ana");
    const order = [];
    for (let [host] = await driver.acquireAdmitted(); host; [host] = await driver.acquireAdmitted()) {
      order.push(host.run);
      if (host.run === "e") expect((await readStatus(runs[11])).waitingFor).toEqual({ e: 1 });
      await host.lease.advance(ok);
    }
    expect(order.join("")).toBe("adefghijkl");
  });

  test("that a batch waits for is no longer waited for once that host is cancelled", async () => {
    await driver.submit("holder", ["b"], lock);
    const play = await driver.play("play", createLetterNames(3), ["100%"], lock);
    expect([getNames(await driver.acquireAdmitted()), await readLockHolders()]).toEqual([["b"], ["holder"]]);
    await play.control.applyToHosts("cancel", [1], "ana");
    expect(await driver.runRounds(() => ok)).toEqual(["a c"]);
  });

  test("is granted to a play although ad hoc runs keep overlapping on its hosts", async () => {
    await driver.submit("p0", ["a"], lock);
    await driver.play("play", ["a", "b"], ["100%"], lock);
    const running = await driver.acquireAdmitted();
    for (let round = 1; round <= 3; round++) {
      await driver.submit(`p${round}`, [round % 2 ? "b" : "a"], lock);
      if (running[0].run !== "play") await running.shift().lease.advance(ok);
      running.push(...(await driver.acquireAdmitted()));
    }
    expect(running.map(({ run }) => run)).toEqual(["play", "play"]);
  });

  test("is kept for a job that has lost its files, until the host is given up", async () => {
    const first = await driver.submit("first", ["a"], lock);
    await driver.submit("second", ["a"], lock);
    const [a] = await driver.acquireAdmitted();
    await a.work({ next: createEnd("lost") }, { untracked: true });
    expect(await driver.acquireAdmitted()).toEqual([]);
    await first.control.applyToHosts("give_up", [0], "ana");
    expect(await driver.acquireAdmitted()).toMatchObject([{ run: "second" }]);
  });

  test("of many hosts is acquired incrementally by plays in opposite orders, which both finish", async () => {
    const hosts = createNumberedNames(700);
    const plays = await Promise.all(
      [hosts, hosts.toReversed()].map((some, position) =>
        driver.play(`play${position}`, some, ["100%"], lock),
      ),
    );
    const rounds = await driver.runRounds(({ lease }) =>
      lease.hostStatus.transitionCount ? ok : { next: createBarrier("1") },
    );
    expect(rounds.map((round) => round.split(" ").length)).toEqual([700, 700, 700, 700]);
    for (const play of plays) expect((await readStatus(play)).counts).toEqual({ ok: 700 });
    expect(await readLockHolders()).toEqual([]);
  });
});

test("a journal's entry is encrypted for its host and number", async () => {
  const run = await driver.play("run", [{ name: "a", playState: { at: 1 }, journal: ["seeded"] }, "b"]);
  await driver.runRounds(({ name }) => ({ ...ok, journal: { number: 1, entry: name } }));
  const entryIds = [0, 1].flatMap((index) => [0, 1].map((number) => ({ index, number })));
  expect(await run.readJournalEntries(entryIds)).toEqual(["seeded", "a", undefined, "b"]);
  expect(await run.readPlayStates([0, 1, 2])).toEqual([{ at: 1 }, undefined, undefined]);

  const key = `test${tests - 1}:run:run:journal`;
  await redis.command("HSET", key, "1.1", await redis.command("HGET", key, "0.1"));
  await expect(run.readJournalEntries(entryIds)).rejects.toMatchObject({ code: "seal_broken" });
});

test("a live run has a remaining lifetime, so that workers keep its claims on hosts", async () => {
  await driver.submit("run", ["a"], { keep: 5000 });
  expect(await driver.store.runIndex.readRemainingLifetime("run")).toBe(5000);
  expect(await driver.store.runIndex.readRemainingLifetime("other")).toBeUndefined();
});
