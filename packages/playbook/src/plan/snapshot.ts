import { basename, dirname, resolve } from "node:path";
import { HostwaveError } from "#core/errors";
import type { Payload } from "#core/files/payload";
import type { FileSource, FileStatus } from "#jinja/environment/file-source";
import { Pending } from "#jinja/environment/pending";

interface SnapshotEntry extends FileStatus {
  /** Left out for a directory, and for a file that was not stored. */
  payload?: Payload;
  /** Why a file was not stored. */
  omitted?: string;
  /** Set on a directory of which every entry is listed. */
  isComplete?: true;
  brokenLinks?: Record<string, string>;
  /** An earlier step, such as a build, may regenerate the file on the worker. */
  mayChange?: true;
}

/** The submitter's files that a playbook can read, by absolute path. */
export type Snapshot = Record<string, SnapshotEntry>;

/** A snapshot, as a worker reads it. */
export class SnapshotFiles implements FileSource {
  readonly #snapshot: Snapshot;
  readonly #fetch: (id: string) => Promise<Buffer>;
  readonly #children = new Map<string, string[]>();
  /** Caches only the files that templates read, not those that are uploaded to hosts. */
  readonly #contents = new Map<string, Buffer | Pending>();

  constructor(snapshot: Snapshot, fetch: (id: string) => Promise<Buffer>) {
    this.#snapshot = snapshot;
    this.#fetch = fetch;
    for (const path of Object.keys(snapshot).filter((it) => it !== "/")) {
      if (!this.#children.get(dirname(path))?.push(basename(path)))
        this.#children.set(dirname(path), [basename(path)]);
    }
  }

  getStatus(path: string): FileStatus | undefined {
    return this.#snapshot[resolve(path)];
  }

  list(path: string): string[] {
    return (this.#children.get(resolve(path)) ?? []).toSorted();
  }

  listBrokenLinks(path: string): Record<string, string> {
    return this.#snapshot[resolve(path)]?.brokenLinks ?? {};
  }

  getPayload(path: string, { decrypt = true } = {}): Payload {
    const payload = this.#snapshot[resolve(path)]?.payload;
    if (payload)
      return payload.encrypted && !decrypt
        ? { ...payload, ...payload.encrypted, encrypted: undefined }
        : payload;
    const reason =
      this.#snapshot[resolve(path)]?.omitted ??
      "no path in the playbook names it. A file that a step makes needs a worker with --allow-local";
    throw new HostwaveError("file_not_stored", `${path} was not stored with the run: ${reason}.`);
  }

  read(path: string): Buffer {
    const { id } = this.getPayload(path);
    const content = this.#contents.get(id) ?? this.#load(id);
    if (content instanceof Pending) throw content;
    return content;
  }

  #load(id: string): Pending {
    const loading = this.#fetch(id).then((bytes) => this.#contents.set(id, bytes));
    loading.catch(() => this.#contents.delete(id));
    const pending = new Pending(loading);
    this.#contents.set(id, pending);
    return pending;
  }
}
