import { FileError } from "#core/files/file-error";
import type { Variables } from "#jinja/values/variables";
import { combineLayers, type Mapping } from "../../yaml/values.ts";
import { collectReachableGroups, type Graph, type Group, type Host } from "./graph.ts";
import type { VarsDirectory } from "./vars-directory.ts";

/**
 * The data that is shared by all hosts with the same groups. Fleets have many hosts and few such
 * combinations.
 */
interface GroupSet {
  readonly groups: Group[];
  readonly names: string[];
  variables?: Mapping;
}

/** Merges inventory variables in Ansible's order, from the lowest precedence to the highest. */
export class Precedence {
  readonly #graph: Graph;
  readonly #groupVars: readonly VarsDirectory[];
  readonly #hostVars: readonly VarsDirectory[];
  readonly #groupSets = new Map<string, GroupSet>();

  /** The directories are those of the sources in order, then the playbook's. */
  constructor(graph: Graph, groupVars: readonly VarsDirectory[], hostVars: readonly VarsDirectory[]) {
    this.#graph = graph;
    this.#groupVars = groupVars;
    this.#hostVars = hostVars;
  }

  /**
   * Throws if a group's vars file is invalid. A missing or wrong vault password is an error only when the
   * variables are read.
   */
  checkGroupFiles(): void {
    for (const directory of this.#groupVars) {
      for (const name of this.#graph.groups.keys()) {
        try {
          directory.readLayers(name);
        } catch (error) {
          if (!(error instanceof FileError && error.code.startsWith("vault_password"))) throw error;
        }
      }
    }
  }

  getVariables(host: Host): Variables {
    const groupSet = this.#getGroupSet(host);
    groupSet.variables ??= this.#mergeGroupVariables(groupSet.groups);
    return combineLayers([groupSet.variables, ...this.getHostLayers(host)], this.#graph.hashBehaviour);
  }

  getHostLayers(host: Host): Mapping[] {
    return [
      host.origin,
      host.variables,
      ...this.#hostVars.flatMap((directory) => directory.readLayers(host.name)),
    ];
  }

  getJoinableGroups(): Record<string, { variables: Variables; parents: string[] }> {
    const { groups, hashBehaviour } = this.#graph;
    const names = new Set([
      ...groups.keys(),
      ...this.#groupVars.flatMap((directory) => directory.listNames()),
    ]);
    const entries = [...names].map((name) => {
      const layers = [
        groups.get(name)?.variables ?? {},
        ...this.#groupVars.flatMap((directory) => directory.readLayers(name)),
      ];
      const parents = [...(groups.get(name)?.parents ?? [])].map((parent) => parent.name);
      return [name, { variables: combineLayers(layers, hashBehaviour), parents }];
    });
    return Object.fromEntries(entries);
  }

  getGroupNames(host: Host): string[] {
    return this.#getGroupSet(host).names;
  }

  #mergeGroupVariables(groups: Group[]): Mapping {
    const layers = [
      this.#graph.all.variables,
      ...groups.map((group) => group.variables),
      ...this.#groupVars.flatMap((directory) => directory.readLayers("all")),
      ...this.#groupVars.flatMap((directory) => groups.flatMap((group) => directory.readLayers(group.name))),
    ];
    return combineLayers(layers, this.#graph.hashBehaviour);
  }

  #getGroupSet(host: Host): GroupSet {
    const key = host.groups.map((group) => group.name).join("\n");
    return this.#groupSets.getOrInsertComputed(key, () => {
      const groups = [...collectReachableGroups(host.groups, "parents")].filter(
        (group) => group !== this.#graph.all,
      );
      groups.sort((a, b) => a.depth - b.depth || a.priority - b.priority || (a.name < b.name ? -1 : 1));
      return { groups, names: groups.map((group) => group.name).sort() };
    });
  }
}
