import type { Action } from "#ansible/modules/model/action";
import { getEchoedKeys } from "#ansible/modules/model/action";
import { dropUndefined } from "#core/dict";
import { HostwaveError } from "#core/errors";
import { isFinal, type ModuleResult } from "#core/model/outcome";
import { formatJid, type StepResult } from "#core/model/run";
import { addOutputLines } from "#core/text/words";
import { formatTimestamp } from "#core/time/timestamp";
import type { Plan } from "#playbook/plan/run-plan";
import type { ResultReader } from "#store/results/result-reader";
import type { StoredRun } from "#store/runs/stored-run";
import type { StoredEntry } from "#store/schema/entry";
import type { IndexedHost } from "#store/schema/records";
import type { NamedHostResult } from "../api/reports.ts";

/** Results can be large, so only this many are in memory at once. */
const HOST_CHUNK_SIZE = 100;

const STARTED = { yes: true, no: false, maybe: null };

type EntryId = { index: number; entry: number };

const formatEntryKey = ({ index, entry }: EntryId): string => `${index}.${entry}`;

export function summarizeHost(run: string, host: IndexedHost): NamedHostResult {
  const { state, launchedAt, endedAt } = host;
  const hasLaunched = state === "running" || launchedAt !== undefined;
  // The error of a failed connection stays in the record after a later one has sent the launch.
  const isRetried =
    host.unresponsiveMillis !== undefined ||
    host.suspension === "offline" ||
    (state === "launching" && !host.launchIdentity);
  const error = isFinal(state) || isRetried ? host.error : undefined;
  return dropUndefined({
    host: host.name,
    index: host.index,
    state,
    jid: formatJid(run, host.index, host.job ?? 0),
    started: host.started ? STARTED[host.started] : hasLaunched || (host.launchIdentity ? null : false),
    error: error && JSON.parse(error),
    outOfContact: host.unresponsiveMillis === undefined ? undefined : true,
    nextTryAt: error && isRetried ? formatTimestamp(host.nextTryAt) : undefined,
    waitingFor: host.blockedByRun,
    waitingOn: host.suspension,
    worker: host.worker,
    polls: host.pollCount ?? 0,
    queuedAt: formatTimestamp(host.queuedAt),
    launchedAt: formatTimestamp(launchedAt),
    polledAt: formatTimestamp(host.polledAt),
    endedAt: formatTimestamp(endedAt),
    seconds: launchedAt && endedAt && (endedAt - launchedAt) / 1000,
    step: host.step && !isFinal(state) ? JSON.parse(host.step) : undefined,
    recap: host.recap && JSON.parse(host.recap),
  });
}

/** Adds results and steps to hosts' records. */
export class HostReader {
  readonly #run: StoredRun;
  readonly #results: ResultReader;
  #lastEntries = new Map<string, StoredEntry | undefined>();
  #plan: Promise<Plan | undefined> | undefined;

  constructor(run: StoredRun) {
    this.#run = run;
    this.#results = run.createResultReader();
  }

  async *read(hosts: IndexedHost[]): AsyncGenerator<NamedHostResult> {
    for (let from = 0; from < hosts.length; from += HOST_CHUNK_SIZE) {
      const chunk = hosts.slice(from, from + HOST_CHUNK_SIZE);
      const entryIds = chunk.flatMap(({ index, entryCount = 0 }) =>
        Array.from({ length: entryCount }, (_, entry) => ({ index, entry })),
      );
      const [entries, echoes] = await Promise.all([
        this.#results.readEntries(entryIds),
        this.#readEchoedKeys(chunk),
      ]);
      yield* await Promise.all(
        chunk.map((host, offset) =>
          this.#withResults(host, entries.splice(0, host.entryCount ?? 0), echoes[offset]),
        ),
      );
    }
  }

  /** Reads the step results that `stepIds` identify, in the same order. */
  async readSteps(
    stepIds: (EntryId & { step: number })[],
    brief: boolean,
  ): Promise<(StepResult | undefined)[]> {
    const entries = await this.#readEntries(stepIds);
    return Promise.all(
      stepIds.map(async (id) => {
        const { job, steps = [] } = entries.get(formatEntryKey(id)) ?? {};
        const step = steps[id.step];
        return (
          step &&
          (await this.#decodeSteps({ job, steps: [brief ? { ...step, result: undefined } : step] }))[0]
        );
      }),
    );
  }

  async #withResults(
    host: IndexedHost,
    entries: StoredEntry[],
    echo: ModuleResult | undefined,
  ): Promise<NamedHostResult> {
    const hostResult = summarizeHost(this.#run.id, host);
    const last = isFinal(host.state) ? entries.at(-1) : undefined;
    const result = await this.#results.readResult(last?.result, last?.job);
    if (result) hostResult.result = addOutputLines({ ...result, ...echo });
    if (host.recap)
      hostResult.steps = (await Promise.all(entries.map((entry) => this.#decodeSteps(entry)))).flat();
    return hostResult;
  }

  /** Caches the entries of the last call, since the consecutive events of a loop refer to one entry. */
  async #readEntries(entryIds: EntryId[]): Promise<Map<string, StoredEntry | undefined>> {
    const entries = new Map(
      entryIds.map((id) => [formatEntryKey(id), this.#lastEntries.get(formatEntryKey(id))]),
    );
    const missing = new Map(
      entryIds.filter((id) => !entries.get(formatEntryKey(id))).map((id) => [formatEntryKey(id), id]),
    );
    const read = await this.#results.readEntries([...missing.values()]);
    for (const [offset, key] of [...missing.keys()].entries()) entries.set(key, read[offset]);
    this.#lastEntries = entries;
    return entries;
  }

  async #decodeSteps(entry: StoredEntry): Promise<StepResult[]> {
    const steps = await this.#results.readSteps(entry);
    return steps.map((step) =>
      dropUndefined({ ...step, result: step.result && addOutputLines(step.result) }),
    );
  }

  /**
   * Result keys that repeat the task, such as `cmd`, are stored only encrypted. Without the secret they are
   * omitted.
   */
  async #readEchoedKeys(hosts: IndexedHost[]): Promise<(ModuleResult | undefined)[]> {
    this.#plan ??= this.#readTaskPlan();
    const plan = await this.#plan;
    if (plan?.kind !== "task" || plan.module) return [];
    if (plan.action) return new Array(hosts.length).fill(getEchoedKeys(plan.action));
    const targets = await this.#run
      .readTargets<Action>(hosts.map(({ index }) => index))
      .catch(ignoreDecryptionError);
    return (targets ?? []).map(({ action }) => action && getEchoedKeys(action));
  }

  async #readTaskPlan(): Promise<Plan | undefined> {
    try {
      // Skip a play's plan, which can be large and has no echoed keys.
      return (await this.#run.read()).metadata.kind === "task"
        ? (await this.#run.readSpec<Plan>().catch(ignoreDecryptionError))?.plan
        : undefined;
    } catch (error) {
      this.#plan = undefined;
      throw error;
    }
  }
}

export function ignoreDecryptionError(error: unknown): undefined {
  if (error instanceof HostwaveError && ["secret_mismatch", "not_sealed", "seal_broken"].includes(error.code))
    return undefined;
  throw error;
}
