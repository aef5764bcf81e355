import { hash, randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import envPaths from "env-paths";

/** Raise this when the shape of any cached value changes. */
const FORMAT = 1;

export interface CacheEntry<Value> {
  /** Plain JSON. */
  value: Value;
  /** The entry is valid until one of these paths is created, modified or deleted. */
  dependsOn: string[];
}

/**
 * Caches the result of `compute` on disk under `key`. If the cache directory is unusable, it computes every
 * time.
 */
export async function readThroughCache<Value>(
  key: unknown[],
  compute: () => CacheEntry<Value> | Promise<CacheEntry<Value>>,
): Promise<Value> {
  const directory = envPaths("hostwave", { suffix: "" }).cache;
  const file = join(directory, `${hash("sha256", JSON.stringify([FORMAT, ...key]))}.json`);
  try {
    const entry: CacheEntry<Value> & { stamp: string } = JSON.parse(readFileSync(file, "utf8"));
    // An entry contains code that hosts will run, so one that another user owns is ignored.
    const isOwnedByUser = statSync(file).uid === process.getuid?.();
    if (isOwnedByUser && entry.stamp === hashFileStats(entry.dependsOn)) return entry.value;
  } catch {
    // A missing or corrupt entry is recomputed.
  }
  const computed = await compute();
  try {
    const temporaryFile = `${file}.${randomUUID()}`;
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    writeFileSync(temporaryFile, JSON.stringify({ ...computed, stamp: hashFileStats(computed.dependsOn) }), {
      mode: 0o600,
    });
    renameSync(temporaryFile, file);
  } catch {
    // The home directory may be read-only.
  }
  return computed.value;
}

function hashFileStats(paths: string[]): string {
  const stamps = paths.map((path) => {
    const status = statSync(path, { throwIfNoEntry: false });
    return status && [status.ino, status.size, status.ctimeMs];
  });
  return hash("sha256", JSON.stringify(stamps));
}
