import { hash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { basename } from "node:path";
import { getErrorMessage, HostwaveError } from "../errors.ts";

const MAX_PAYLOAD_MIB = 256;

/** A controller file, stored once with the run. */
export interface Payload {
  /** A hash of the bytes. */
  id: string;
  size: number;
  /** The base name. */
  name: string;
  /** Its permissions, in octal. */
  mode: string;
  sha1: string;
  md5?: string;
  /** The words of its `#!` line. Empty for a compiled program. */
  interpreter: string[];
  /** Set if the bytes were decrypted from a vault file. Describes the encrypted file on disk. */
  encrypted?: Pick<Payload, "id" | "size" | "sha1" | "md5">;
}

/** The bytes of a payload, to be stored with the run. */
export interface PayloadSource {
  id: string;
  size: number;
  read(): Iterable<Buffer>;
}

export interface LocalFile {
  payload: Payload;
  source: PayloadSource;
  bytes: Buffer;
}

/** Returns the payload for `bytes`. For a vault file, `bytes` is the plaintext and `encrypted` is the ciphertext. */
export function createPayload(
  name: string,
  mode: number,
  bytes: Buffer,
  { encrypted }: { encrypted?: Buffer } = {},
): { payload: Payload; sources: PayloadSource[] } {
  const payload: Payload = {
    ...computeDigests(bytes),
    name,
    mode: (mode & 0o7777).toString(8),
    interpreter: parseShebang(bytes),
    ...(encrypted && { encrypted: computeDigests(encrypted) }),
  };
  const sources = [{ id: payload.id, size: bytes.length, read: () => [bytes] }];
  if (encrypted && payload.encrypted) {
    sources.push({ id: payload.encrypted.id, size: encrypted.length, read: () => [encrypted] });
  }
  return { payload, sources };
}

export function checkPayloadSize(path: string, size: number): void {
  if (size <= MAX_PAYLOAD_MIB * 2 ** 20) return;
  throw new HostwaveError(
    "payload_too_large",
    `${path} is over the limit of ${MAX_PAYLOAD_MIB} MiB for one file; split it, or have the hosts download it`,
  );
}

/** Reads a module's file once, so that what is stored is what was hashed even if the file changes meanwhile. */
export async function readPayload(path: string): Promise<LocalFile> {
  const throwUnreadable = (error: unknown): never => {
    throw new HostwaveError("file_unreadable", `cannot read ${path}: ${getErrorMessage(error)}`);
  };
  const status = await stat(path).catch(throwUnreadable);
  checkPayloadSize(path, status.size);
  const bytes = await readFile(path).catch(throwUnreadable);
  const { payload, sources } = createPayload(basename(path), status.mode, bytes);
  return { payload, source: sources[0] as PayloadSource, bytes };
}

function computeDigests(bytes: Buffer): NonNullable<Payload["encrypted"]> {
  return {
    id: hash("sha256", bytes),
    size: bytes.length,
    sha1: hash("sha1", bytes),
    md5: hash("md5", bytes),
  };
}

function parseShebang(bytes: Buffer): string[] {
  const head = bytes.subarray(0, 256);
  const [, program, argument] = /^\uFEFF?#![ \t]*([^\s\0]+)[ \t]*([^\r\n\0]*)/.exec(head.toString()) ?? [];
  // Like the kernel, pass all that follows the program as one argument.
  if (program) return argument?.trim() ? [program, argument.trim()] : [program];
  return head.includes(0) ? [] : ["/bin/sh"];
}
