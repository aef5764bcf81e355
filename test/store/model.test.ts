import { afterAll, beforeAll, expect, test } from "vitest";
import { isFinal } from "#core/model/outcome";
import { storeRun } from "#store/runs/submission";
import { openStore } from "#store/store";
import { startRedis, type TestRedis } from "../fleet/redis.ts";
import { createRandomActions, createSeededRandom, getRack, INDEXES, NAMES, recoverRuns } from "./scenario.ts";
import { Simulation } from "./simulation.ts";

const SEEDS = Number(process.env.MODEL_SEEDS ?? 15);
/**
 * With seed 219, one worker processes a host twice concurrently, and the call that fails has not seen the other's
 * launch.
 */
const HARD_SEEDS = [219];
const STEPS = 400;

let redis: TestRedis;
beforeAll(async () => {
  redis = await startRedis({ config: { appendonly: "no" } });
});
afterAll(() => redis[Symbol.asyncDispose]());

async function submitRun(simulation, id, lock) {
  const limits = {
    maxRunning: simulation.pick([undefined, 1, 3]),
    maxFail: simulation.pick([undefined, undefined, 1]),
    perRack: simulation.pick([false, true]),
    batched: simulation.pick([false, true]),
  };
  const { maxRunning, maxFail, perRack, batched } = limits;
  await storeRun(simulation.store.backend, {
    id,
    metadata: { startedBy: { user: "ana" } },
    operator: "ana",
    policy: {
      maxRunning,
      maxFail,
      lock,
      stages: batched ? { 0: { sizes: [2], isRollout: true } } : undefined,
      startWithin: 1e9,
      keep: 1e9,
      outputBudget: 1e6,
    },
    spec: {
      plan: { kind: "task", action: { module: "shell", line: "work", trim: true } },
      settings: {
        pollInterval: 1,
        connectRetries: 1,
        grace: simulation.pick([0, 600]),
        maxOutput: 100,
        keep: 1,
      },
    },
    hosts: NAMES.map((name, index) => ({
      target: { name, groups: [], destination: { connection: { address: name } } },
      zone: index % 2 ? "east" : "default",
      limitKeys: perRack ? [`1:${getRack(index)}`] : undefined,
    })),
    payloads: [],
  });
  await simulation.store.backend.waitForFollowUps();
  return Object.assign(simulation.store.getRun(id), { limits });
}

async function checkInvariants(simulation, runs, lock) {
  const hosts = Object.values(simulation.hosts);
  for (const { starts, running } of hosts) {
    expect(new Set(starts.map(({ jid }) => jid)).size).toBe(starts.length);
    if (lock) expect(running.length).toBeLessThanOrEqual(1);
  }
  for (const run of runs) {
    const running = INDEXES.filter((index) => hosts[index].running.some(({ jid }) => jid.startsWith(run.id)));
    expect(running.length).toBeLessThanOrEqual(run.limits.maxRunning ?? NAMES.length);
    if (run.limits.perRack) expect(new Set(running.map(getRack)).size).toBe(running.length);

    const [{ progress }, records] = await Promise.all([run.read(), run.readHosts(INDEXES)]);
    const counts = {};
    for (const record of records) {
      counts[record.state] = (counts[record.state] ?? 0) + 1;
      checkRecord(
        record,
        hosts[record.index].starts.find(({ jid }) => jid.startsWith(run.id)),
      );
    }
    expect(progress.counts).toEqual(counts);
    expect(progress.slots).toBe(records.filter(({ slot }) => slot).length);
    expect(progress.finishedAt !== undefined).toBe(records.every(({ state }) => isFinal(state)));
  }
}

function checkRecord({ state, started, error }, start) {
  expect(error ?? "").not.toContain("internal_error");
  if (started === "no" || state === "waiting") expect(start).toBeUndefined();
  if (started === "yes" || state === "running") expect(start).toBeDefined();
  if (started === "maybe") expect(state).toBe("unknown");
  if (state === "unreachable") expect(started).toBe("no");
  if (state === "ok") expect(start.rc).toBe(0);
  if (state === "lost") expect(start).toBeDefined();
  if (state === "failed" && start) expect(start.rc).toBe(3);
  if (state === "cancelled" && start) expect(start.stopped).toBe("cancel");
}

test.for([...Array(SEEDS).keys(), ...HARD_SEEDS])(
  "with events lost, repeated and reordered, every limit holds and every result is correct (seed %i)",
  async (seed) => {
    const store = await openStore({ redis: redis.url, prefix: `seed${seed}`, secrets: [] });
    try {
      const simulation = new Simulation(store.backend, NAMES, createSeededRandom(seed));
      const lock = simulation.pick([undefined, "patch"]);
      const runs = [await submitRun(simulation, "first", lock), await submitRun(simulation, "second", lock)];
      const actions = createRandomActions(simulation, runs);
      for (let step = 0; step < STEPS; step++) {
        await simulation.pick(actions)();
        await simulation.store.backend.waitForFollowUps();
        if (step % 4 === 0) await checkInvariants(simulation, runs, lock);
      }
      await recoverRuns(simulation, runs, () => checkInvariants(simulation, runs, lock));

      const keys = await redis.command("KEYS", `seed${seed}:*`);
      expect(
        keys.filter((key) => /:(due|live|lock|pending|blocked|unbatched|running|worker)(:|$)/.test(key)),
      ).toEqual([]);
    } finally {
      await store.close();
    }
  },
);
