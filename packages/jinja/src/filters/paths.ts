import { posix } from "node:path";
import { type Context, type Plugin, withContext } from "../environment/context.ts";
import {
  findMatchingFiles,
  requireEnvironment,
  resolveAbsolutePath,
  resolveRealPath,
} from "../environment/file-search.ts";
import type { FileStatus } from "../environment/file-source.ts";
import {
  basename,
  dirname,
  join,
  normalize,
  splitDrive,
  splitExtension,
  splitWindowsPath,
} from "../python/paths.ts";
import { requireString, toList } from "../values/conversion.ts";
import { defineCallables } from "../values/signature.ts";
import { createTuple, throwTemplateError } from "../values/types.ts";

function findCommonPath(input: unknown): string {
  const paths = Array.isArray(input)
    ? input.map(requireString)
    : throwTemplateError("commonpath needs a list of paths");
  const roots = new Set(paths.map((path) => (path.startsWith("/") ? "/" : "")));
  if (roots.size !== 1) throwTemplateError("commonpath needs paths that are all absolute or all relative");
  const [first = [], ...others] = paths.map((path) => path.split("/").filter((part) => part && part !== "."));
  const differs = first.findIndex((part, index) => others.some((other) => other[index] !== part));
  return [...roots][0] + first.slice(0, differs === -1 ? undefined : differs).join("/");
}

export const pathFilters: Record<string, Plugin> = {
  ...defineCallables({
    basename: (path) => basename(requireString(path)),
    dirname: (path) => dirname(requireString(path)),
    splitext: (path) => createTuple(splitExtension(requireString(path))),
    normpath: (path) => normalize(requireString(path)),
    path_join: (parts) => (typeof parts === "string" ? parts : join(toList(parts).map(requireString))),
    commonpath: findCommonPath,
    win_basename: (path) => splitWindowsPath(requireString(path))[1],
    win_dirname: (path) => splitWindowsPath(requireString(path))[0],
    win_splitdrive: (path) => createTuple(splitDrive(requireString(path))),
  }),
  ...withContext({
    "relpath(start)": ({ value, context }, start = ".") =>
      posix.relative(
        resolveAbsolutePath(context, requireString(start)),
        resolveAbsolutePath(context, requireString(value)),
      ) || ".",
    realpath: ({ value, context }) =>
      resolveRealPath(context, resolveAbsolutePath(context, requireString(value))),
    expanduser: ({ value, context }) =>
      requireString(value).replace(
        /^~(?=\/|$)/,
        (tilde) => requireEnvironment(context, "expanduser").env.HOME ?? tilde,
      ),
    expandvars: ({ value, context }) =>
      requireString(value).replace(
        /\$(?:(\w+)|\{([^}]*)\})/g,
        (fullMatch, bare, braced) =>
          requireEnvironment(context, "expandvars").env[bare ?? braced] ?? fullMatch,
      ),
    fileglob: ({ value, context }) => {
      const pattern = requireString(value);
      const found = findMatchingFiles(context, resolveAbsolutePath(context, pattern));
      return pattern.startsWith("/")
        ? found
        : found.map((path) => posix.relative(resolveAbsolutePath(context, "."), path));
    },
  }),
};

function getFileStatus({ value, context }: { value: unknown; context: Context }): FileStatus | undefined {
  const { files } = requireEnvironment(context, "a test of a file");
  return value === "" ? undefined : files.getStatus(resolveAbsolutePath(context, requireString(value)));
}

export const pathTests = withContext({
  "abs is_abs": ({ value }) => requireString(value).startsWith("/"),
  "exists link_exists": (input) => getFileStatus(input) !== undefined,
  "file is_file": (input) => getFileStatus(input)?.kind === "file",
  "directory is_dir": (input) => getFileStatus(input)?.kind === "directory",
  "link is_link": (input) => getFileStatus(input)?.link !== undefined,
  "same_file is_same_file(f2)": ({ value, context }, other) => {
    const [a, b] = [value, other].map((path) =>
      resolveRealPath(context, resolveAbsolutePath(context, requireString(path))),
    );
    return a === b;
  },
  "mount is_mount": ({ value, context }) =>
    context.extensions.isMountPoint(resolveAbsolutePath(context, requireString(value)), context),
  vault_encrypted: ({ value, context }) => typeof value === "string" && context.isVaulted(value),
  vaulted_file: ({ value, context }) => {
    const { files } = requireEnvironment(context, "vaulted_file");
    const path = resolveAbsolutePath(context, requireString(value));
    return files.getPayload(path).encrypted !== undefined;
  },
});
