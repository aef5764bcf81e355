import { hash } from "node:crypto";
import { HostwaveError } from "#core/errors";
import type { RunSpec, Target, WindowInterval } from "#core/model/plan";
import { formatJid, type Provenance } from "#core/model/run";
import type { Destination } from "#core/model/target";
import { tryDecrypt } from "#core/secrets/seal";
import type { Backend } from "../backend/backend.ts";
import { createRunNotFoundError } from "../redis/errors.ts";
import { ResultReader } from "../results/result-reader.ts";
import type { StoredJob } from "../schema/entry.ts";
import type { BatchRecord, IndexedHost, RunMetadata, RunProgress } from "../schema/records.ts";
import { type AnnotationEvent, EventLog } from "./events.ts";
import { History } from "./history.ts";
import { RunControl } from "./run-control.ts";
import { RunSource } from "./run-source.ts";

const HOSTS_PER_PAGE = 500;

/** Reads one run. No method reads a whole run in one Redis command. */
export class StoredRun {
  readonly id: string;
  readonly control: RunControl;
  readonly #backend: Backend;
  readonly #source: RunSource;
  /** Set once the spec has been read. */
  #sharedFiles: RunSpec["sharedFiles"] | undefined;
  #isApproved = false;

  constructor(backend: Backend, id: string) {
    this.id = id;
    this.control = new RunControl(backend, id);
    this.#backend = backend;
    this.#source = new RunSource(backend, id);
  }

  async read(): Promise<{ metadata: RunMetadata; progress: RunProgress; retries?: string[] }> {
    const [metadata, state, retries] = await this.#source.readFields(undefined, [
      "metadata",
      "state",
      "retries",
    ]);
    if (!metadata || !state) throw createRunNotFoundError(this.id);
    return { metadata: JSON.parse(metadata), progress: JSON.parse(state), retries: retries?.split(" ") };
  }

  async readSpec<Plan>(): Promise<RunSpec<Plan>> {
    const [encrypted] = await this.#source.readFields(undefined, ["spec"]);
    if (!encrypted) throw createRunNotFoundError(this.id);
    const spec = this.#backend.codec.spec.decrypt<RunSpec<Plan>>(encrypted, this.id);
    this.#sharedFiles = spec.sharedFiles;
    return spec;
  }

  async readHosts(indexes: number[]): Promise<IndexedHost[]> {
    const records = await this.#source.readFields("hosts", indexes);
    return records.map((json, position) => {
      if (!json) throw createRunNotFoundError(this.id);
      return Object.assign(JSON.parse(json), { index: indexes[position] });
    });
  }

  async *readHostPages(firstIndex = 0): AsyncGenerator<IndexedHost[]> {
    const { total } = (await this.read()).progress;
    for (let start = firstIndex; start < total; start += HOSTS_PER_PAGE) {
      const length = Math.min(HOSTS_PER_PAGE, total - start);
      yield await this.readHosts(Array.from({ length }, (_, offset) => start + offset));
    }
  }

  /** Returns those of `names` that the run does not have. */
  async findMissingNames(names: string[]): Promise<Set<string>> {
    const indexes = await this.#source.readFields("names", names);
    return new Set(names.filter((_, position) => !indexes[position]));
  }

  async findHost(name: string): Promise<IndexedHost | undefined> {
    const [index] = await this.#source.readFields("names", [name]);
    return index ? (await this.readHosts([Number(index)]))[0] : undefined;
  }

  /** Returns running hosts in the order of their launches. */
  async readRunningHosts(count: number, offset = 0): Promise<IndexedHost[]> {
    const { connection, keys } = this.#backend;
    const key = keys.run(this.id, "running");
    const indexes = await connection.use((client) => client.zrange(key, offset, String(offset + count - 1)));
    return (await this.readHosts(indexes.map(Number))).filter(({ state }) => state === "running");
  }

  /** Returns the first `count` hosts that began a play and have not completed it, and the total number of those. */
  async readHalfDoneHosts(count: number): Promise<{ hosts: IndexedHost[]; total: number }> {
    const { connection, keys } = this.#backend;
    const key = keys.run(this.id, "half-done");
    const [indexes, total] = await connection.use((client) =>
      Promise.all([client.zrange(key, 0, String(count - 1)), client.zcard(key)]),
    );
    return { hosts: await this.readHosts(indexes.map(Number)), total };
  }

  async readTargets<Action>(indexes: number[]): Promise<Target<Action>[]> {
    const values = await this.#source.readFields("targets", indexes);
    return indexes.map((index, position) =>
      this.#backend.codec.target.decrypt(values[position] ?? "", this.id, index),
    );
  }

  async readPlayStates(indexes: number[]): Promise<unknown[]> {
    const values = await this.#source.readFields("play-states", indexes);
    return indexes.map((index, position) => {
      const encrypted = values[position];
      return encrypted ? this.#backend.codec.playState.decrypt(encrypted, this.id, index) : undefined;
    });
  }

  async readJournalEntries(entryIds: { index: number; number: number }[]): Promise<unknown[]> {
    const fields = entryIds.map(({ index, number }) => `${index}.${number}`);
    const values = await this.#source.readFields("journal", fields);
    return entryIds.map(({ index, number }, position) => {
      const encrypted = values[position];
      return encrypted
        ? this.#backend.codec.journalEntry.decrypt(encrypted, this.id, index, number)
        : undefined;
    });
  }

  /** Stores `proposal` unless `key` already has a value, and returns the stored value. */
  async shareValue(key: string, proposal: string): Promise<string> {
    const { connection, keys, codec } = this.#backend;
    const [hashKey, field] = [keys.run(this.id, "shared-values"), hash("sha256", key, "base64url")];
    const encrypted = codec.sharedValue.encrypt(proposal, this.id, key);
    const [, stored] = await connection.use((client) =>
      Promise.all([client.hsetnx(hashKey, field, encrypted), client.hget(hashKey, field)]),
    );
    return codec.sharedValue.decrypt(stored ?? encrypted, this.id, key);
  }

  /** Returns the indexes of a batch's hosts in rank order, without those that were suspended. */
  async readBatch(ordinal: number): Promise<{ stage: number; hosts: number[] } | undefined> {
    const { connection, keys } = this.#backend;
    const [json] = await this.#source.readFields("batches", [ordinal]);
    if (!json) return undefined;
    const { stage, offset, size }: BatchRecord = JSON.parse(json);
    const hosts: number[] = [];
    for (let start = offset; start < offset + size; start += HOSTS_PER_PAGE) {
      const last = Math.min(start + HOSTS_PER_PAGE, offset + size) - 1;
      const page = await connection.use((client) =>
        client.lrange(keys.run(this.id, "batch-members"), start, last),
      );
      hosts.push(...page.map(Number).filter((index) => index >= 0));
    }
    return { stage, hosts };
  }

  /** Returns the current or next interval of each maintenance window in `windowIndexes`. */
  async readWindowIntervals(windowIndexes: string[]): Promise<WindowInterval[]> {
    const values = await this.#source.readFields("window-intervals", windowIndexes);
    return values.flatMap((json) => (json ? [JSON.parse(json)] : []));
  }

  /** Returns undefined if this process lacks the run's secret. */
  decryptTask({ task }: RunMetadata): string | undefined {
    return task && tryDecrypt(() => this.#backend.codec.task.decrypt<string>(task, this.id));
  }

  /** Returns undefined if the job went to the target's own destination. */
  decryptDestination(index: number, { number, destination }: StoredJob): Destination | undefined {
    return destination
      ? this.#backend.codec.destination.decrypt(destination, formatJid(this.id, index, number))
      : undefined;
  }

  async *readPayload(id: string, size: number): AsyncGenerator<Buffer> {
    const sharedFiles = this.#sharedFiles ?? (await this.readSpec()).sharedFiles;
    yield* this.#source.readPayload(sharedFiles[id], id, size);
  }

  readNotes(): Promise<string[]> {
    return this.#backend.connection.use((client) =>
      client.smembers(this.#backend.keys.run(this.id, "notes")),
    );
  }

  async readProvenance(): Promise<Provenance | undefined> {
    return (await new History(this.#backend).readRunRecords([this.id])).get(this.id)?.provenance;
  }

  createResultReader(): ResultReader {
    return new ResultReader(this.#backend, this.id);
  }

  openEventLog(): EventLog {
    return new EventLog(this.#backend, this.id);
  }

  async appendEvent(event: AnnotationEvent): Promise<void> {
    await this.#backend.transition("run/append-event", { run: this.id, event });
  }

  /** Returns the worker that most likely has an open connection to the host. */
  locateHost(index: number): Promise<string | undefined> {
    return this.#backend.transition("host/locate", { run: this.id, index });
  }

  /** Throws unless the run has an encrypted approval. The pause alone proves nothing: write access to Redis can end it. */
  async checkApproved(): Promise<void> {
    if (this.#isApproved) return;
    const [encrypted] = await this.#source.readFields(undefined, ["approval"]);
    this.#isApproved = Boolean(
      encrypted && tryDecrypt(() => this.#backend.codec.approval.decrypt(encrypted, this.id)),
    );
    if (this.#isApproved) return;
    throw new HostwaveError("not_approved", "the run needs approval and has none, so nothing was started.");
  }
}
