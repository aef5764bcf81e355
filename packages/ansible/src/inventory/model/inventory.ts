import { HostwaveError, UsageError } from "#core/errors";
import { quoteForMessage, type Warn } from "#core/files/file-error";
import type { Variables } from "#jinja/values/variables";
import type { Vault } from "../../files/vault.ts";
import type { Graph, Host } from "./graph.ts";
import { LOCAL_NAMES } from "./graph.ts";
import { matchTerms, type PatternIndex, parseLimit, splitPattern } from "./pattern.ts";
import type { Precedence } from "./precedence.ts";

interface InventoryParts {
  readonly graph: Graph;
  readonly precedence: Precedence;
  readonly extraVars: Variables;
  readonly vault: Vault;
  readonly cwd: string;
  readonly onWarning: Warn;
  readonly hostPatternMismatch: "warning" | "error" | "ignore";
}

/** A loaded inventory, which resolves host patterns and host variables. */
export class Inventory {
  /** The `-e` variables, which have the highest precedence. */
  readonly extraVars: Variables;
  readonly vault: Vault;
  /** The groups as a tree, for listings. */
  readonly graph: Graph;
  readonly #parts: InventoryParts;
  readonly #members = new Map<string, string[]>();

  constructor(parts: InventoryParts) {
    this.#parts = parts;
    this.extraVars = parts.extraVars;
    this.vault = parts.vault;
    this.graph = parts.graph;
  }

  /** The hosts that match, in Ansible's order. There may be none. */
  select(pattern: string, limit?: string): string[] {
    const { cwd, onWarning, hostPatternMismatch } = this.#parts;
    const warn: Warn = (message) => {
      if (hostPatternMismatch === "error") throw new HostwaveError("bad_pattern", message);
      if (hostPatternMismatch === "warning") onWarning(message);
    };
    const terms = splitPattern(pattern);
    if (terms.length === 0) throw new UsageError('The host pattern is empty. Name some hosts, or "all".');
    const patternIndex = this.#createPatternIndex();
    const hosts = matchTerms(patternIndex, terms, warn);
    if (limit === undefined) return hosts;
    const limited = new Set(matchTerms(patternIndex, parseLimit(limit, cwd), warn));
    return hosts.filter((host) => limited.has(host));
  }

  /**
   * Returns the host's variables without `extraVars`. Throws if its vars file is invalid or cannot be
   * decrypted.
   */
  getHostVariables(name: string): Variables {
    return this.#parts.precedence.getVariables(this.#getHost(name));
  }

  /** Returns the names of the variables that are set on the host itself rather than on a group. */
  getOwnVariableNames(name: string): string[] {
    return this.#parts.precedence.getHostLayers(this.#getHost(name)).flatMap((layer) => Object.keys(layer));
  }

  /**
   * Returns the variables and parents of every group that a host can join, including groups that exist only
   * in `group_vars/`.
   */
  getJoinableGroups(): Record<string, { variables: Variables; parents: string[] }> {
    return this.#parts.precedence.getJoinableGroups();
  }

  /** Ansible's `group_names`: sorted, with ancestors, without `all`. */
  getGroupNames(name: string): string[] {
    return this.#parts.precedence.getGroupNames(this.#getHost(name));
  }

  /** Ansible's `groups`: the hosts of every group, its descendants' included. */
  getGroups(): Record<string, string[]> {
    return Object.fromEntries([...this.graph.groups.keys()].map((name) => [name, this.#getMembers(name)]));
  }

  #getMembers(group: string): string[] {
    const members = this.#members.get(group) ?? this.graph.getOrCreateGroup(group).listHostNames();
    this.#members.set(group, members);
    return members;
  }

  #createPatternIndex(): PatternIndex {
    const { hosts, groups } = this.graph;
    // All of `LOCAL_NAMES` resolve to one host: the first that the inventory lists, or else the first that is
    // requested.
    let local: string | undefined;
    return {
      hosts,
      groups,
      getMembers: (group) => this.#getMembers(group),
      resolveImplicitHost: (name) => {
        if (!LOCAL_NAMES.has(name)) return undefined;
        local ??= [...hosts.keys()].find((host) => LOCAL_NAMES.has(host)) ?? name;
        return local;
      },
    };
  }

  #getHost(name: string): Host {
    const host = this.graph.hosts.get(name);
    if (host) return host;
    if (LOCAL_NAMES.has(name))
      return { name, groups: [], variables: { ansible_connection: "local" }, origin: {} };
    throw new HostwaveError("unknown_host", `The inventory has no host named ${quoteForMessage(name)}.`);
  }
}
