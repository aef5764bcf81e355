import { FileError, locateEncodingError } from "#core/files/file-error";
import { decodeText as decodeBytes } from "#core/text/encoding";
import { readBytes } from "./disk.ts";

export function readText(path: string): string {
  return decodeText(readBytes(path), path);
}

/** Decodes a file that is to be parsed. Throws a `FileError` if `bytes` are not valid text. */
export function decodeText(bytes: Buffer, file: string): string {
  const decoded = locateEncodingError(file, () => decodeBytes(bytes));
  if (decoded.includes("\0"))
    throw new FileError(file, undefined, "this is not a text file. Save it as UTF-8.");
  return decoded;
}
