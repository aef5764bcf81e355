import type { LaunchRejection } from "#core/model/job";
import { toSingleLine } from "#ssh/login-errors";
import { createProtocolError, REJECTION_MESSAGES } from "./errors.ts";

const MAX_TEXT_BYTES = 64 * 1024;

/** Reads the fields of a reply in order, and throws at the first invalid one. */
export class ReplyReader {
  readonly #fields: Buffer[];
  #nextIndex = 0;

  constructor(fields: Buffer[]) {
    this.#fields = fields;
  }

  get isAtEnd(): boolean {
    return this.#nextIndex >= this.#fields.length;
  }

  readBytes(): Buffer {
    const field = this.#fields[this.#nextIndex++];
    if (!field) throw createProtocolError("a reply with too few fields");
    return field;
  }

  readText(pattern = /^[^\0]*$/): string {
    const field = this.readBytes();
    const text = field.toString("utf8", 0, MAX_TEXT_BYTES);
    if (field.length > MAX_TEXT_BYTES || !pattern.test(text)) throw createUnexpectedReplyError(text);
    return text;
  }

  readInteger(): number {
    return Number(this.readText(/^-?\d{1,15}$/));
  }

  readCount(): number {
    return Number(this.readText(/^\d{1,15}$/));
  }

  readOneOf<const Word extends string>(...words: Word[]): Word {
    const text = this.readText();
    const word = words.find((candidate) => candidate === text);
    if (word === undefined) throw createUnexpectedReplyError(text);
    return word;
  }

  /** Returns the error in a `refused` reply. For any other reply, it reads nothing and returns undefined. */
  readRejection(): LaunchRejection | undefined {
    if (this.#fields[0]?.toString() !== "refused") return undefined;
    this.readBytes();
    const code = this.readOneOf(...(Object.keys(REJECTION_MESSAGES) as (keyof typeof REJECTION_MESSAGES)[]));
    return { kind: "refused", code, message: REJECTION_MESSAGES[code](toSingleLine(this.readText())) };
  }
}

function createUnexpectedReplyError(text: string): Error {
  return createProtocolError(`an unexpected reply: ${JSON.stringify(toSingleLine(text))}`);
}
