// The files that `fetch` copied from hosts. They are encrypted, stored with the run's outputs, and count towards
// its budget.
import { hash } from "node:crypto";
import type { JobNumber } from "#core/model/run";
import type { Backend } from "../backend/backend.ts";
import { binaryAssociatedData } from "../schema/codec.ts";

const CHUNK_BYTES = 512 * 1024;
const FIELDS_PER_SCAN = 1000;

export interface FetchedRecord {
  host: string;
  /** The destination path on the machine that started the run. */
  path: string;
  size: number;
  /** When it was stored, in milliseconds on Redis's clock. */
  at: number;
  /** The fields that hold its bytes, in order. Equal files share them. */
  chunks: string[];
}

export class FetchedFiles {
  readonly #backend: Backend;
  readonly #run: string;

  constructor(backend: Backend, run: string) {
    this.#backend = backend;
    this.#run = run;
  }

  /** Returns false if the file exceeds the run's output budget. Storing the same job's file again has no effect. */
  async add(
    job: { index: number; number: JobNumber },
    { host, path }: Pick<FetchedRecord, "host" | "path">,
    bytes: Buffer,
  ): Promise<boolean> {
    const chunks: string[] = [];
    for (let offset = 0; offset < bytes.length; offset += CHUNK_BYTES) {
      const chunk = bytes.subarray(offset, offset + CHUNK_BYTES);
      const field = `chunk:${hash("sha256", chunk, "base64url")}`;
      if (!(await this.#storeField(field, chunk))) return false;
      chunks.push(field);
    }
    const record: FetchedRecord = { host, path, size: bytes.length, at: await this.#backend.now(), chunks };
    return this.#storeField(`fetched:${job.index}.${job.number}`, Buffer.from(JSON.stringify(record)));
  }

  /** Returns the records, oldest first. */
  async list(): Promise<FetchedRecord[]> {
    const { connection, keys } = this.#backend;
    const records = new Map<string, FetchedRecord>();
    let cursor = "0";
    do {
      const [next, found] = await connection.use((client) =>
        client.hscanBuffer(
          keys.run(this.#run, "outputs"),
          cursor,
          "MATCH",
          "fetched:*",
          "COUNT",
          FIELDS_PER_SCAN,
        ),
      );
      for (let index = 0; index < found.length; index += 2) {
        const field = String(found[index]);
        records.set(field, JSON.parse(this.#decryptField(field, found[index + 1]).toString()));
      }
      cursor = String(next);
    } while (cursor !== "0");
    return [...records.values()].sort((a, b) => a.at - b.at);
  }

  async *read({ chunks }: FetchedRecord): AsyncGenerator<Buffer> {
    const { connection, keys } = this.#backend;
    for (const field of chunks) {
      yield this.#decryptField(
        field,
        await connection.use((client) => client.hgetBuffer(keys.run(this.#run, "outputs"), field)),
      );
    }
  }

  async #storeField(field: string, bytes: Buffer): Promise<boolean> {
    const encrypted = this.#backend.sealer.encrypt(bytes, binaryAssociatedData.fetchedFile(this.#run, field));
    return (
      (await this.#backend.transition<boolean>(
        "host/store-output",
        { run: this.#run, hash: field },
        encrypted,
      )) === true
    );
  }

  #decryptField(field: string, encrypted: Buffer | null | undefined): Buffer {
    return this.#backend.sealer.decrypt(
      encrypted ?? Buffer.alloc(0),
      binaryAssociatedData.fetchedFile(this.#run, field),
    );
  }
}
