import { readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { getErrorMessage } from "#core/errors";
import { FileError } from "#core/files/file-error";

const REASONS: Record<string, string> = {
  ENOENT: "no such file. Check the path.",
  EACCES: "permission denied. Make it readable by this user.",
  EISDIR: "this is a directory. Name a file.",
};

export function createReadError(path: string, error: unknown): FileError {
  const reason = REASONS[(error as NodeJS.ErrnoException).code ?? ""] ?? getErrorMessage(error);
  return new FileError(path, undefined, reason, "unreadable_file");
}

export function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw createReadError(path, error);
  }
}

export function statIfExists(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // A comma-separated host list is first tried as a path, and may exceed the length limit.
    if (code === "ENAMETOOLONG" || code === "ENOTDIR") return undefined;
    throw createReadError(path, error);
  }
}

export function listDirectory(path: string): string[] {
  try {
    return readdirSync(path).sort();
  } catch (error) {
    throw createReadError(path, error);
  }
}

/**
 * Yields `path` and then its descendants, depth first and sorted by name, following symbolic links. An entry
 * that `isIncluded` rejects is skipped with its descendants. `stats` is undefined for a dangling link.
 */
export function* walkTree(
  path: string,
  isIncluded: (name: string, path: string) => boolean,
  ancestors: string[] = [],
): Generator<{ path: string; stats: Stats | undefined }> {
  const stats = statIfExists(path);
  yield { path, stats };
  if (!stats?.isDirectory()) return;
  const realPath = realpathSync(path);
  if (ancestors.includes(realPath))
    throw new FileError(path, undefined, "this symbolic link forms a loop. Remove it.");
  for (const name of listDirectory(path)) {
    const child = join(path, name);
    if (isIncluded(name, child)) yield* walkTree(child, isIncluded, [...ancestors, realPath]);
  }
}

/** Returns the paths from `walkTree` that are not directories. */
export function listFiles(root: string, isIncluded: (name: string, path: string) => boolean): string[] {
  return [...walkTree(root, isIncluded)].flatMap(({ path, stats }) => (stats?.isDirectory() ? [] : [path]));
}
