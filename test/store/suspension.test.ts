import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { readRunStatus } from "#controller/run/status";
import { startRedis, type TestRedis } from "../fleet/redis.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { createEnd, LAUNCH_IDENTITY, type LeasedHost, StoreDriver } from "./driver.ts";

let redis: TestRedis;
let driver: StoreDriver;
let tests = 0;

beforeAll(async () => {
  redis = await startRedis({ config: { appendonly: "no" } });
});
afterAll(() => redis[Symbol.asyncDispose]());
beforeEach(async () => {
  driver = await StoreDriver.open(redis.url, `test${++tests}`);
});
afterEach(() => driver[Symbol.asyncDispose]());

const ok = { tested: true, next: createEnd("ok") };
const DOWN = { code: "no_route", message: "There is no route." };
const createFutureTiming = () => ({ timing: { at: Date.now() + 1e9 } });
const readStatus = (run) => readRunStatus(run, [], Date.now());
const getNames = (hosts) => hosts.map(({ name }) => name).join(" ");
const listLockedHosts = async () =>
  ((await redis.command("HKEYS", `test${tests}:lock:apt`)) as string[]).sort();
/** Capital letters are hosts with a window of their own. */
const createHosts = (letters) =>
  [...letters].map((name) => ({ name, windowIndex: /[A-Z]/.test(name) ? 1 : undefined }));
const markOffline = (host) => host.lease.markOffline(DOWN, host.isProbe ? undefined : {});

/** Advances the run, as the reconciler does, until a host is admitted or probed. */
const waitForAdmission = () =>
  waitUntil(async () => {
    await driver.store.backend.transition("run/advance", { run: "run" });
    const taken = await driver.acquireAdmitted();
    return taken.length > 0 && taken;
  });

describe.for(["a play", "an ad hoc run"])("in %s", (kind) => {
  const submit = (letters, sizes, policy) =>
    driver.submit("run", createHosts(letters), {
      isPlay: kind === "a play" || undefined,
      stages: { 0: { sizes } },
      ...policy,
    });

  test("batches are formed of the hosts whose window is open, and percentages refer to all hosts", async () => {
    const run = await submit("AbCdefGH", [1, "25%", "100%"], { ...createFutureTiming(), lock: "apt" });
    expect(await driver.acquireAdmitted()).toEqual([]);
    await driver.setWindows("run", true, false);
    expect(await driver.runRounds(() => ok)).toEqual(["b", "d e", "f"]);
    expect(await readStatus(run)).toMatchObject({ outsideWindow: 4, counts: { waiting: 4, ok: 4 } });
    expect(await listLockedHosts()).toEqual([]);
    await driver.setWindows("run", false, true);
    expect(await driver.runRounds(() => ok)).toEqual(["A C G H"]);
    expect(await redis.command("EXISTS", `test${tests}:window-edges`)).toBe(0);
  });

  test("when the window closes, a host that has begun continues, and the others release their locks", async () => {
    await submit("abc", ["100%"], { timing: {}, lock: "apt" });
    const [a, b] = await driver.acquireAdmitted();
    await a.work({ next: { kind: "barrier", key: "2" } });
    await driver.setWindows("run", false, false);
    await expect(b.work(ok)).rejects.toThrow();
    expect(await listLockedHosts()).toEqual(["a"]);
    const [again, ...others] = await driver.acquireAdmitted();
    expect([again.name, others]).toEqual(["a", []]);
    await again.work(ok);
    await driver.setWindows("run", true, true);
    expect(await driver.runRounds(() => ok)).toEqual(["b c"]);
  });

  test("a launch is refused once the window is over, although no reconciler has said so", async () => {
    const run = await submit("a", ["100%"], { timing: {} });
    const [a] = await driver.acquireAdmitted();
    await driver.setWindows("run", 1, 1);
    await sleep(5);
    await expect(a.work(ok)).rejects.toThrow();
    expect(await readStatus(run)).toMatchObject({ outsideWindow: 1 });
  });

  test("a launch that may not have arrived is not sent again outside the window", async () => {
    await submit("a", ["100%"], { timing: {} });
    const [{ lease }] = await driver.acquireAdmitted();
    expect(await lease.markSent(0, LAUNCH_IDENTITY)).toBe(true);
    await driver.setWindows("run", false, false);
    expect(await lease.markSent(0, LAUNCH_IDENTITY)).toBe(false);
    expect(lease.hostStatus.resendBlocker).toBe("window_closed");
  });

  test("time outside the window does not count towards --start-within", async () => {
    await submit("ab", ["100%"], { ...createFutureTiming(), startWithin: 1000 });
    await sleep(1100);
    await driver.setWindows("run", true, true);
    expect(await driver.runRounds(() => ok)).toEqual(["a b"]);
  });

  test("a pause outlasts the window's opening, and a cancel reaches suspended hosts", async () => {
    const run = await submit("aB", ["100%"], createFutureTiming());
    await run.control.pause("ana");
    await driver.setWindows("run", true, false);
    expect(await driver.acquireAdmitted()).toEqual([]);
    await run.control.resume("ana");
    expect(await driver.runRounds(() => ok)).toEqual(["a"]);
    await run.control.cancel("pending", { type: "note", message: "" });
    expect(await readStatus(run)).toMatchObject({ state: "finished", counts: { ok: 1, cancelled: 1 } });
    expect((await readStatus(run)).outsideWindow).toBeUndefined();
  });

  test("an offline canary is replaced, is probed with no slot or lock, and then waits for a slot", async () => {
    const run = await submit("abc", [1, "100%"], {
      timing: { waitOffline: 1e9 },
      lock: "apt",
      maxRunning: 1,
    });
    await markOffline((await driver.acquireAdmitted())[0]);
    const [b] = await driver.acquireAdmitted();
    const [probe] = await waitForAdmission();
    expect([b.name, probe.name, probe.isProbe, await listLockedHosts()]).toEqual(["b", "a", true, ["b"]]);
    expect(await readStatus(run)).toMatchObject({ offline: 1 });
    await probe.lease.markOnline();
    expect(await driver.acquireAdmitted()).toEqual([]);
    await b.work(ok);
    expect(await driver.runRounds(() => ok)).toEqual(["a", "c"]);
  });

  test("a host gets a final attempt when its offline wait has expired", async () => {
    await submit("a", ["100%"], { timing: { waitOffline: 20 } });
    await markOffline((await driver.acquireAdmitted())[0]);
    await markOffline((await waitForAdmission())[0]);
    const [last] = await driver.acquireAdmitted();
    expect([last.isProbe, last.lease.hostStatus.waitsOffline]).toEqual([false, undefined]);
  });
});

test("an offline host is not probed outside its window", async () => {
  const run = await driver.submit("run", ["a"], { timing: { waitOffline: 1e9 } });
  await markOffline((await driver.acquireAdmitted())[0]);
  await driver.setWindows("run", false, false);
  expect(await redis.command("EXISTS", `test${tests}:run:run:offline`)).toBe(0);
  expect(await readStatus(run)).toMatchObject({ outsideWindow: 1 });
  await driver.setWindows("run", true, true);
  expect(await driver.acquireAdmitted()).toMatchObject([{ isProbe: true }]);
});

test("a suspended host leaves its batch, and keeps only its state from earlier plays", async () => {
  const stages = { 0: { sizes: ["100%"] }, 1: { sizes: ["100%"] } };
  const run = await driver.submit("run", createHosts("Ab"), { isPlay: true, stages, timing: {} });
  for (const { lease } of await driver.acquireAdmitted())
    await lease.advance({ playState: "first play", next: { kind: "stage", stage: 1 } });
  const [a, b] = await driver.acquireAdmitted();
  await a.lease.advance({ playState: "second play", next: { kind: "barrier", key: "2" } });
  await driver.setWindows("run", true, false);
  await b.work(ok);
  expect((await run.readBatch(1))?.hosts).toEqual([1]);
  await driver.setWindows("run", true, true);
  expect(await driver.acquireAdmitted()).toMatchObject([{ name: "A", playState: "first play" }]);
});

test("hosts that expire do not take with them those whose window opens later", async () => {
  const run = await driver.submit("run", createHosts("aB"), { ...createFutureTiming(), startWithin: 1000 });
  await driver.setWindows("run", true, false);
  await sleep(1100);
  expect(await driver.acquireAdmitted()).toEqual([]);
  await driver.setWindows("run", true, true);
  expect(await driver.runRounds(() => ok)).toEqual(["B"]);
  expect((await readStatus(run)).counts).toEqual({ ok: 1, cancelled: 1 });
});

test("10,000 hosts that wait for a window have no queue job or timer, and keep their order", async () => {
  const hosts = Array.from({ length: 10_000 }, (_, index) => `h${index}`);
  const run = await driver.submit("run", hosts, { ...createFutureTiming(), maxRunning: 2 });
  expect(await driver.acquireAdmitted()).toEqual([]);
  expect(await redis.command("EXISTS", `test${tests}:due`, `test${tests}:run:run:pending:default`)).toBe(0);
  await driver.store.backend.transition("run/advance", { run: "run" });
  expect(await redis.command("EXISTS", `test${tests}:wake`)).toBe(0);
  expect(await readStatus(run)).toMatchObject({ outsideWindow: 10_000 });
  await driver.setWindows("run", true, true);
  expect(getNames(await driver.acquireAdmitted())).toBe("h0 h1");
});

test.for([1, 2, 3])(
  "whatever windows, probes and pauses do, each host begins once and in its window (seed %i)",
  async (seed) => {
    const randomValues = await fc.sample(fc.noBias(fc.nat(999)), { seed, numRuns: 5000 });
    const pickBelow = (count) => (randomValues.pop() as number) % count;
    const shared = { timing: { waitOffline: 1e9 }, lock: "apt" };
    const hosts = createHosts("aBcDeFgH").map((host, index) => ({
      ...host,
      limitKeys: [`1:${index % 3}`],
      batchLimitKeys: [`2:${index % 2}`],
    }));
    const runs = [
      await driver.play("play", hosts, [1, 3], shared),
      await driver.play("other", hosts.toReversed(), ["100%"], shared),
      await driver.submit("plain", hosts, { ...shared, maxRunning: 2 }),
      await driver.submit("batched", hosts, { ...shared, stages: { 0: { sizes: [1, "50%"] } } }),
    ];
    const open = Object.fromEntries(runs.map(({ id }) => [id, [true, true]]));
    const begun: string[] = [];
    const held: LeasedHost[] = [];

    async function processHost(host: LeasedHost, mayFail: boolean) {
      const { run, name, lease } = host;
      const id = `${run} ${name}`;
      const isPlay = run === "play" || run === "other";
      if (mayFail && lease.hostStatus.waitsOffline && pickBelow(4) === 0) return markOffline(host);
      if (host.isProbe) return lease.markOnline();
      if (isPlay && mayFail && pickBelow(3) === 0)
        return lease.advance({ playState: host.playState ?? "entered", next: { kind: "barrier", key: "1" } });
      const isFirst = !isPlay || host.playState !== "begun";
      if (!(await lease.markSent(0, LAUNCH_IDENTITY).catch(() => false))) return;
      if (isFirst) {
        expect(open[run][Number(/[A-Z]/.test(name))], id).toBe(true);
        begun.push(id);
      }
      const next = isPlay && isFirst ? { kind: "barrier", key: "2" } : createEnd("ok");
      await lease.advance({ job: { number: 0, started: true }, tested: true, playState: "begun", next });
    }
    /** Makes every probe due, as if its back-off had passed. */
    async function makeProbesDue({ id }) {
      const key = `test${tests}:run:${id}:offline`;
      await redis.command("ZUNIONSTORE", key, 1, key, "WEIGHTS", 0);
      await driver.store.backend.transition("run/advance", { run: id });
    }

    for (let step = 0; step < 150; step++) {
      held.push(...(await driver.acquireAdmitted()));
      const [run, choice] = [runs[pickBelow(4)], pickBelow(12)];
      if (choice < 2) {
        open[run.id] = [pickBelow(3) > 0, pickBelow(3) > 0];
        await driver.setWindows(run.id, ...open[run.id]);
      } else if (choice === 2) await run.control[pickBelow(3) ? "resume" : "pause"]("ana").catch(() => {});
      else if (choice === 3) await makeProbesDue(run);
      else if (held.length > 0) await processHost(held.splice(pickBelow(held.length), 1)[0], true);
    }
    for (const run of runs) {
      open[run.id] = [true, true];
      await driver.setWindows(run.id, true, true);
      await run.control.resume("ana").catch(() => {});
    }
    await waitUntil(
      async () => {
        for (const run of runs) await makeProbesDue(run);
        for (
          held.push(...(await driver.acquireAdmitted()));
          held.length > 0;
          held.push(...(await driver.acquireAdmitted()))
        )
          await processHost(held.shift() as LeasedHost, false);
        return (await redis.command("SCARD", `test${tests}:live`)) === 0;
      },
      { timeout: 30_000 },
    );

    expect(begun.sort()).toEqual(runs.flatMap(({ id }) => hosts.map(({ name }) => `${id} ${name}`)).sort());
    expect(await listLockedHosts()).toEqual([]);
    for (const run of runs) {
      const { progress } = await run.read();
      expect(progress).toMatchObject({ slots: 0, locks: 0, blockedByLimit: 0 });
      expect([progress.offline, progress.outsideWindow, progress.waitingFor]).toEqual([undefined, {}, {}]);
    }
  },
);
