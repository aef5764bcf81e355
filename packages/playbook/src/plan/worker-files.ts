// Files that a step creates on the worker, such as a build artifact. Only a worker with --allow-local reads them.
import { hash } from "node:crypto";
import { resolve } from "node:path";
import { DiskFiles } from "#ansible/files/disk-files";
import { HostwaveError } from "#core/errors";
import type { Payload } from "#core/files/payload";
import type { FileSource, FileStatus } from "#jinja/environment/file-source";
import type { Snapshot } from "./snapshot.ts";

const WORKER_PAYLOAD = /^worker:([\da-f]{64}):(.+)$/s;

/** The snapshot, and the worker's own disk for what the snapshot lacks or a step may have changed. */
export class WorkerFiles implements FileSource {
  readonly #stored: FileSource;
  readonly #snapshot: Snapshot;
  readonly #disk = new DiskFiles();

  constructor(stored: FileSource, snapshot: Snapshot) {
    this.#stored = stored;
    this.#snapshot = snapshot;
  }

  getStatus(path: string): FileStatus | undefined {
    return (this.#isOnDisk(path) ? this.#disk : this.#stored).getStatus(path);
  }

  list(path: string): string[] {
    const entry = this.#snapshot[resolve(path)];
    const isOnDisk =
      (!entry?.isComplete || entry.mayChange) && this.#disk.getStatus(path)?.kind === "directory";
    return (isOnDisk ? this.#disk : this.#stored).list(path);
  }

  listBrokenLinks(path: string): Record<string, string> {
    return (this.#isOnDisk(path) ? this.#disk : this.#stored).listBrokenLinks?.(path) ?? {};
  }

  read(path: string): Buffer {
    return (this.#isOnDisk(path) ? this.#disk : this.#stored).read(path);
  }

  getPayload(path: string, options?: { decrypt?: boolean }): Payload {
    if (!this.#isOnDisk(path)) return this.#stored.getPayload(path, options);
    const payload = this.#disk.getPayload(path, options);
    const stored = this.#snapshot[resolve(path)]?.payload;
    return stored?.id === payload.id ? payload : { ...payload, id: `worker:${payload.id}:${path}` };
  }

  #isOnDisk(path: string): boolean {
    const entry = this.#snapshot[resolve(path)];
    // A worker has no vault password, so what came from a vault is read from the snapshot.
    const isStored = entry && !entry.omitted && (!entry.mayChange || entry.payload?.encrypted);
    return !isStored && this.#disk.getStatus(path) !== undefined;
  }
}

/** The bytes of a payload that `WorkerFiles` named. Undefined for one that is stored with the run. */
export function readWorkerPayload(id: string, allowLocal: boolean): Buffer | undefined {
  const [, digest, path] = WORKER_PAYLOAD.exec(id) ?? [];
  if (path === undefined) return undefined;
  const disk = new DiskFiles();
  const bytes = allowLocal && disk.getStatus(path) ? disk.read(path) : undefined;
  if (bytes && hash("sha256", bytes) === digest) return bytes;
  throw new HostwaveError(
    "payload_missing",
    `${path} was read from a worker's disk, and this worker does not have the same file. Give the zone one worker, or a disk that its workers share.`,
  );
}
