// Resolves role names to directories.
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { listDirectory, statIfExists } from "#ansible/files/disk";
import { HostwaveError } from "#core/errors";
import { quoteForMessage } from "#core/files/file-error";
import { expandPath } from "#core/files/paths";
import { getInnermostRole } from "../plan/nesting.ts";
import type { Role } from "../plan/playbook-plan.ts";
import type { ReadContext } from "./loader.ts";
import { compileWildcardPattern } from "./snapshot/wildcards.ts";

export type RoleLocation = Pick<Role, "name" | "collection" | "path">;

const getDefaultRolesPath = (): string[] => [
  join(homedir(), ".ansible/roles"),
  "/usr/share/ansible/roles",
  "/etc/ansible/roles",
];

export function findRole(name: string, context: ReadContext): RoleLocation {
  const { loader, play, collections } = context;
  const [, collectionName, short = name] = /^(\w+\.\w+)\.([\w.]+)$/.exec(name) ?? [];
  for (const collection of collectionName
    ? [collectionName]
    : collections.filter((it) => !/^ansible\.(builtin|legacy)$/.test(it))) {
    const directory = loader.findCollection(collection, play.directory);
    const path = directory && join(directory, "roles", ...short.split("."));
    if (path && isDirectory(path)) return { name: short, collection, path };
  }
  const directories = listRoleDirectories(context);
  const path = directories.map((directory) => expandPath(name, directory, process.env)).find(isDirectory);
  if (path) return { name: name.startsWith("/") ? basename(path) : name, path };
  if (isDirectory(resolve(name))) return { name: basename(name), path: resolve(name) };
  const advice = collectionName ? `, and in the collection ${collectionName}` : "";
  throw new HostwaveError(
    "role_not_found",
    `there is no role named ${quoteForMessage(name)}; looked in ${directories.join(", ")}${advice}. Check the name and roles_path, or install it with ansible-galaxy`,
  );
}

/** Returns the names of the roles that match the wildcard `pattern`. */
export function findMatchingRoles(pattern: string, context: ReadContext): string[] {
  const namePattern = compileWildcardPattern(pattern);
  const isRole = (path: string): boolean => ["tasks", "meta"].some((part) => isDirectory(join(path, part)));
  const found = listRoleDirectories(context)
    .filter(isDirectory)
    .flatMap((directory) =>
      listDirectory(directory).filter((name) => namePattern.test(name) && isRole(join(directory, name))),
    );
  return [...new Set(found)];
}

function listRoleDirectories({ loader, play, ancestors }: ReadContext): string[] {
  const parent = getInnermostRole(loader.getNesting(ancestors), loader.roles);
  const configured = loader.config.rolesPath ?? getDefaultRolesPath();
  return [
    ...new Set([
      join(play.directory, "roles"),
      ...configured,
      ...(parent ? [dirname(parent.path)] : []),
      play.directory,
    ]),
  ];
}

function isDirectory(path: string): boolean {
  return statIfExists(path)?.isDirectory() ?? false;
}
