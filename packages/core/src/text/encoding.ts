import { isUtf8 } from "node:buffer";

/** Bytes that are not valid text. `line` counts from 1, and is undefined for UTF-16. */
export class EncodingError extends Error {
  readonly line: number | undefined;

  constructor(encoding: string, line: number | undefined) {
    super(`${line ? "this line" : "this file"} is not ${encoding.toUpperCase()}. Save the file as UTF-8.`);
    this.line = line;
  }
}

/** Decodes UTF-8, or the encoding that a byte order mark names, and converts every line end to `\n`. */
export function decodeText(bytes: Uint8Array): string {
  return normalizeLineEnds(decodeStrictly(bytes, getBomEncoding(bytes) ?? "utf-8", false));
}

/** Decodes UTF-8 and changes nothing, for text that is copied rather than parsed. */
export function decodeExactText(bytes: Uint8Array): string {
  return decodeStrictly(bytes, "utf-8", true);
}

/** Returns the text after a byte order mark as UTF-8. Bytes without a mark are returned unchanged. */
export function stripByteOrderMark(bytes: Buffer): Buffer {
  return getBomEncoding(bytes) ? Buffer.from(decodeText(bytes)) : bytes;
}

export function normalizeLineEnds(text: string): string {
  return text.replace(/\r+\n|\r/g, "\n");
}

function getBomEncoding([first, second, third]: Uint8Array): string | undefined {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  if (first === 0xfe && second === 0xff) return "utf-16be";
  return first === 0xef && second === 0xbb && third === 0xbf ? "utf-8" : undefined;
}

function decodeStrictly(bytes: Uint8Array, encoding: string, ignoreBOM: boolean): string {
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM }).decode(bytes);
  } catch {
    throw new EncodingError(encoding, encoding === "utf-8" ? findInvalidLine(bytes) : undefined);
  }
}

function findInvalidLine(bytes: Uint8Array): number {
  const lines = Buffer.from(bytes).toString("latin1").split("\n");
  return lines.findIndex((line) => !isUtf8(Buffer.from(line, "latin1"))) + 1;
}
