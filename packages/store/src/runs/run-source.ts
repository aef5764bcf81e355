import type { Backend } from "../backend/backend.ts";
import { SharedFiles } from "../files/shared-files.ts";
import type { LegacyRun } from "../migrations/legacy-run.ts";
import { StoreError } from "../redis/errors.ts";
import type { RunPart } from "../schema/keys.ts";
import { FORMAT } from "../schema/records.ts";

/** Reads a run's stored values in the current format, converting them if the run is older. */
export class RunSource {
  readonly #backend: Backend;
  readonly #id: string;
  #isCurrent = false;
  #legacyRun: LegacyRun | undefined;

  constructor(backend: Backend, id: string) {
    this.#backend = backend;
    this.#id = id;
  }

  /** Reads fields of the hash `part`, or of the run's own hash if `part` is undefined. */
  async readFields(part: RunPart | undefined, fields: (string | number)[]): Promise<(string | null)[]> {
    const readCurrent = (): Promise<(string | null)[]> =>
      this.#backend.readHashFields(this.#backend.keys.run(this.#id, part), fields);
    if (this.#isCurrent) return readCurrent();
    // Both commands share one round trip. The format is read first, so a current run's values are never older.
    const [legacyRun, values] = await Promise.all([this.#findLegacyRun(), readCurrent()]);
    if (!legacyRun) return values;
    const converted = legacyRun.readFields(part, fields.map(String));
    await Promise.allSettled([converted]);
    // If a worker migrated the run meanwhile, the conversion read values that were already current.
    return (await this.#findLegacyRun()) ? converted : readCurrent();
  }

  /** `name` is the payload's shared file, which it lacks if it is empty or the run predates shared files. */
  async *readPayload(name: string | undefined, id: string, size: number): AsyncGenerator<Buffer> {
    if (name) yield* new SharedFiles(this.#backend).read(name, id, size);
    else if (this.#legacyRun) yield* this.#legacyRun.readPayload(id, size);
  }

  async #findLegacyRun(): Promise<LegacyRun | undefined> {
    const [stored] = await this.#backend.readHashFields(this.#backend.keys.run(this.#id), ["v"]);
    const format = Number(stored);
    if (format > FORMAT) {
      throw new StoreError(
        "format_unknown",
        `run ${this.#id} has format ${format}, from a newer hostwave. Upgrade this one.`,
      );
    }
    this.#isCurrent = format === FORMAT;
    if (this.#isCurrent || !stored) return undefined;
    const { LegacyRun } = await import("../migrations/legacy-run.ts");
    this.#legacyRun ??= new LegacyRun(this.#backend, this.#id, format);
    return this.#legacyRun;
  }
}
