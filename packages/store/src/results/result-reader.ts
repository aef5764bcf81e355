import { LRUCache } from "lru-cache";
import type { ModuleResult } from "#core/model/outcome";
import { buildOutputFields, type Capture } from "#core/model/output";
import type { StepResult } from "#core/model/run";
import type { Backend } from "../backend/backend.ts";
import type { StoredEntry, StoredJob, StoredResult, StoredStream } from "../schema/entry.ts";

/** For each of the two caches. */
const CACHE_BYTES = 16 * 1024 * 1024;
/** The cache's overhead per entry. */
const OVERHEAD_BYTES = 400;
const EMPTY_BUFFER = Buffer.alloc(0);

/** Reads one run's results. Equal outputs are fetched once, and then share their memory. */
export class ResultReader {
  readonly #backend: Backend;
  readonly #run: string;
  readonly #bytes = createOutputCache<Buffer>((bytes) => bytes.length);
  readonly #texts = createOutputCache<ModuleResult>(
    ({ stdout, stderr }) => getTextLength(stdout) + getTextLength(stderr),
  );

  constructor(backend: Backend, run: string) {
    this.#backend = backend;
    this.#run = run;
  }

  /** Returns the entries for `entryIds`, each of which is a host's index and an entry number. */
  async readEntries(entryIds: { index: number; entry: number }[]): Promise<StoredEntry[]> {
    const fields = entryIds.map(({ index, entry }) => `${index}.${entry}`);
    const values = await this.#backend.readHashFields(this.#backend.keys.run(this.#run, "results"), fields);
    return values.map((json) => JSON.parse(json ?? "{}"));
  }

  async readResult(
    stored: StoredResult | undefined,
    job: StoredJob | undefined,
  ): Promise<ModuleResult | undefined> {
    if (!stored) return undefined;
    const keys: ModuleResult =
      "keys" in stored ? stored.keys : JSON.parse((await this.#readOutput(stored.hash)).toString() || "{}");
    return stored.shows
      ? { ...keys, ...(await this.#readOutputFields(job, stored.shows === "trimmed")) }
      : keys;
  }

  async readSteps({ steps = [], job }: StoredEntry): Promise<StepResult[]> {
    return Promise.all(
      steps.map(async ({ result, item, ...step }) => ({
        ...step,
        ...(item !== undefined && { item: this.#decryptItem(item) }),
        ...(result && { result: await this.readResult(result, job) }),
      })),
    );
  }

  #decryptItem(encrypted: string): unknown {
    try {
      return this.#backend.codec.loopItem.decrypt(encrypted, this.#run);
    } catch {
      // A reader without the run's secret still gets the step's result.
      return null;
    }
  }

  async readCapture(stored: StoredStream | undefined): Promise<Capture> {
    const bytes = stored ? await this.#readOutput(stored.hash) : EMPTY_BUFFER;
    const cutAt = stored?.cutAt ?? bytes.length;
    return { head: bytes.subarray(0, cutAt), tail: bytes.subarray(cutAt), size: stored?.size ?? 0 };
  }

  #readOutputFields(job: StoredJob | undefined, trim: boolean): Promise<ModuleResult> {
    const read = async (): Promise<ModuleResult> => {
      const [stdout, stderr] = await Promise.all([
        this.readCapture(job?.stdout),
        this.readCapture(job?.stderr),
      ]);
      return buildOutputFields({ stdout, stderr }, { trim });
    };
    return this.#texts.forceFetch(JSON.stringify([job?.stdout, job?.stderr, trim]), { context: read });
  }

  #readOutput(hash: string): Promise<Buffer> {
    const { connection, keys } = this.#backend;
    const read = async (): Promise<Buffer> =>
      (await connection.use((client) => client.hgetBuffer(keys.run(this.#run, "outputs"), hash))) ??
      EMPTY_BUFFER;
    return this.#bytes.forceFetch(hash, { context: read });
  }
}

function createOutputCache<Value extends object>(
  getSize: (value: Value) => number,
): LRUCache<string, Value, () => Promise<Value>> {
  return new LRUCache({
    maxSize: CACHE_BYTES,
    sizeCalculation: (value) => getSize(value) + OVERHEAD_BYTES,
    fetchMethod: (_key, _stale, { context: read }) => read(),
    // A read that is evicted while in flight must still resolve.
    ignoreFetchAbort: true,
  });
}

function getTextLength(text: unknown): number {
  return typeof text === "string" ? text.length : 0;
}
