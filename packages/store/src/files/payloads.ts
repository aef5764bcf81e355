// Definitions for both shared files and the per-run files of older formats.
import { HostwaveError } from "#core/errors";

const CHUNK_BYTES = 1024 * 1024;

export interface NewPayload {
  /** The SHA-256 of its bytes, in hex. */
  id: string;
  size: number;
  read(): Iterable<Buffer> | AsyncIterable<Buffer>;
}

/** Yields the chunks in which a payload is encrypted and stored, so that no single command blocks Redis. */
export async function* readPayloadChunks({ read }: NewPayload): AsyncGenerator<Buffer> {
  for await (const bytes of read()) {
    for (let offset = 0; offset < bytes.length; offset += CHUNK_BYTES)
      yield bytes.subarray(offset, offset + CHUNK_BYTES);
  }
}

export function createPayloadMissingError(): HostwaveError {
  return new HostwaveError("payload_missing", "a file that was stored with the run is no longer in Redis.");
}
