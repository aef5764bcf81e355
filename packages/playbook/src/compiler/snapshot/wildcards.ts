// A part of a path that is known only once the run is under way, such as a fact, stands for any name.

import { isAbsolute, join, resolve } from "node:path";
import { listDirectory, statIfExists } from "#ansible/files/disk";
import type { FileSearchOptions } from "#ansible/files/search";
import { HostwaveError } from "#core/errors";
import { expandHome } from "#core/files/paths";

/** Stands for the unknown part. It is in Unicode's private use area, and survives filters such as `lower`. */
export const WILDCARD = "\uE000";
const MAX_MATCHES = 2000;

export const hasWildcard = (path: string): boolean => path.includes(WILDCARD);

/** Whether nothing at all is known of the path. */
export const isOnlyWildcards = (path: string): boolean => /^[\uE000/]+$/.test(path) && hasWildcard(path);

/** The files and directories that exist, and that a path could mean in that search. */
export function findMatchingPaths(
  pattern: string,
  { directories, subdirectory }: FileSearchOptions,
): string[] {
  const path = expandHome(pattern);
  const own = directories.map((directory) => resolve(directory, subdirectory));
  // A path that is all wild would take in whatever lies beside the playbook, such as passwords.
  if (isOnlyWildcards(path))
    return own.flatMap((directory) =>
      statIfExists(directory)?.isDirectory() ? listFilesRecursively(directory) : [],
    );
  const roots = isAbsolute(path) ? ["/"] : [...own, ...directories];
  return [...new Set(roots.flatMap((root) => expandWildcards(resolve(root, path))))];
}

/** The same for an absolute path. A wild part stays within one name, and matches no hidden one. */
export function expandWildcards(pattern: string): string[] {
  if (!hasWildcard(pattern)) return statIfExists(pattern) ? [pattern] : [];
  let paths = ["/"];
  for (const segment of pattern.split("/")) {
    paths = paths.flatMap((directory) =>
      matchDirectoryEntries(segment, directory).map((name) => join(directory, name)),
    );
    if (paths.length <= MAX_MATCHES) continue;
    throw new HostwaveError(
      "too_many_files",
      `this path depends on the run, and could mean over ${MAX_MATCHES} files; spell more of it out`,
    );
  }
  return paths.filter((path) => statIfExists(path));
}

export function listFilesRecursively(directory: string, depth = 0): string[] {
  return listDirectory(directory).flatMap((name) => {
    const [path, stats] = [join(directory, name), statIfExists(join(directory, name))];
    // The depth bounds a link that points at a directory above it.
    if (stats?.isDirectory())
      return name.startsWith(".") || depth > 8 ? [] : listFilesRecursively(path, depth + 1);
    return stats?.isFile() ? [path] : [];
  });
}

export function compileWildcardPattern(name: string): RegExp {
  const literals = name.split(/\uE000+/).map((part) => part.replace(/[^\w]/g, "\\$&"));
  return new RegExp(`^(?!\\.git$)${name.startsWith(WILDCARD) ? "(?!\\.)" : ""}${literals.join(".*")}$`);
}

function matchDirectoryEntries(segment: string, directory: string): string[] {
  if (!hasWildcard(segment)) return [segment];
  const shape = compileWildcardPattern(segment);
  return statIfExists(directory)?.isDirectory()
    ? listDirectory(directory).filter((name) => shape.test(name))
    : [];
}
