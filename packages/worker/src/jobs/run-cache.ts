import { LRUCache } from "lru-cache";
import { HostwaveError } from "#core/errors";
import type { RunSettings, RunSpec } from "#core/model/plan";
import { createProgram } from "#playbook/create-program";
import type { Program, RunReader } from "#playbook/plan/program";
import type { Plan } from "#playbook/plan/run-plan";
import { readWorkerPayload } from "#playbook/plan/worker-files";
import type { StoredRun } from "#store/runs/stored-run";
import type { Store } from "#store/store";
import type { Evaluator } from "../evaluation/evaluator.ts";

const IDLE_TTL_MILLIS = 60_000;

/** A run's decrypted settings, and the program built from its plan. */
export interface LoadedRun {
  id: string;
  stored: StoredRun;
  settings: RunSettings;
  program: Program;
  readPayload(id: string): Promise<Buffer>;
  /** Adds a `note` event to the run, unless it already has one with that `message`. */
  addNote(message: string): void;
}

/** Loads each run once, and shares it among all of its hosts on this worker. */
export class RunCache {
  readonly #store: Store;
  readonly #allowLocal: boolean;
  readonly #evaluator: Evaluator | undefined;
  readonly #runs = new LRUCache<string, Promise<LoadedRun>>({
    ttl: IDLE_TTL_MILLIS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });

  /** Without an `evaluator`, plays are evaluated on this thread, with no limits. */
  constructor(store: Store, allowLocal = false, evaluator?: Evaluator) {
    this.#evaluator = evaluator;
    this.#allowLocal = allowLocal;
    this.#store = store;
  }

  get(id: string): Promise<LoadedRun> {
    const cached = this.#runs.get(id);
    if (cached) return cached;
    const run = this.#loadRun(id);
    this.#runs.set(id, run);
    return run;
  }

  async #loadRun(id: string): Promise<LoadedRun> {
    try {
      const stored = this.#store.getRun(id);
      const spec = await stored.readSpec<Plan>();
      const readStoredPayload = createPayloadReader(stored, spec);
      const readPayload = async (name: string): Promise<Buffer> =>
        readWorkerPayload(name, this.#allowLocal) ?? readStoredPayload(name);
      const reader: RunReader = {
        run: id,
        allowLocal: this.#allowLocal,
        readPlayStates: (indexes) => stored.readPlayStates(indexes),
        readJournalEntries: (entryIds) => stored.readJournalEntries(entryIds),
        shareValue: (key, proposal) => stored.shareValue(key, proposal),
        readBatch: (ordinal) => stored.readBatch(ordinal),
        readPayload,
      };
      const reportedNotes = new Set<string>();
      const addNote = (message: string): void => {
        if (reportedNotes.has(message)) return;
        reportedNotes.add(message);
        stored.appendEvent({ type: "note", message }).catch(() => reportedNotes.delete(message));
      };
      return {
        id,
        stored,
        settings: spec.settings,
        program: await this.#createProgram(stored, spec.plan, reader),
        readPayload,
        addNote,
      };
    } catch (error) {
      this.#runs.delete(id);
      throw error;
    }
  }

  #createProgram(stored: StoredRun, plan: Plan, reader: RunReader): Promise<Program> {
    // The templates of an ad hoc run were rendered at submission.
    if (plan.kind === "task" || !this.#evaluator) return createProgram(plan, reader);
    const filterCancelledHosts = async (indexes: number[]): Promise<number[]> => {
      if ((await stored.read()).progress.cancel === "all") return indexes;
      return (await stored.readHosts(indexes)).filter(({ cancel }) => cancel).map(({ index }) => index);
    };
    return this.#evaluator.wrapProgram({ plan, reader, filterCancelledHosts });
  }
}

/** Returns a reader whose concurrent callers share one copy of a payload. An unused copy is garbage collected. */
function createPayloadReader(stored: StoredRun, { payloads }: RunSpec): (id: string) => Promise<Buffer> {
  const pendingReads = new Map<string, Promise<Buffer>>();
  const buffers = new Map<string, WeakRef<Buffer>>();

  async function read(id: string): Promise<Buffer> {
    const size = payloads[id];
    if (size === undefined)
      throw new HostwaveError(
        "payload_missing",
        `payload ${id} is missing from the payload table of run ${stored.id}.`,
      );
    const bytes = Buffer.allocUnsafeSlow(size);
    let offset = 0;
    for await (const chunk of stored.readPayload(id, size)) offset += chunk.copy(bytes, offset);
    buffers.set(id, new WeakRef(bytes));
    return bytes;
  }

  return async (id) => {
    const cached = buffers.get(id)?.deref();
    if (cached) return cached;
    const pending = pendingReads.get(id) ?? read(id).finally(() => pendingReads.delete(id));
    pendingReads.set(id, pending);
    return pending;
  };
}
