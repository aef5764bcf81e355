// Workers never see the submitter's disk, so the files that a playbook can read are stored with its run.
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { readBytes, statIfExists } from "#ansible/files/disk";
import { DiskFiles } from "#ansible/files/disk-files";
import { isEncrypted, type Vault } from "#ansible/files/vault";
import { HostwaveError } from "#core/errors";
import type { Payload, PayloadSource } from "#core/files/payload";
import type { FileSource, FileStatus } from "#jinja/environment/file-source";
import type { Snapshot } from "../../plan/snapshot.ts";
import { expandWildcards, hasWildcard, WILDCARD } from "./wildcards.ts";

const MIB = 2 ** 20;
/** Limits on the files that are stored only because they are in a usual directory. */
const DIRECTORY_LIMIT = { fileBytes: 4 * MIB, bytes: 64 * MIB, files: 10_000 };
/** Limits on the whole snapshot. */
const SNAPSHOT_LIMIT = { bytes: 1024 * MIB, files: 50_000 };
/** A role's own tests are no part of what it does. */
const LEFT_OUT = /^(\..*|molecule|node_modules|__pycache__)$/;

/** It is also the `FileSource` of templates that are tried at submit, and stores whatever those look for. */
export class SnapshotBuilder implements FileSource {
  /** From here on, files that are named may also be made by a step on the worker. */
  mayChange = false;
  readonly #disk: DiskFiles;
  readonly #entries: Snapshot = {};
  readonly #conventionalDirectories = new Set<string>();
  readonly #read = new Set<string>();
  #touched: Set<string> | undefined;
  #bytes = 0;
  #files = 0;

  constructor(vault: Vault) {
    this.#disk = new DiskFiles(vault);
  }

  /** Whether a file from a vault is stored as its plain text. */
  get hasSecrets(): boolean {
    return this.#disk.hasDecryptedVault;
  }

  /** Stores a file that a task names, or a directory with all that is in it. */
  storePath(path: string, { isCertain = true } = {}): void {
    const status = this.#disk.getStatus(path);
    if (status?.kind === "file") this.#storeFile(path, status, isCertain);
    if (status?.kind !== "directory") return;
    if (path === homedir() || path === "/") {
      if (!isCertain) return;
      throw new HostwaveError(
        "too_many_files",
        `${path} would be stored entirely with the run. Name a subdirectory instead`,
      );
    }
    this.#recordEntry(path, { ...status, isComplete: true });
    if (isLoop(path, status)) return;
    const brokenLinks = this.#disk.listBrokenLinks(path);
    if (Object.keys(brokenLinks).length > 0) this.#recordEntry(path, { ...status, brokenLinks });
    for (const name of this.#disk.list(path))
      if (isCertain || name !== ".git") this.storePath(join(path, name), { isCertain });
  }

  /** Has the small files of a directory stored, in case a name that nothing could foresee comes to one. */
  addDirectory(directory: string): void {
    this.#conventionalDirectories.add(directory);
  }

  /** Notes a file whose contents are in the plan already, so that lookups find it. */
  recordReadFile(file: string): void {
    this.#read.add(file);
  }

  /** The files that `work` has looked for, and that exist. */
  trackAccessedFiles(work: () => void): string[] {
    const touched = new Set<string>();
    this.#touched = touched;
    try {
      work();
    } finally {
      this.#touched = undefined;
    }
    return [...touched];
  }

  getStatus(path: string): FileStatus | undefined {
    // A name that is all wild is covered by the usual directories. Anywhere else, it could be any secret.
    if (
      basename(path).replaceAll(WILDCARD, "") === "" &&
      hasWildcard(path) &&
      !/\/(files|templates|vars|tasks)$/.test(dirname(path))
    )
      return undefined;
    for (const found of expandWildcards(resolve(path))) {
      const status = this.#disk.getStatus(found);
      if (status?.kind === "file") this.#storeFile(found, status, false);
      else if (status) this.#recordEntry(found, status);
    }
    return hasWildcard(path) ? undefined : this.#disk.getStatus(path);
  }

  list(path: string): string[] {
    return this.getStatus(path)?.kind === "directory" ? this.#disk.list(path) : [];
  }

  read(path: string): Buffer {
    this.getStatus(path);
    return this.#disk.read(path);
  }

  getPayload(path: string): Payload {
    this.getStatus(path);
    return this.#disk.getPayload(path);
  }

  finish(): { snapshot: Snapshot; payloads: PayloadSource[] } {
    this.mayChange = false;
    const limit = { bytes: this.#bytes + DIRECTORY_LIMIT.bytes, files: this.#files + DIRECTORY_LIMIT.files };
    for (const path of [...this.#read, ...this.#conventionalDirectories]) this.#storeSmallFiles(path, limit);
    return { snapshot: this.#entries, payloads: this.#disk.getPayloadSources() };
  }

  #storeSmallFiles(path: string, limit: { bytes: number; files: number }): void {
    const status = this.#disk.getStatus(path);
    if (!status || this.#files >= limit.files || this.#entries[path]?.payload) return;
    if (status.kind === "directory") {
      this.#recordEntry(path, { ...status, isComplete: true });
      const names = isLoop(path, status) ? [] : this.#disk.list(path);
      for (const name of names.filter((it) => !LEFT_OUT.test(it)))
        this.#storeSmallFiles(join(path, name), limit);
    } else if (
      (statIfExists(path)?.size ?? 0) > DIRECTORY_LIMIT.fileBytes ||
      this.#bytes > limit.bytes ||
      isVaultFile(path)
    ) {
      this.#recordEntry(path, {
        ...status,
        omitted: "it is large or encrypted, and no path in the playbook names it",
      });
    } else this.#storeFile(path, status, false);
  }

  /** A file that may never be wanted need not be readable. */
  #storeFile(path: string, status: FileStatus, isCertain: boolean): void {
    this.#touched?.add(path);
    const known = this.#entries[path];
    if (known?.payload) {
      this.#recordEntry(path, known);
      return;
    }
    try {
      const payload = this.#disk.getPayload(path);
      this.#bytes += payload.size;
      this.#recordEntry(path, { ...status, payload });
    } catch (error) {
      if (isCertain || !(error instanceof HostwaveError)) throw error;
      this.#recordEntry(path, { ...status, omitted: error.message.replace(/\.$/, "") });
    }
    if (++this.#files <= SNAPSHOT_LIMIT.files && this.#bytes <= SNAPSHOT_LIMIT.bytes) return;
    throw new HostwaveError(
      "too_many_files",
      `with ${path}, the playbook's files are over the limit of ${SNAPSHOT_LIMIT.files} files or ${SNAPSHOT_LIMIT.bytes / MIB} MiB. Have the hosts download them`,
    );
  }

  #recordEntry(path: string, entry: Snapshot[string]): void {
    this.#entries[path] = { ...this.#entries[path], ...entry, ...(this.mayChange && { mayChange: true }) };
    const parent = dirname(path);
    for (let directory = parent; !this.#entries[directory]; directory = dirname(directory)) {
      this.#entries[directory] = this.#disk.getStatus(directory) ?? { kind: "directory", mode: 0o755 };
    }
  }
}

/** Whether the directory is a link to one that holds it. */
function isLoop(path: string, { link }: FileStatus): boolean {
  return link !== undefined && `${realpathSync(dirname(path))}/`.startsWith(`${realpathSync(path)}/`);
}

function isVaultFile(path: string): boolean {
  try {
    return isEncrypted(readBytes(path).toString("latin1", 0, 64));
  } catch {
    // Storing it will note why it cannot be read.
    return false;
  }
}
