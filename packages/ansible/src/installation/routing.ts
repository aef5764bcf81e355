// Reads a collection's `meta/runtime.yml`: redirected and removed plugins, and action groups.
import { join } from "node:path";
import { statIfExists } from "../files/disk.ts";
import { readYamlFile } from "../yaml/document.ts";
import { isMapping } from "../yaml/values.ts";
import { type Collections, splitFullName } from "./collections.ts";
import { readThroughCache } from "./disk-cache.ts";
import type { Installation } from "./installation.ts";

export const BUILTIN = "ansible.builtin";

export interface Removal {
  warning_text?: string;
}

export interface Route {
  redirect?: string;
  action_plugin?: string;
  deprecation?: Removal;
  tombstone?: Removal;
}

type PluginKind = "modules" | "module_utils" | "action";

interface Runtime {
  plugin_routing?: Partial<Record<PluginKind, Record<string, Route | null> | null>> | null;
  action_groups?: Record<string, (string | { metadata?: { extend_group?: string | string[] } })[]> | null;
}

export class Routing {
  readonly #ansible: Installation;
  readonly #collections: Collections;
  readonly #runtimes = new Map<string, Promise<Runtime>>();

  constructor(ansible: Installation, collections: Collections) {
    this.#ansible = ansible;
    this.#collections = collections;
  }

  async getRoute(collection: string, kind: PluginKind, name: string): Promise<Route> {
    return (await this.#getRuntime(collection)).plugin_routing?.[kind]?.[name] ?? {};
  }

  /** The full names in an action group and in those that it extends. Undefined if there is no such group. */
  async getGroupMembers(group: string, seen = new Set<string>()): Promise<string[] | undefined> {
    const { collection, rest } = splitFullName(group) ?? { collection: BUILTIN, rest: group };
    const qualifyName = (name: string): string => (splitFullName(name) ? name : `${collection}.${name}`);
    if (seen.has(qualifyName(rest))) return [];
    seen.add(qualifyName(rest));
    const entries = (await this.#getRuntime(collection)).action_groups?.[rest];
    if (!Array.isArray(entries)) return undefined;
    const members = entries.filter((entry) => typeof entry === "string").map(qualifyName);
    const extended = entries.flatMap((entry) =>
      typeof entry === "string" ? [] : (entry.metadata?.extend_group ?? []),
    );
    for (const other of extended)
      members.push(...((await this.getGroupMembers(qualifyName(other), seen)) ?? []));
    return members;
  }

  #getRuntime(collection: string): Promise<Runtime> {
    const runtime = this.#runtimes.get(collection) ?? this.#read(collection);
    this.#runtimes.set(collection, runtime);
    return runtime;
  }

  async #read(collection: string): Promise<Runtime> {
    const directory = this.#collections.findDirectory(collection);
    const file =
      collection === BUILTIN
        ? join(this.#ansible.packageDir, "config/ansible_builtin_runtime.yml")
        : directory && join(directory, "meta/runtime.yml");
    if (!file || !statIfExists(file)) return {};
    // Ansible's own file has nearly 10,000 lines.
    return readThroughCache(["runtime", file], () => {
      const { value } = readYamlFile(file);
      return { value: isMapping(value) ? (value as Runtime) : {}, dependsOn: [file] };
    });
  }
}
