// How templates find the controller's files.

import { dirname, join, resolve } from "node:path";
import { locateEncodingError } from "#core/files/file-error";
import { expandPath } from "#core/files/paths";
import { decodeExactText } from "#core/text/encoding";
import { expandPathGlob } from "#core/text/glob";
import { throwTemplateError } from "../values/types.ts";
import type { Context } from "./context.ts";
import type { TemplateEnvironment } from "./environment.ts";

const MAX_LINKS = 40;

/** Returns the context's environment. If there is none, throws an error that names `feature`. */
export function requireEnvironment({ environment }: Context, feature: string): TemplateEnvironment {
  return (
    environment ??
    throwTemplateError(
      `${feature} is not available here: this template may not read files or environment variables, or run programs`,
    )
  );
}

export function getPlaybookDirectory(context: Context): string {
  const directory = context.getVariable("playbook_dir");
  return typeof directory === "string" ? directory : "/";
}

/** Resolves `path` for a filter or a test, relative to the controller's working directory. */
export function resolveAbsolutePath(context: Context, path: string): string {
  return resolve(context.environment?.settings.controller?.cwd ?? getPlaybookDirectory(context), path);
}

/**
 * Returns the directories of the task's roles and files, innermost first, and then the playbook directory.
 */
export function getSearchPath(context: Context): string[] {
  const directories = context.getVariable("ansible_search_path");
  return [...(Array.isArray(directories) ? directories.map(String) : []), getPlaybookDirectory(context)];
}

/**
 * Finds the file or directory `name` on the search path. In each directory, `subdirectory` is tried first.
 */
export function findFile(context: Context, subdirectory: string, name: string): string | undefined {
  const { files, env } = requireEnvironment(context, "a lookup of a file");
  const candidates = /^[~/]/.test(name)
    ? [expandPath(name, "/", env)]
    : getSearchPath(context).flatMap((directory) => [
        resolve(directory, subdirectory, name),
        resolve(directory, name),
      ]);
  return candidates.find((path) => files.getStatus(path));
}

export function requireFile(context: Context, subdirectory: string, name: string): string {
  const path = findFile(context, subdirectory, name);
  if (path && context.environment?.files.getStatus(path)?.kind === "file") return path;
  const searchedPaths = /^[~/]/.test(name)
    ? ""
    : ` in ${[...new Set(getSearchPath(context))].join(", ")} or their ${subdirectory}/`;
  return throwTemplateError(`there is no file named ${name}${searchedPaths}`);
}

export function readText(context: Context, path: string): string {
  const bytes = requireEnvironment(context, "a lookup of a file").files.read(path);
  return locateEncodingError(path, () => decodeExactText(bytes));
}

/** The files that an absolute shell pattern matches. */
export function findMatchingFiles(context: Context, pattern: string): string[] {
  const { files } = requireEnvironment(context, "fileglob");
  const listNames = (path: string): readonly string[] =>
    files.getStatus(path)?.kind === "directory" ? files.list(path) : [];
  return expandPathGlob(pattern, listNames).filter((path) => files.getStatus(path)?.kind === "file");
}

export function resolveRealPath(context: Context, path: string, linksLeft = MAX_LINKS): string {
  if (path === "/" || linksLeft === 0) return path;
  const direct = join(resolveRealPath(context, dirname(path), linksLeft), path.slice(dirname(path).length));
  const link = context.environment?.files.getStatus(direct)?.link;
  return link === undefined
    ? direct
    : resolveRealPath(context, resolve(dirname(direct), link), linksLeft - 1);
}
