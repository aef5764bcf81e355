import { homedir } from "node:os";
import { basename, join } from "node:path";
import type { AnsibleConfig } from "../config/config.ts";
import { statIfExists } from "../files/disk.ts";
import type { Installation } from "./installation.ts";

/** Splits `namespace.collection.rest`. */
export function splitFullName(name: string): { collection: string; rest: string } | undefined {
  const [, collection, rest] = /^(\w+\.\w+)\.([\w-]+(?:\.[\w-]+)*)$/.exec(name) ?? [];
  return collection && rest ? { collection, rest } : undefined;
}

/** Finds installed collections. The result is not cached, so each submit sees newly installed ones. */
export class Collections {
  /** The `ansible_collections` directories, in Ansible's search order. */
  readonly paths: string[];

  /** `baseDirs` are the playbook directories. Their `collections/` subdirectories are searched first. */
  constructor(config: AnsibleConfig, ansible: Installation | undefined, baseDirs: string[]) {
    const home = config.home ?? join(homedir(), ".ansible");
    const roots = [
      ...baseDirs.map((directory) => join(directory, "collections")),
      ...(config.collectionsPath ?? [join(home, "collections"), "/usr/share/ansible/collections"]),
      ...(config.collectionsScanSysPath === false ? [] : (ansible?.importPath ?? [])),
    ];
    const paths = roots.map((root) =>
      basename(root) === "ansible_collections" ? root : join(root, "ansible_collections"),
    );
    this.paths = [...new Set(paths)].filter((path) => statIfExists(path));
  }

  /** Returns the directory in which `namespace.collection` is installed. */
  findDirectory(collection: string): string | undefined {
    if (!/^\w+\.\w+$/.test(collection)) return undefined;
    return this.paths
      .map((path) => join(path, ...collection.split(".")))
      .find((directory) => statIfExists(directory));
  }
}
