import { HostwaveError } from "#core/errors";
import { isFinal } from "#core/model/outcome";
import { getCaptureBytes, type Stream } from "#core/model/output";
import type { JobNumber } from "#core/model/run";
import { DEFAULT_ZONE } from "#core/model/run";
import type { ResultReader } from "#store/results/result-reader";
import type { StoredRun } from "#store/runs/stored-run";
import type { StoredStream } from "#store/schema/entry";
import type { IndexedHost } from "#store/schema/records";
import type { HostQueries } from "../context/host-queries.ts";

const CHUNK_BYTES = 1024 * 1024;
/** A short timeout, so that one unresponsive host does not delay the other followed hosts. */
const LIVE_TIMEOUT_MILLIS = 5000;
/** How long a follower retries reading truncated output from the host, before it falls back to Redis. */
const FULL_OUTPUT_TIMEOUT_MILLIS = 30_000;

export interface OutputReaderOptions {
  run: StoredRun;
  results: ResultReader;
  hostQueries: HostQueries;
  stream: Stream;
  full?: boolean;
  follow?: boolean;
  signal?: AbortSignal;
}

/** `idle` means that no output is available yet. */
export type ReadResult = Buffer | "idle" | "done";

/**
 * Reads one stream of one host, across all of its jobs. It tracks an offset per job, so no byte is lost or
 * repeated, whichever worker responds and whether the bytes come from Redis or the host.
 */
export class OutputReader {
  readonly #options: OutputReaderOptions;
  /** The number of bytes returned so far, by job. */
  readonly #offsets = new Map<JobNumber, number>();
  #entry = 0;
  #failingSince: number | undefined;
  /** Set once a read reaches the current end of a running job's output. Without `follow`, reading stops there. */
  #caughtUp = false;

  constructor(options: OutputReaderOptions) {
    this.#options = options;
  }

  async next(host: IndexedHost): Promise<ReadResult> {
    const { results, stream, full, follow } = this.#options;
    for (; this.#entry < (host.entryCount ?? 0); this.#entry++) {
      const [{ job } = {}] = await results.readEntries([{ index: host.index, entry: this.#entry }]);
      const stored = job?.[stream];
      if (job && stored && (this.#offsets.get(job.number) ?? 0) < stored.size)
        return this.#readEndedJob(host, job.number, stored);
    }
    if (host.state === "running" || (host.state === "unknown" && full && host.launchIdentity)) {
      const chunk = await this.#readRunningJob(host, host.job ?? 0);
      if (chunk) return chunk;
    }
    return follow && !isFinal(host.state) ? "idle" : "done";
  }

  async #readRunningJob(host: IndexedHost, job: JobNumber): Promise<Buffer | undefined> {
    const { follow } = this.#options;
    if (follow ? host.unresponsiveMillis !== undefined : this.#caughtUp) return undefined;
    try {
      const bytes = await this.#fetch(host, job, {
        length: CHUNK_BYTES,
        timeoutMillis: follow ? LIVE_TIMEOUT_MILLIS : undefined,
      });
      this.#caughtUp = (bytes?.length ?? 0) < CHUNK_BYTES;
      return bytes;
    } catch (error) {
      if (follow && error instanceof HostwaveError) return undefined;
      throw error;
    }
  }

  async #readEndedJob(host: IndexedHost, job: JobNumber, stored: StoredStream): Promise<ReadResult> {
    const { results, full, follow } = this.#options;
    const offset = this.#offsets.get(job) ?? 0;
    if (stored.cutAt !== undefined && (full || follow)) {
      const rest = await this.#readTruncatedPart(host, job, Math.min(CHUNK_BYTES, stored.size - offset));
      if (rest) return rest;
    }
    const { head, tail, size } = await results.readCapture(stored);
    this.#offsets.set(job, size);
    const tailOffset = size - tail.length;
    if (offset >= tailOffset) return tail.subarray(offset - tailOffset);
    return getCaptureBytes({ head: head.subarray(offset), tail, size: size - offset });
  }

  /** Reads the next chunk of an output that is truncated in Redis from the host. Undefined if it is unavailable. */
  async #readTruncatedPart(
    host: IndexedHost,
    job: JobNumber,
    length: number,
  ): Promise<Buffer | "idle" | undefined> {
    const { full, follow } = this.#options;
    try {
      const bytes = await this.#fetch(host, job, { length, entry: this.#entry });
      this.#failingSince = undefined;
      if (bytes || !full) return bytes;
    } catch (error) {
      if (!follow || !(error instanceof HostwaveError)) throw error;
      this.#failingSince ??= performance.now();
      if (performance.now() - this.#failingSince < FULL_OUTPUT_TIMEOUT_MILLIS) return "idle";
      if (full) throw error;
      return undefined;
    }
    throw new HostwaveError(
      "output_gone",
      `the complete output is no longer on ${host.name}. Without --full, its head and tail are shown.`,
    );
  }

  async #fetch(
    { index, zone = DEFAULT_ZONE, owner }: IndexedHost,
    job: JobNumber,
    { length, entry, timeoutMillis }: { length: number; entry?: number; timeoutMillis?: number },
  ): Promise<Buffer | undefined> {
    const { run, hostQueries, stream, signal } = this.#options;
    const offset = this.#offsets.get(job) ?? 0;
    const query = { kind: "read", run: run.id, index, job, entry, stream, offset, length } as const;
    const response = await hostQueries.send(query, {
      zone,
      worker: owner ?? (await run.locateHost(index)),
      timeoutMillis,
      signal,
    });
    const bytes = Buffer.from(response?.base64 ?? "", "base64");
    this.#offsets.set(job, offset + bytes.length);
    return bytes.length > 0 ? bytes : undefined;
  }
}
