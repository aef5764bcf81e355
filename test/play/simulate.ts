import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { describeAction } from "#ansible/modules/model/action";
import { computeBatchSizes } from "#controller/draft/batches";
import { draftPlay } from "#controller/draft/play";
import type { Outcome } from "#core/model/outcome";
import { createPlaybookProgram } from "#playbook/executor/program";
import type { JobSpec } from "#playbook/plan/program";

export const buildOkOutcome = (result = {}): Outcome => ({
  state: "ok",
  started: true,
  result: { changed: true, rc: 0, ...result },
});
export const buildFailedOutcome = (): Outcome => ({
  state: "failed",
  started: true,
  result: { changed: true, rc: 1 },
});
export const buildOutcome = (state: Outcome["state"], started: boolean | null): Outcome => ({
  state,
  started,
});
const cloneAsJson = <Value>(value: Value): Value => value && JSON.parse(JSON.stringify(value));

type JobResponder = (line: string, host: string, job: JobSpec) => Outcome | undefined;

/** Writes `files` into a directory that is removed after the test. Content other than strings and buffers is written as JSON. */
export async function createProject(files: Record<string, unknown>): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), "hostwave-play-"));
  onTestFinished(() => rm(dir, { recursive: true }));
  vi.stubEnv("HOSTWAVE_ANSIBLE", "none");
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(dir, name)), { recursive: true });
    await writeFile(
      join(dir, name),
      typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
  }
  return dir;
}

/** Runs `plays` on the simulated hosts a, b and c. `respond` returns the outcome of each job. */
export async function simulatePlays(
  plays: object | object[],
  respond: JobResponder = () => undefined,
  { files = {}, ...options } = {},
) {
  const playbook = [plays].flat().map((play) => ({ hosts: "a", gather_facts: false, ...play }));
  const dir = await createProject({ "site.yml": playbook, ...files });
  return simulateRun(
    await draftPlay({ playbook: join(dir, "site.yml"), inventory: "a,b,c", ...options }),
    respond,
  );
}

/** Simulates Redis and the workers. Each transition is computed twice, by new programs, as it would be after a crash. */
export async function simulateRun(draft, respond: JobResponder = () => undefined) {
  const plan = cloneAsJson(draft.plan);
  const createHost = ({ target, stage, rank, playState, journal = [] }, index) => ({
    name: target.name,
    index,
    target,
    playState,
    journal: [...journal],
    steps: [],
    next: { kind: "stage", stage, rank },
  });
  const hosts = draft.hosts.map(createHost);
  const batches = [];
  const reader = {
    run: "r",
    allowLocal: false,
    readPlayStates: async (indexes) => indexes.map((index) => cloneAsJson(hosts[index]?.playState)),
    readJournalEntries: async (entryIds) =>
      entryIds.map(({ index, number }) => cloneAsJson(hosts[index].journal[number])),
    readBatch: async (ordinal) => batches[ordinal],
    readPayload: async (id) => Buffer.concat([...draft.payloads.find((it) => it.id === id).read()]),
  };
  const ran: string[] = [];
  let [now, round] = [0, 0];

  async function advanceHost(host, roundState) {
    do {
      const createProgram = () => createPlaybookProgram(plan, reader, () => now);
      const progress = { ...host, ...roundState, cancelled: host.cancelled ?? false };
      const job = createProgram().getCurrentJob(progress);
      const line = job && describeAction(job.action);
      if (line) ran.push(`${host.name}: ${line}`);
      const outcome = job && (respond(line ?? "", host.name, job) ?? buildOkOutcome());
      const jobResult = job && { outcome, backgroundHandle: job.background ? "receipt" : undefined };
      host.cancelled ||= outcome?.state === "cancelled";
      const transition = cloneAsJson(await createProgram().advance(progress, jobResult));
      const repeated = cloneAsJson(await createProgram().advance(progress, jobResult));
      expect({
        ...repeated,
        playState: { ...repeated.playState, journal: transition.playState.journal },
      }).toEqual(transition);
      if (transition.journal) host.journal[transition.journal.number] = transition.journal.entry;
      for (const added of transition.addHosts ?? [])
        if (!hosts.some(({ name }) => name === added.target.name))
          hosts.push(createHost(added, hosts.length));
      Object.assign(host, {
        playState: transition.playState,
        next: transition.next,
        outcome: transition.next.outcome,
        recap: transition.recap,
      });
      host.steps.push(...transition.steps);
      now += 1000 * (transition.next.afterSeconds ?? 0);
    } while (host.next.kind === "continue");
  }

  async function releaseHosts(members, roundState) {
    round++;
    // The last host goes first, so that no code can rely on the first host finishing first.
    for (const host of members.toReversed())
      await advanceHost(host, { ...roundState, round, first: host === members[0] });
  }

  for (let live = hosts; live.length > 0; live = hosts.filter(({ outcome }) => !outcome)) {
    const stage = Math.min(...live.map(({ next }) => next.stage));
    const line = live
      .filter(({ next }) => next.stage === stage)
      .sort((a, b) => (a.next.rank ?? a.index) - (b.next.rank ?? b.index));
    const sizes = draft.policy.stages[stage]?.sizes;
    if (!sizes) await releaseHosts(line, { stage });
    for (const batchSize of sizes ? computeBatchSizes(sizes, line.length) : []) {
      const members = line.splice(0, batchSize);
      const roundState = {
        stage,
        batchSize,
        batch: batches.push({ stage, hosts: members.map(({ index }) => index) }) - 1,
      };
      for (let due = members; due.length > 0;) {
        await releaseHosts(due, roundState);
        const waiting = members.filter(({ next }) => next.kind === "barrier");
        const [lowest] = waiting.map(({ next }) => next.key).sort();
        due = waiting.filter(({ next }) => next.key === lowest);
      }
    }
  }
  return { ran, draft, reader, hosts: Object.fromEntries(hosts.map((host) => [host.name, host])) };
}
