import { LRUCache } from "lru-cache";
import type { CachedFile, Launch, LaunchRejection } from "#core/model/job";
import { buildCommand } from "#core/text/shell";
import type { SshConnection } from "#ssh/transport";
import { getMarkerPath } from "./paths.ts";
import type { ReplyReader } from "./shell/reply-reader.ts";
import { buildPutCommand, INLINE_BYTES, type UploadContext, uploadFile } from "./upload.ts";

/** For each connection, the files known to be in the host's cache, and the runs for which they were checked. */
const knownFilesByConnection = new WeakMap<SshConnection, LRUCache<string, true>>();
/** LRUCache preallocates for a `max` count, which would waste memory across thousands of connections. */
const KNOWN_FILES_LIMIT = { maxSize: 512, sizeCalculation: (): number => 1 };

/** Uploads those files of one launch that the host's cache lacks. They are first written next to `filesPath`. */
export class CacheUploader {
  readonly #context: UploadContext;
  readonly #launch: Launch;
  readonly #filesPath: string;
  #unchecked: CachedFile[];

  constructor(context: UploadContext, launch: Launch, files: CachedFile[], filesPath: string) {
    this.#context = context;
    this.#launch = launch;
    this.#filesPath = filesPath;
    this.#unchecked = files.filter((file) => !this.#isKnown(this.#getKeys(file).checked));
  }

  /** The bytes that may have to be sent. */
  get size(): number {
    return this.#unchecked.reduce((sum, { size }) => sum + size, 0);
  }

  /** Whether all unchecked files can be inlined in the launch request. */
  get canInline(): boolean {
    return this.size <= INLINE_BYTES;
  }

  /** Whether an earlier run on this connection found or stored all unchecked files in the cache. */
  get wasCachedBefore(): boolean {
    return this.#unchecked.every((file) => this.#isKnown(this.#getKeys(file).seen));
  }

  /** Queries the host for missing files, and uploads them. */
  async fill(): Promise<LaunchRejection | undefined> {
    const { channel } = this.#context;
    const parse = (reply: ReplyReader): LaunchRejection | string[] =>
      reply.readRejection() ?? parseMissingHashes(reply);
    const missing = await channel.sendRequest({ call: this.#buildCheckCommand("hw_check_cache"), parse });
    if (!Array.isArray(missing)) return missing;
    for (const file of this.#unchecked.filter(({ hash }) => missing.includes(hash))) {
      const rejection =
        (await uploadFile(this.#context, file, this.#getTemporaryPath(file), this.#markerPath)) ??
        (await channel.execute(this.#buildAddCommand(file)));
      if (rejection) return rejection;
    }
    this.markFilled();
    return undefined;
  }

  /** Returns commands that fail with `cache_incomplete` if any file is missing. */
  buildCheckCommands(): string[] {
    return this.#unchecked.length > 0 ? [this.#buildCheckCommand("hw_require_cache")] : [];
  }

  /** Returns commands that store every unchecked file. Requires `canInline`. */
  async buildFillCommands(): Promise<string[]> {
    const commands: string[] = [];
    for (const file of this.#unchecked)
      commands.push(
        await buildPutCommand(file, this.#getTemporaryPath(file), this.#markerPath),
        this.#buildAddCommand(file),
      );
    return commands;
  }

  markFilled(): void {
    const { connection } = this.#context;
    for (const file of this.#unchecked) {
      if (!knownFilesByConnection.has(connection))
        knownFilesByConnection.set(connection, new LRUCache(KNOWN_FILES_LIMIT));
      for (const key of Object.values(this.#getKeys(file)))
        knownFilesByConnection.get(connection)?.set(key, true);
    }
    this.#unchecked = [];
  }

  #isKnown(key: string): boolean {
    return knownFilesByConnection.get(this.#context.connection)?.get(key) === true;
  }

  #buildCheckCommand(name: string): string {
    const { dir, run } = this.#launch;
    return buildCommand(name, dir, this.#markerPath, run, ...this.#unchecked.map(({ hash }) => hash));
  }

  #buildAddCommand(file: CachedFile): string {
    return buildCommand("hw_add_to_cache", this.#launch.dir, this.#getTemporaryPath(file), file.hash);
  }

  #getTemporaryPath({ hash }: CachedFile): string {
    return `${this.#filesPath}.${hash}`;
  }

  #getKeys({ hash }: CachedFile): { seen: string; checked: string } {
    const seen = `${this.#launch.dirId} ${hash}`;
    return { seen, checked: `${seen} ${this.#launch.run}` };
  }

  get #markerPath(): string {
    return getMarkerPath(this.#launch.dir, this.#launch.store, this.#launch.run);
  }
}

function parseMissingHashes(reply: ReplyReader): string[] {
  reply.readOneOf("missing");
  const hashes: string[] = [];
  while (!reply.isAtEnd) hashes.push(reply.readText());
  return hashes;
}
