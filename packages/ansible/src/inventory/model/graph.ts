import { InputError, quoteForMessage, type Warn } from "#core/files/file-error";
import { assignVariable, type HashBehaviour, type Mapping, markAsSecret } from "../../yaml/values.ts";
import { MAX_HOSTS } from "../syntax/ranges.ts";

export interface Host {
  readonly name: string;
  /** The groups that list it directly. */
  groups: readonly Group[];
  readonly variables: Mapping;
  /** `inventory_file` and `inventory_dir`, of the file that first named it. */
  readonly origin: Mapping;
}

export class Group {
  readonly name: string;
  hosts: Host[] = [];
  /** The shared `groups` array of every host that belongs to only this group, which is the common case. */
  readonly singletonList: readonly Group[] = [this];
  readonly children = new Set<Group>();
  readonly parents = new Set<Group>();
  readonly variables: Mapping = {};
  priority = 1;
  /** The length of the longest path from `all`. `Graph.finish` sets it. */
  depth = 0;

  constructor(name: string) {
    this.name = name;
  }

  /** The names of its hosts and those of its descendants, breadth first. */
  listHostNames(): string[] {
    const names: string[] = [];
    const seen = new Set<Host>();
    for (const group of collectReachableGroups([this], "children")) {
      for (const host of group.hosts) {
        if (host.groups !== group.singletonList) {
          if (seen.has(host)) continue;
          seen.add(host);
        }
        names.push(host.name);
      }
    }
    return names;
  }
}

export function collectReachableGroups(
  start: Iterable<Group>,
  direction: "children" | "parents",
): Set<Group> {
  const seen = new Set(start);
  // A Set's iterator visits elements that are added during iteration, which makes this breadth first.
  for (const group of seen) for (const next of group[direction]) seen.add(next);
  return seen;
}

/** Hosts and groups, in the order that the sources name them. Every format writes into one of these. */
export class Graph {
  readonly hosts = new Map<string, Host>();
  readonly groups = new Map<string, Group>();
  readonly all = this.getOrCreateGroup("all");
  readonly ungrouped = this.getOrCreateGroup("ungrouped");
  readonly hashBehaviour: HashBehaviour;
  /** The origin of the hosts that are added from now on. */
  origin: Mapping = {};
  /** Set while an encrypted file is read, so that its values become secrets. */
  isReadingSecrets = false;

  constructor(hashBehaviour: HashBehaviour) {
    this.hashBehaviour = hashBehaviour;
    this.addChild(this.all, this.ungrouped);
  }

  getOrCreateGroup(name: string): Group {
    const group = this.groups.get(name) ?? new Group(validateName("group", name));
    this.groups.set(group.name, group);
    return group;
  }

  /** As in Ansible, only the first mention of a host sets its port. */
  addHost(name: string, group: Group, port?: number): Host {
    const host = this.hosts.get(name) ?? this.#createHost(name, port);
    if (!host.groups.includes(group)) {
      group.hosts.push(host);
      host.groups = host.groups.length === 0 ? group.singletonList : host.groups.concat(group);
    }
    return host;
  }

  /** As in Ansible, if a group has the same name as `host`, the variables are set on the group instead. */
  setHostVariables(host: Host, variables: Mapping): void {
    const sameNameGroup = this.groups.get(host.name);
    for (const name in variables) {
      if (sameNameGroup) this.setGroupVariable(sameNameGroup, name, variables[name]);
      else this.#set(host.variables, name, variables[name]);
    }
  }

  setGroupVariable(group: Group, name: string, value: unknown): void {
    if (name !== "ansible_group_priority") {
      this.#set(group.variables, name, value);
      return;
    }
    group.priority = Math.trunc(Number(value ?? 1));
    if (Number.isNaN(group.priority)) throw new InputError("ansible_group_priority must be an integer.");
  }

  #set(variables: Mapping, name: string, value: unknown): void {
    const copy = typeof value === "string" ? copyString(value) : value;
    assignVariable(variables, name, this.isReadingSecrets ? markAsSecret(copy) : copy, this.hashBehaviour);
  }

  addChild(parent: Group, child: Group): void {
    const mayLoop = child === parent || child.children.size > 0;
    if (child === this.all || (mayLoop && collectReachableGroups([parent], "parents").has(child))) {
      const [inner, outer] = [quoteForMessage(child.name), quoteForMessage(parent.name)];
      throw new InputError(
        `group cycle: ${inner} cannot be a child of ${outer}, which it contains. Remove one link.`,
      );
    }
    parent.children.add(child);
    child.parents.add(parent);
  }

  /**
   * Computes what depends on all sources: the children of `all`, group depths, and the members of
   * `ungrouped`.
   */
  finish(warn: Warn): void {
    for (const group of this.groups.values()) {
      if (group !== this.all && group.parents.size === 0) this.addChild(this.all, group);
      if (this.hosts.has(group.name)) {
        warn(
          `${quoteForMessage(group.name)} names both a host and a group, which may share its variables. Rename one.`,
        );
      }
    }
    this.#computeDepths();
    this.#updateUngrouped();
  }

  #updateUngrouped(): void {
    const { all, ungrouped } = this;
    const isGrouped = (host: Host): boolean =>
      host.groups.some((group) => group !== all && group !== ungrouped);
    for (const host of ungrouped.hosts.filter(isGrouped)) {
      host.groups = host.groups.filter((group) => group !== ungrouped);
    }
    ungrouped.hosts = ungrouped.hosts.filter((host) => !isGrouped(host));
    for (const host of this.hosts.values()) if (!isGrouped(host)) this.addHost(host.name, ungrouped);
  }

  #computeDepths(): void {
    const parentsSeen = new Map<Group, number>();
    const ready = [this.all];
    for (const group of ready) {
      for (const child of group.children) {
        child.depth = Math.max(child.depth, group.depth + 1);
        parentsSeen.set(child, (parentsSeen.get(child) ?? 0) + 1);
        if (parentsSeen.get(child) === child.parents.size) ready.push(child);
      }
    }
  }

  #createHost(name: string, port: number | undefined): Host {
    if (this.hosts.size === MAX_HOSTS)
      throw new InputError("the inventory has over a million hosts. Check its ranges.");
    if (port !== undefined && port > 65_535) throw new InputError(`${port} is not a port. Use 1 to 65535.`);
    const variables = port ? { ansible_port: port } : {};
    const host = { name: validateName("host", name), groups: [], variables, origin: this.origin };
    this.hosts.set(host.name, host);
    return host;
  }
}

function validateName(kind: string, name: string): string {
  if (name === "") throw new InputError(`a ${kind} has an empty name.`);
  if (/\p{Cc}/u.test(name))
    throw new InputError(`the ${kind} name ${quoteForMessage(name)} holds a control character.`);
  return copyString(name);
}

/**
 * Copies `text`. V8 represents a substring as a view of its parent, which would keep a large file in memory.
 */
function copyString(text: string): string {
  return JSON.parse(JSON.stringify(text));
}

/** The names that mean the controller, even if the inventory does not list them. */
export const LOCAL_NAMES: ReadonlySet<string> = new Set(["localhost", "127.0.0.1", "::1"]);
