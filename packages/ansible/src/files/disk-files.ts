import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { HostwaveError } from "#core/errors";
import { checkPayloadSize, createPayload, type Payload, type PayloadSource } from "#core/files/payload";
import type { FileSource, FileStatus } from "#jinja/environment/file-source";
import { listDirectory, readBytes, statIfExists } from "./disk.ts";
import { isEncrypted, Vault } from "./vault.ts";

/**
 * Reads the local file system. Each file is read once, so the stored bytes match their hash even if the file
 * changes.
 */
export class DiskFiles implements FileSource {
  /** Whether a vault file was decrypted, in which case the run must be encrypted. */
  hasDecryptedVault = false;
  readonly #vault: Vault;
  readonly #bytes = new Map<string, Buffer>();
  readonly #plaintexts = new Map<string, Buffer>();
  readonly #payloads = new Map<string, Payload>();
  readonly #sources = new Map<string, PayloadSource>();

  constructor(vault = new Vault()) {
    this.#vault = vault;
  }

  getStatus(path: string): FileStatus | undefined {
    const stats = statIfExists(path);
    if (!stats) return undefined;
    const link = lstatSync(path).isSymbolicLink() ? readlinkSync(path) : undefined;
    return { kind: stats.isDirectory() ? "directory" : "file", mode: stats.mode & 0o7777, link };
  }

  list(path: string): string[] {
    return listDirectory(path);
  }

  listBrokenLinks(path: string): Record<string, string> {
    const missing = listDirectory(path).filter((name) => !existsSync(join(path, name)));
    const links = missing.filter((name) => lstatSync(join(path, name)).isSymbolicLink());
    return Object.fromEntries(links.map((name) => [name, readlinkSync(join(path, name))]));
  }

  read(path: string): Buffer {
    const bytes = this.#readRawBytes(path);
    if (!isEncrypted(bytes.toString("latin1", 0, 64))) return bytes;
    const plaintext = this.#plaintexts.get(path) ?? this.#vault.decrypt(bytes.toString("latin1"), path);
    this.#plaintexts.set(path, plaintext);
    this.hasDecryptedVault = true;
    return plaintext;
  }

  getPayload(path: string, { decrypt = true } = {}): Payload {
    const key = `${decrypt} ${path}`;
    const cached = this.#payloads.get(key);
    if (cached) return cached;
    const stored = this.#readRawBytes(path);
    const bytes = decrypt ? this.read(path) : stored;
    const encrypted = bytes === stored ? undefined : stored;
    const { payload, sources } = createPayload(basename(path), statIfExists(path)?.mode ?? 0, bytes, {
      encrypted,
    });
    this.#payloads.set(key, payload);
    for (const source of sources) this.#sources.set(source.id, source);
    return payload;
  }

  /** Returns the content of every payload that `getPayload` has returned. */
  getPayloadSources(): PayloadSource[] {
    return [...this.#sources.values()];
  }

  #readRawBytes(path: string): Buffer {
    const cached = this.#bytes.get(path);
    if (cached) return cached;
    const stats = statIfExists(path);
    // Reading a device or a pipe might never end.
    if (stats && !stats.isFile()) throw new HostwaveError("not_a_file", `${path} is not a regular file`);
    checkPayloadSize(path, stats?.size ?? 0);
    const bytes = readBytes(path);
    this.#bytes.set(path, bytes);
    return bytes;
  }
}
