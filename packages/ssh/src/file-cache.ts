import { readFileSync, type Stats, statSync } from "node:fs";
import { LRUCache } from "lru-cache";
import { classifyNetworkError, createUnreadableFileError } from "./connect-errors.ts";

const MAX_FILES = 4096;
const MAX_BYTES = 256 * 2 ** 20;

/**
 * Memoizes `read` until the next event loop iteration. A burst of hosts then causes one disk access, and the
 * next run still sees an edited file.
 */
export function cachePerTick<T>(read: (path: string) => T): (path: string) => T {
  const results = new Map<string, T>();
  return (path) => {
    if (!results.has(path)) {
      if (results.size === 0) setImmediate(() => results.clear());
      results.set(path, read(path));
    }
    return results.get(path) as T;
  };
}

type Parse<T> = (content: Buffer, path: string, previous: T | undefined) => T;

/**
 * Returns a reader that caches each file's parsed value until the file changes. A missing file is parsed as
 * empty.
 */
export function createCachedFileReader<T>(parse: Parse<T>): (path: string) => T {
  const files = new LRUCache<string, { stamp: string; value: T }>({ max: MAX_FILES });
  return cachePerTick((path) => {
    const stats = getStats(path);
    const stamp = stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "missing";
    const cached = files.get(path);
    if (cached?.stamp === stamp) return cached.value;
    const value = parse(stats ? readContent(path, stats) : Buffer.alloc(0), path, cached?.value);
    files.set(path, { stamp, value });
    return value;
  });
}

export function isExistingPath(path: string): boolean {
  return getStats(path) !== undefined;
}

const getStats = cachePerTick((path): Stats | undefined => {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    // A service account's HOME is often inaccessible, or not a directory.
    return undefined;
  }
});

function readContent(path: string, stats: Stats): Buffer {
  if (stats.isDirectory()) throw createUnreadableFileError(path, "it is a directory");
  if (stats.size > MAX_BYTES) throw createUnreadableFileError(path, "it is larger than 256 MiB");
  try {
    // /dev/null is commonly used as an empty file, and reading another device or a pipe could block
    // indefinitely.
    return stats.isFile() ? readFileSync(path) : Buffer.alloc(0);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "EMFILE" || code === "ENFILE") throw classifyNetworkError(error, path);
    throw createUnreadableFileError(path, code === "EACCES" ? "permission denied" : String(code));
  }
}
