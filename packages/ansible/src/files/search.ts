import { resolve } from "node:path";
import { HostwaveError } from "#core/errors";
import { expandHome } from "#core/files/paths";
import type { FileSource } from "#jinja/environment/file-source";
import { statIfExists } from "./disk.ts";

export interface FileSearchOptions {
  /** The base directories for a relative path, in search order. */
  directories: string[];
  /** The subdirectory of each base directory that is searched first, such as `files` or `templates`. */
  subdirectory: string;
  /** This machine's disk by default. */
  files?: Pick<FileSource, "getStatus">;
}

export function findFile(path: string, search: FileSearchOptions): string | undefined {
  return listCandidatePaths(path, search).find((candidate) =>
    search.files ? search.files.getStatus(candidate) : statIfExists(candidate),
  );
}

export function requireFile(path: string, search: FileSearchOptions): string {
  const file = findFile(path, search);
  if (file) return file;
  throw new HostwaveError(
    "file_not_found",
    `cannot find ${path}; looked for ${listCandidatePaths(path, search).join(" and ")}`,
  );
}

function listCandidatePaths(path: string, { directories, subdirectory }: FileSearchOptions): string[] {
  const expanded = expandHome(path);
  return [
    ...new Set(
      directories.flatMap((directory) => [
        resolve(directory, subdirectory, expanded),
        resolve(directory, expanded),
      ]),
    ),
  ];
}
