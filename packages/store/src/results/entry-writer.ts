import { createHash } from "node:crypto";
import type { ModuleResult } from "#core/model/outcome";
import {
  buildOutputFields,
  type Capture,
  isCaptureTruncated,
  type JobOutput,
  streams,
  truncateCapture,
} from "#core/model/output";
import type { Backend } from "../backend/backend.ts";
import type { StoredJob, StoredResult, StoredStream } from "../schema/entry.ts";

/** This many bytes of a stream, and of a result's other keys, are stored even when the run's budget is exhausted. */
const FREE_STREAM_BYTES = 256;
const FREE_RESULT_BYTES = 1024;

function computeHash(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("base64url").slice(0, 22);
}

/** Converts one job's output and results to their stored form, within the run's output budget. */
export class EntryWriter {
  /** Alternating hashes and bytes of outputs that are short enough to send with the `host/advance` transition. */
  readonly shortOutputs: (string | Buffer)[] = [];
  /** The hashes of longer outputs, which are stored before that transition. */
  readonly storedOutputs: string[] = [];
  readonly #backend: Backend;
  readonly #run: string;
  readonly #output: JobOutput | undefined;

  constructor(backend: Backend, run: string, output: JobOutput | undefined) {
    this.#backend = backend;
    this.#run = run;
    this.#output = output;
  }

  async writeOutput(): Promise<Pick<StoredJob, "stdout" | "stderr">> {
    const stored: Pick<StoredJob, "stdout" | "stderr"> = {};
    for (const name of streams) {
      const capture = this.#output?.[name];
      if (capture?.size) stored[name] = await this.#writeStream(capture);
    }
    return stored;
  }

  async writeResult(result: ModuleResult | undefined): Promise<StoredResult | undefined> {
    if (!result) return undefined;
    const { keys, shows } = this.#stripOutput(result);
    const json = Buffer.from(JSON.stringify(keys));
    if (json.length <= FREE_RESULT_BYTES) return { keys, shows };
    const hash = computeHash(json);
    if (await this.#storeOutput(hash, json)) return { hash, shows };
    const msg = `[... a result of ${json.length} bytes cut: the run's output budget is spent ...]`;
    return { keys: { changed: keys.changed, rc: keys.rc, msg }, shows };
  }

  #stripOutput(result: ModuleResult): { keys: ModuleResult; shows?: StoredResult["shows"] } {
    // Readers recompute `stdout_lines` and `stderr_lines`.
    const keys = { ...result };
    for (const name of streams) if (typeof keys[name] === "string") keys[`${name}_lines`] = undefined;
    for (const shows of this.#output ? (["trimmed", "whole"] as const) : []) {
      const outputFields = buildOutputFields(this.#output as JobOutput, { trim: shows === "trimmed" });
      if (streams.some((name) => outputFields[name] !== result[name])) continue;
      for (const name of Object.keys(outputFields)) keys[name] = undefined;
      return { keys, shows };
    }
    return { keys };
  }

  async #writeStream(capture: Capture): Promise<StoredStream> {
    const bytes = Buffer.concat([capture.head, capture.tail]);
    const hash = computeHash(bytes);
    if (bytes.length <= FREE_STREAM_BYTES) this.shortOutputs.push(hash, bytes);
    else if (!(await this.#storeOutput(hash, bytes)))
      return this.#writeStream(truncateCapture(capture, FREE_STREAM_BYTES));
    return { hash, size: capture.size, cutAt: isCaptureTruncated(capture) ? capture.head.length : undefined };
  }

  async #storeOutput(hash: string, bytes: Buffer): Promise<boolean> {
    const stored = await this.#backend.transition<boolean>(
      "host/store-output",
      { run: this.#run, hash },
      bytes,
    );
    if (stored) this.storedOutputs.push(hash);
    return stored === true;
  }
}
