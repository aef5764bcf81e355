import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { retryHosts } from "#controller/control/actions";
import { draftPlay } from "#controller/draft/play";
import { draftTask } from "#controller/draft/task";
import { HostReader } from "#controller/run/host-reader";
import { storeRun } from "#store/runs/submission";
import { openStore } from "#store/store";
import { startRedis, type TestRedis } from "../fleet/redis.ts";
import { RandomPlay } from "./random-play.ts";
import {
  createRandomActions,
  createSeededRandom,
  getRack,
  INDEXES,
  ignoreRunFinished,
  NAMES,
  readRecords,
  recoverRuns,
} from "./scenario.ts";
import { Simulation } from "./simulation.ts";

const FIRST_SEED = Number(process.env.MODEL_FROM ?? 0);
const SEEDS = Number(process.env.MODEL_SEEDS ?? 8);
const STEPS = 800;
const RESUMES = 4;
const FAILURES = ["failed", "timed_out", "lost", "unknown"];

let redis: TestRedis;
let dir: string;
beforeAll(async () => {
  process.env.HOSTWAVE_ANSIBLE = "none";
  redis = await startRedis({ config: { appendonly: "no" } });
  dir = await mkdtemp(join(tmpdir(), "hostwave-model-"));
  const hosts = NAMES.map((name, index) => `${name} rack=${getRack(index)} hostwave_zone=z${index % 2}\n`);
  await writeFile(join(dir, "hosts.ini"), hosts.join(""));
});
afterAll(() => Promise.all([redis[Symbol.asyncDispose](), rm(dir, { recursive: true })]));

async function submitRun(simulation, id, kind, lock, { hasRunOnce = false, limits: fixedLimits = {} } = {}) {
  const pick = (items) => simulation.pick(items);
  const limits = {
    lock,
    maxRunning: pick([undefined, 1, 3]),
    maxRunningPer: pick([undefined, undefined, { rack: 1 }]),
    batches: pick([undefined, [2], [1, "100%"], [1, "100%"]]),
    batchPer: pick([undefined, undefined, { rack: 1 }]),
    ...fixedLimits,
  };
  if (limits.maxRunning || limits.batches) limits.maxFail = pick([undefined, 0, 1]);
  const options = {
    inventory: join(dir, "hosts.ini"),
    connectRetries: pick([0, 3]),
    grace: pick([0, 600, 600]),
    ...limits,
  };
  const directory = await mkdtemp(join(dir, "play-"));
  await mkdir(join(directory, "tasks"));
  const play = kind === "play" ? new RandomPlay(pick, { hasRunOnce }) : undefined;
  for (const [name, text] of Object.entries(play?.files ?? {})) await writeFile(join(directory, name), text);

  const draft = await (kind === "play"
    ? draftPlay({ ...options, playbook: join(directory, "site.yml") })
    : draftTask({
        ...options,
        pattern: "all",
        module: "shell",
        args: "work @first/{{ inventory_hostname }}/@",
      }));
  const metadata = { ...draft.metadata, startedBy: { user: "ana" } };
  await storeRun(simulation.store.backend, {
    ...draft,
    id,
    metadata,
    operator: "ana",
    spec: { plan: draft.plan, settings: draft.settings },
  });
  await simulation.store.backend.waitForFollowUps();
  return Object.assign(simulation.store.getRun(id), { limits, play, acknowledgedFailures: 0 });
}

/** The run's jobs, as the hosts know them. */
function listStarts({ hosts }, run, list = "starts") {
  return INDEXES.flatMap((index) =>
    hosts[NAMES[index]][list]
      .filter(({ jid }) => jid.startsWith(run.id))
      .map((start) => ({ ...start, index })),
  );
}

const areDistinct = (items) => new Set(items).size === items.length;
const hasFailed = ({ state, recap }) => FAILURES.includes(state) || JSON.parse(recap ?? "{}").failed > 0;

/** Checks the invariant that holds even if Redis is rolled back: no step starts twice. */
function checkAtMostOnce(simulation, runs) {
  for (const run of runs) {
    const marks = listStarts(simulation, run).map(({ mark }) => mark);
    expect(
      marks.filter((mark, position) => marks.indexOf(mark) !== position),
      "steps that started twice",
    ).toEqual([]);
  }
}

async function checkResults(simulation, run) {
  const starts = listStarts(simulation, run);
  for await (const { host, error, steps = [] } of new HostReader(run).read(await run.readHosts(INDEXES))) {
    expect(error?.code, error?.message).not.toBe("internal_error");
    for (const { step, jid, item, state, result } of steps) {
      if (result?.rc === undefined) continue;
      const mark = new RegExp(`^${step.name.replace("ask-", "")}/${host}/.*${item ?? ""}$`);
      expect(result.stdout, "a result is another step's").toMatch(mark);
      const start = starts.find(({ mark }) => mark === result.stdout);
      expect(result.rc).toBe(start.rc);
      if (!step.name.startsWith("ask-")) expect([jid, state === "ok"]).toEqual([start.jid, start.rc === 0]);
    }
  }
}

async function readBatches(run) {
  const batches = [];
  for (let batch = await run.readBatch(0); batch; batch = await run.readBatch(batches.length))
    batches.push(batch);
  return batches;
}

/** Checks the rollout limits, which hold as long as Redis keeps its acknowledged writes. */
async function checkRolloutLimits(simulation, runs) {
  for (const { running } of runs[0].limits.lock ? Object.values(simulation.hosts) : [])
    expect(
      new Set(running.map(({ jid }) => jid.split(".")[0])).size,
      "runs at once under a lock",
    ).toBeLessThanOrEqual(1);

  for (const run of runs) {
    const { maxRunning = NAMES.length, maxRunningPer, batchPer } = run.limits;
    const [records, batches] = await Promise.all([run.readHosts(INDEXES), readBatches(run)]);
    // A job in the background holds no slot, and neither does one that has lost its files.
    const running = listStarts(simulation, run, "running").filter(
      ({ mark, wiped }) => !mark.startsWith("background") && !wiped,
    );
    expect(running.length, "jobs at once").toBeLessThanOrEqual(maxRunning);
    if (maxRunningPer)
      expect(
        running.map(({ index }) => getRack(index)),
        "racks at once",
      ).toSatisfy(areDistinct);
    for (const { hosts } of batchPer ? batches : [])
      expect(hosts.map(getRack), "racks in a batch").toSatisfy(areDistinct);

    for (const { index } of run.limits.lock ? listStarts(simulation, run, "running") : [])
      expect(records[index].locked, "the lock under a running job").toBe(true);

    const mayHaveRun = (index) =>
      records[index].job !== undefined || listStarts(simulation, run).some((start) => start.index === index);
    for (const { hosts } of run.limits.batches?.[0] === 1 ? batches : []) {
      expect(hosts.length, "a batch before any canary has run").toBeLessThanOrEqual(1);
      if (hosts.some(mayHaveRun)) break;
    }

    const once = listStarts(simulation, run).filter(({ mark }) => mark.startsWith("once"));
    for (const { stage, hosts } of batches) {
      const inBatch = once.filter(
        ({ index, mark }) => hosts.includes(index) && mark.startsWith(`once-in-${stage}-`),
      );
      expect(
        inBatch.map(({ mark }) => mark.replace(/\/\w+\//, "/")),
        "run_once steps",
      ).toSatisfy(areDistinct);
    }

    const { progress } = await run.read();
    for (const [state, hosts] of Object.entries(progress.counts))
      expect(records.filter((record) => record.state === state)).toHaveLength(hosts);
    expect(progress.slots).toBe(records.filter(({ slot }) => slot).length);
  }
}

/** Checks the invariants at the moment when a host is allowed to launch a new job. */
async function checkLaunch(simulation, run, index) {
  const { maxFail = NAMES.length, batches } = run.limits;
  const [{ progress }, records] = await Promise.all([run.read(), run.readHosts(INDEXES)]);
  expect(progress.pause?.code, "a launch in a paused run").not.toBe("requested");
  if (!hasFailed(records[index]))
    expect(
      records.filter(hasFailed).length - run.acknowledgedFailures,
      "failures before a launch",
    ).toBeLessThanOrEqual(maxFail);
  if (batches?.[0] === 1 && listStarts(simulation, run).length === 0)
    expect(
      records.filter(({ launchIdentity, state }) => launchIdentity && state !== "unknown"),
      "canaries",
    ).toHaveLength(1);
}

test.for(Array.from({ length: SEEDS }, (_, position) => FIRST_SEED + position))(
  "under any rollout limits, control commands and faults, no step of a play starts twice, no result is another's, no limit is exceeded and every run ends (seed %i)",
  async (seed) => {
    await redis.command("FLUSHALL");
    const store = await openStore({ redis: redis.url, prefix: "model", secrets: [] });
    try {
      const simulation = new Simulation(store.backend, NAMES, createSeededRandom(seed));
      simulation.faults = simulation.pick([0.01, 0.04]);
      // The canary is down at first.
      simulation.hosts.a.up = seed % 4 !== 1;
      const lock = simulation.pick([undefined, "patch"]);
      const runs = [
        await submitRun(simulation, "first", "play", lock),
        await submitRun(simulation, "second", simulation.pick(["play", "task"]), lock),
      ];

      // A step can start again if Redis and the host both forget it, so a seed has one of the two faults.
      const rollbacks = seed % 3 === 0;
      let rollBack = await simulation.backUp();
      let rolledBack = false;
      const more = rollbacks
        ? [
            [4, async () => (rollBack = await simulation.backUp())],
            [3, () => rollBack().then(() => (rolledBack = true))],
          ]
        : [
            [
              6,
              () =>
                simulation
                  .pick(Object.values(simulation.hosts).filter(({ running }) => running.length > 0))
                  ?.wipe(),
            ],
          ];
      more.push([
        2,
        () => ignoreRunFinished(simulation.pick(runs).control.pause("ana", { afterBatch: true })),
      ]);
      more.push([300, () => simulation.proceed()]);

      for (const run of runs) {
        const resume = run.control.resume.bind(run.control);
        run.control.resume = async (by) => {
          // An unknown host that is being asked again has been counted already, however it turns out.
          const counted = (await run.readHosts(INDEXES)).filter(
            (record) => hasFailed(record) || record.recheck,
          );
          if ((await run.read()).progress.pause) run.acknowledgedFailures = counted.length;
          await resume(by);
        };
      }
      const broken = [];
      simulation.onFirstSend = async ({ run, index }) => {
        if (!rolledBack)
          await checkLaunch(
            simulation,
            runs.find(({ id }) => id === run),
            index,
          ).catch((error) => broken.push(error));
      };
      const check = async () => {
        if (broken.length > 0) throw broken[0];
        checkAtMostOnce(simulation, runs);
        if (!rolledBack) await checkRolloutLimits(simulation, runs);
      };

      const actions = createRandomActions(simulation, runs, {
        reboot: rollbacks ? 0 : 1,
        cancel: 2,
        cancelAll: seed % 2,
        more,
      });
      for (let step = 0; step < STEPS; step++) {
        await simulation.pick(actions)();
        await simulation.store.backend.waitForFollowUps();
        if (step % 10 === 0) await check();
      }
      await recoverRuns(simulation, runs, check, () => simulation.pick([0, 0, 0, 0, 0, 3]));
      if (rollbacks) {
        // This one undoes the runs' ends, so every step since the backup is played again.
        rolledBack = true;
        await rollBack();
        await recoverRuns(simulation, runs, check);
      }
      for (const run of runs) await checkResults(simulation, run);

      const keys = await redis.command("KEYS", "model:*");
      expect(
        keys.filter((key) =>
          /:(due|live|lock|pending|blocked|unbatched|upcoming|deferred|barrier|running)(:|$)/.test(key),
        ),
      ).toEqual([]);
    } finally {
      await store.close();
    }
  },
);

/** Returns the state that `run` reports for each of its jobs, by jid. */
async function readJobStates(run) {
  const hosts = await Array.fromAsync(new HostReader(run).read(await readRecords(run)));
  const steps = hosts.flatMap(({ steps = [] }) => steps).filter(({ afterwards }) => !afterwards);
  return new Map(steps.map(({ jid, state }) => [jid, state]));
}

/** Checks each job of `runs` against the latest job of an earlier run that was for the same step, host and item. */
async function checkResumes(simulation, runs) {
  const [{ limits, play }] = runs;
  const isBatched = Boolean(limits.batches ?? limits.batchPer);
  const latestStates = new Map();
  for (const run of runs) {
    const jobStates = await readJobStates(run);
    // A handler runs again when it is notified again, and an `always` section whenever a host leaves its block.
    const starts = listStarts(simulation, run)
      .filter(({ mark }) => !mark.startsWith("handler") && !play.alwaysTaskNames.has(mark.split("/")[0]))
      .map(({ mark, jid }) => ({
        // Each batch runs a `run_once` step for itself.
        step: mark.startsWith("once") && !isBatched ? mark.replace(/\/\w+\//, "/") : mark,
        // A job that was given up has no report.
        state: jobStates.get(jid) ?? "unknown",
      }));
    const repeatableStates = [undefined, "failed", "timed_out", "cancelled", ...(run.namedStates ?? [])];
    for (const { step } of starts) {
      const earlier = latestStates.get(step);
      if (earlier?.wasNamed) continue;
      expect(repeatableStates, `${step} started again after it was ${earlier?.state}`).toContain(
        earlier?.state,
      );
    }
    for (const earlier of latestStates.values())
      earlier.wasNamed ||= run.namedStates?.includes(earlier.state);
    // Another host takes over a cancelled `run_once` step, so one run can have two jobs for it.
    for (const { step, state } of starts.toSorted(
      (left, right) => Number(right.state === "cancelled") - Number(left.state === "cancelled"),
    ))
      latestStates.set(step, { state });
  }
}

test.for(Array.from({ length: SEEDS }, (_, offset) => FIRST_SEED + offset))(
  "across any tree of resumes, no step that succeeded starts again, nor one that is lost or unknown unless that state is named (seed %i)",
  async (seed) => {
    await redis.command("FLUSHALL");
    const store = await openStore({ redis: redis.url, prefix: "model", secrets: [] });
    try {
      const simulation = new Simulation(store.backend, NAMES, createSeededRandom(seed));
      const lock = simulation.pick([undefined, "patch"]);
      const limits = seed % 3 === 2 ? {} : { batches: undefined, batchPer: undefined };
      const runs = [
        await submitRun(simulation, "first", "play", lock, { hasRunOnce: seed % 4 !== 3, limits }),
      ];
      const getExitCode = () => simulation.pick([0, 0, 0, 0, 0, 3]);
      for (let resumeCount = 0; resumeCount < RESUMES; resumeCount++) {
        simulation.faults = 0.02;
        const indexes = [...(await readRecords(runs.at(-1))).keys()];
        const more = [[300, () => simulation.proceed()]];
        const actions = createRandomActions(simulation, runs.slice(-1), {
          reboot: 6,
          cancel: 2,
          cancelAll: 0,
          more,
          indexes,
        });
        for (let step = 0; step < STEPS / RESUMES; step++) {
          await simulation.pick(actions)();
          await simulation.store.backend.waitForFollowUps();
        }
        await recoverRuns(simulation, runs.slice(-1), () => checkAtMostOnce(simulation, runs), getExitCode);

        const namedStates = simulation.pick([
          undefined,
          undefined,
          ["failed", "cancelled", "lost", "unknown"],
        ]);
        const limit = simulation.pick([undefined, undefined, "a,c,e", "d,e,f"]);
        const resumed = simulation.pick([runs.at(-1), runs.at(-1), simulation.pick(runs)]);
        try {
          const options = { resume: true, states: namedStates, limit, by: "ana" };
          const id = await retryHosts({ store: simulation.store }, resumed, options);
          runs.push(Object.assign(simulation.store.getRun(id), { namedStates }));
        } catch (error) {
          expect(error.code, error.stack).toBe("no_hosts");
        }
        await simulation.store.backend.waitForFollowUps();
      }
      await recoverRuns(simulation, runs.slice(-1), () => checkAtMostOnce(simulation, runs));
      await checkResumes(simulation, runs);
    } finally {
      await store.close();
    }
  },
);
