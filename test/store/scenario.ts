// What the model tests share: the hosts, the random actions, and the final recovery.
import { expect } from "vitest";
import { isFinal } from "#core/model/outcome";

export const NAMES = ["a", "b", "c", "d", "e", "f"];
export const INDEXES = [...NAMES.keys()];
export const getRack = (index) => index % 3;

export function createSeededRandom(seed) {
  let state = seed * 7919 + 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

export async function readRecords(run) {
  return (await Array.fromAsync(run.readHostPages())).flat();
}

/** Ignores the rejection of a control command for a run that has finished. */
export const ignoreRunFinished = (command) =>
  command.catch((error) => expect(error.code).toBe("run_finished"));

/** Returns a list in which each action is repeated according to its weight. `more` adds weighted actions. */
export function createRandomActions(
  simulation,
  runs,
  { reboot = 5, cancel = 5, cancelAll = 1, more = [], indexes = INDEXES } = {},
) {
  const host = () => simulation.hosts[simulation.pick(NAMES)];
  const run = () => simulation.pick(runs);
  const some = () => [simulation.pick(indexes)];
  const cancelEvent = { type: "note", message: "cancel" };
  return [
    [500, () => simulation.proceed()],
    [
      130,
      () =>
        simulation.queueJobs.length > 0 && simulation.deliver(simulation.removeRandom(simulation.queueJobs)),
    ],
    [15, () => simulation.queueJobs.length > 0 && simulation.deliver(simulation.pick(simulation.queueJobs))],
    [8, () => simulation.removeRandom(simulation.queueJobs)],
    [4, () => simulation.removeRandom(simulation.blocked)],
    [60, (it = run()) => it.readHosts(some()).then(([record]) => simulation.reissue(it.id, record))],
    [80, () => Object.assign(host().running[0] ?? {}, { rc: simulation.pick([0, 0, 3]) })],
    [40, () => simulation.removeRandom(host().delayedRequests)?.()],
    [12, () => Object.assign(host(), { up: simulation.pick([true, true, false]) })],
    [reboot, () => host().reboot()],
    [3, () => ignoreRunFinished(run().control.pause("ana"))],
    [15, () => ignoreRunFinished(run().control.resume("ana"))],
    [20, () => run().control.applyToHosts("refresh", some(), "ana")],
    [cancel, () => run().control.applyToHosts(simulation.pick(["cancel", "cancel_pending"]), some(), "ana")],
    [
      cancelAll,
      () => ignoreRunFinished(run().control.cancel(simulation.pick(["all", "pending"]), cancelEvent)),
    ],
    ...more,
  ].flatMap(([weight, action]) => new Array(weight).fill(action));
}

/** With no more faults, the reconciler and an operator must be able to bring every run to its end. */
export async function recoverRuns(simulation, runs, check, exitCode = () => 0) {
  simulation.faults = 0;
  for (let round = 0; round < 400; round++) {
    for (const host of Object.values(simulation.hosts)) {
      host.up = true;
      while (host.delayedRequests.length > 0) host.delayedRequests.pop()();
      for (const job of host.running) job.rc = exitCode();
    }
    for (const run of runs) {
      await ignoreRunFinished(run.control.resume("ana"));
      const records = await readRecords(run);
      await run.control.applyToHosts(
        "give_up",
        records.filter(({ state }) => isFinal(state)).map(({ index }) => index),
        "ana",
      );
      for (const record of records) await simulation.reissue(run.id, record);
    }
    for (const queueJob of simulation.queueJobs.splice(0)) await simulation.deliver(queueJob);
    while (simulation.blocked.length > 0) await simulation.proceed();
    await check();
    const states = await Promise.all(runs.map((run) => run.read()));
    if (states.every(({ progress }) => progress.finishedAt && progress.slots + progress.locks === 0)) return;
  }
  const states = await Promise.all(
    runs.map(async (run) => [(await run.read()).progress, await readRecords(run)]),
  );
  throw new Error(`a run hangs: ${JSON.stringify(states)}`);
}
