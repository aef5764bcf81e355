import { createHash } from "node:crypto";
import { HostwaveError } from "#core/errors";
import { tryDecrypt } from "#core/secrets/seal";
import type { Backend } from "../backend/backend.ts";
import { binaryAssociatedData } from "../schema/codec.ts";
import { createPayloadMissingError, type NewPayload, readPayloadChunks } from "./payloads.ts";

const FILES_PER_REFERENCE = 1000;
const CHUNKS_PER_WRITE = 500;
const BYTES_PER_WRITE = 1024 * 1024;

interface Chunk {
  name: string;
  number: number;
  /** The size of the whole file. Set only on its last chunk. */
  size?: number;
}

/**
 * The files of runs, each stored once however many runs reference it. A file's name is a keyed hash, so it reveals
 * nothing about the content, and a new secret stores a new copy.
 */
export class SharedFiles {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /**
   * Stores the `payloads` that Redis lacks, retains all for `millis` or until `run` is committed, and returns
   * their names by id.
   */
  async stage(run: string, payloads: NewPayload[], millis: number): Promise<Record<string, string>> {
    const backend = this.#backend;
    const files = new Map(
      payloads
        .filter(({ size }) => size > 0)
        .map((payload) => [backend.sealer.computeKeyedHash(payload.id), payload]),
    );
    const entries = [...files];
    for (let offset = 0; offset < entries.length; offset += FILES_PER_REFERENCE) {
      const page = entries.slice(offset, offset + FILES_PER_REFERENCE);
      const names = page.map(([name]) => name);
      const missing = await backend.transition<Record<string, true>>("file/reference", {
        run,
        names,
        millis,
      });
      await this.#write(page.filter(([name]) => missing?.[name]));
    }
    return Object.fromEntries(entries.map(([name, { id }]) => [id, name]));
  }

  /**
   * `name`, `id` and `size` come from a run's encrypted spec. Throws before the last chunk if the hash does not
   * match `id`.
   */
  async *read(name: string, id: string, size: number): AsyncGenerator<Buffer> {
    const { connection, keys, sealer } = this.#backend;
    const digest = createHash("sha256");
    for (let number = 0, remainingBytes = size; remainingBytes > 0; number++) {
      const encrypted = await connection.use((client) => client.hgetBuffer(keys.file(name), String(number)));
      const bytes =
        encrypted &&
        tryDecrypt(() => sealer.decrypt(encrypted, binaryAssociatedData.sharedFile(name, number)));
      if (bytes) digest.update(bytes);
      remainingBytes -= bytes?.length ?? 0;
      if (!bytes || (remainingBytes <= 0 && digest.digest("hex") !== id)) {
        // Mark the file as incomplete. Otherwise later runs would reuse it, and fail too.
        await connection.use((client) => client.hdel(keys.file(name), "size"));
        throw encrypted ? createFileChangedError() : createPayloadMissingError();
      }
      yield bytes;
    }
  }

  /** Writes several small files in one transition. */
  async #write(files: [name: string, NewPayload][]): Promise<void> {
    const backend = this.#backend;
    const chunks: Chunk[] = [];
    const values: Buffer[] = [];
    let pendingBytes = 0;
    const flush = async (): Promise<void> => {
      pendingBytes = 0;
      if (chunks.length > 0)
        await backend.transition("file/write", { chunks: chunks.splice(0) }, ...values.splice(0));
    };
    for (const [name, payload] of files) {
      let number = 0;
      let size = 0;
      for await (const bytes of readPayloadChunks(payload)) {
        size += bytes.length;
        pendingBytes += bytes.length;
        values.push(backend.sealer.encrypt(bytes, binaryAssociatedData.sharedFile(name, number)));
        chunks.push({ name, number: number++, size: size === payload.size ? size : undefined });
        if (pendingBytes >= BYTES_PER_WRITE || chunks.length >= CHUNKS_PER_WRITE) await flush();
      }
    }
    await flush();
  }
}

function createFileChangedError(): HostwaveError {
  return new HostwaveError(
    "seal_broken",
    "a file of the run was changed in Redis after it was stored, and is refused. A new run stores it again.",
  );
}
