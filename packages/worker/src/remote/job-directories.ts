import { randomUUID } from "node:crypto";
import type { HostIdentity } from "#core/model/job";
import { quoteDirectory, quoteWord } from "#core/text/shell";
import { parseIdentity } from "./inspection.ts";
import { DEFAULT_JOB_DIR, isFallbackDirectory } from "./paths.ts";
import { HostRejectedError } from "./shell/errors.ts";
import type { RequestChannel } from "./shell/request-channel.ts";

/**
 * The inspection before a launch also proves that the connection is alive. Without it, a dead host would end as
 * "unknown" instead of "unreachable". It is skipped only if the host has sent data within this time.
 */
const MAX_IDLE_MILLIS = 5000;
/** A cached identity extrapolates the host's clock from the worker's, so it expires before they drift apart. */
const CACHE_TTL_MILLIS = 60_000;

export interface DirectorySearch {
  /** See `Destination`. */
  tempDir?: string;
  /** The directory in which this job was claimed takes precedence. */
  jid?: string;
  /** Allows a cached result. The host verifies it at launch, and rejects the launch if it is stale. */
  allowCached?: boolean;
  /** Whether to use a fallback directory. If undefined, one is used when the disk is full and `jobDir` is unset. */
  useFallback?: boolean;
}

/** Finds and caches the job directories of one persistent shell. */
export class JobDirectories {
  readonly #channel: RequestChannel;
  readonly #cache = new Map<string, { identity: HostIdentity; cachedAt: number }>();

  constructor(channel: RequestChannel) {
    this.#channel = channel;
  }

  async find(jobDir: string | undefined, search: DirectorySearch = {}): Promise<HostIdentity> {
    const { tempDir, jid = "", allowCached, useFallback } = search;
    const dir = formatDirectoryWord(jobDir, tempDir);
    const cached = allowCached && !useFallback ? this.#getCached(dir) : undefined;
    if (cached) return cached;

    // A become user may have no home, and Ansible's temporary directory may belong to another user.
    const defaultMode = jobDir ? "''" : tempDir ? "last" : "become";
    const buildCall = (mode: string): string =>
      `hw_inspect_host ${dir} ${randomUUID()} ${mode} ${quoteWord(jid)}`;
    const inspectDirectory = (mode: string) =>
      this.#channel.sendRequest({
        call: buildCall(mode),
        parse: (reply) => reply.readRejection() ?? parseIdentity(reply),
      });
    let response = await inspectDirectory(useFallback && !jobDir ? "now" : defaultMode);
    if ("code" in response && response.code === "disk_full" && useFallback === undefined && !jobDir) {
      const fallbackResponse = await inspectDirectory("now");
      if (!("code" in fallbackResponse)) response = fallbackResponse;
    }
    if ("code" in response) throw new HostRejectedError(response.code, response.message);
    // A fallback directory is not cached, since the job directory's disk may have free space by the next job.
    if (allowCached && !isFallbackDirectory(response.dir))
      this.#cache.set(dir, { identity: response, cachedAt: performance.now() });
    return response;
  }

  clearCache(): void {
    this.#cache.clear();
  }

  #getCached(dir: string): HostIdentity | undefined {
    const entry = this.#cache.get(dir);
    if (!entry || this.#channel.idleMillis > MAX_IDLE_MILLIS) return undefined;
    const age = performance.now() - entry.cachedAt;
    return age > CACHE_TTL_MILLIS
      ? undefined
      : { ...entry.identity, clock: entry.identity.clock + age / 1000 };
  }
}

/** Returns the job directory as a shell word. The host expands `~`, and in `tempDir` also `$NAME` and `${NAME}`. */
function formatDirectoryWord(jobDir: string | undefined, tempDir: string | undefined): string {
  if (jobDir || !tempDir) return substituteHome(quoteDirectory(jobDir || DEFAULT_JOB_DIR));
  const path = `${tempDir.replace(/\/+$/, "")}/hostwave`.replace(/^\$(HOME\b|\{HOME\})/, "~");
  const word = path.startsWith("$") ? quoteWord(path) : quoteDirectory(path);
  return substituteHome(word.replace(/\$([A-Za-z_]\w*|\{[A-Za-z_]\w*\})/g, (variable) => `'"${variable}"'`));
}

/** Replaces `~` with the home that the persistent shell looked up, since some become flags keep the login's `HOME`. */
function substituteHome(word: string): string {
  return word.replace(/^~(?=\/|$)/, '"$hw_home"');
}
