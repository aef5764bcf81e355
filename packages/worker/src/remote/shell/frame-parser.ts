import { createProtocolError } from "./errors.ts";

/** Parses one reply: `NONCE<`, each field followed by `NONCE,`, then `NONCE>`. Any preceding output is ignored. */
export class FrameParser {
  readonly #nonce: string;
  readonly #maxBytes: number;
  readonly #chunks: Buffer[] = [];
  #size = 0;
  /** The last bytes received, in case the closing delimiter is split between chunks. */
  #tail: Buffer = Buffer.alloc(0);

  constructor(nonce: string, maxBytes: number) {
    this.#nonce = nonce;
    this.#maxBytes = maxBytes;
  }

  /** Returns the reply's fields and the bytes that follow it, or undefined while the reply is incomplete. */
  parseChunk(chunk: Buffer): { fields: Buffer[]; rest: Buffer } | undefined {
    const endDelimiter = `${this.#nonce}>`;
    const window = this.#tail.length > 0 ? Buffer.concat([this.#tail, chunk]) : chunk;
    const delimiterIndex = window.indexOf(endDelimiter);
    const consumedBytes =
      delimiterIndex < 0 ? chunk.length : delimiterIndex + endDelimiter.length - this.#tail.length;
    this.#size += consumedBytes;
    if (this.#size > this.#maxBytes) throw createProtocolError("more output than the size limit allows");
    this.#chunks.push(chunk.subarray(0, consumedBytes));
    this.#tail = window.subarray(-endDelimiter.length);
    if (delimiterIndex < 0) return undefined;
    const body = Buffer.concat(this.#chunks).subarray(0, -endDelimiter.length);
    return { fields: this.#splitFields(body), rest: chunk.subarray(consumedBytes) };
  }

  #splitFields(body: Buffer): Buffer[] {
    const delimiterLength = this.#nonce.length + 1;
    const startIndex = body.indexOf(`${this.#nonce}<`);
    if (startIndex < 0) throw createProtocolError("a reply without its start delimiter");
    const fields: Buffer[] = [];
    for (let fieldStart = startIndex + delimiterLength; fieldStart < body.length;) {
      const fieldEnd = body.indexOf(`${this.#nonce},`, fieldStart);
      if (fieldEnd < 0) throw createProtocolError("stray bytes in a reply");
      fields.push(body.subarray(fieldStart, fieldEnd));
      fieldStart = fieldEnd + delimiterLength;
    }
    return fields;
  }
}
