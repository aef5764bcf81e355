// The keywords and paths that a task inherits from its enclosing play, roles, blocks and includes.
import { dirname } from "node:path";
import type { Variables } from "#jinja/values/variables";
import type { Condition, Keywords, Node, Role, RoleUse } from "./playbook-plan.ts";

export interface NestingLevel {
  node: Node;
  /** For an include with a loop: the loop variables of the current item. */
  loopVariables?: Variables;
}

/** Outermost first, and ending in the task or block in question. */
export type Nesting = readonly NestingLevel[];

export interface InheritedKeywords extends Omit<Keywords, "vars"> {
  when: Condition[];
  tags: string[];
  environment: unknown[];
  moduleDefaults: Variables[];
}

/**
 * The innermost value of each keyword wins, except that `when`, `tags`, `environment` and `moduleDefaults`
 * accumulate.
 */
export function mergeInheritedKeywords(nesting: Nesting): InheritedKeywords {
  let merged: InheritedKeywords = { when: [], tags: [], environment: [], moduleDefaults: [] };
  for (const [depth, { node }] of nesting.entries()) {
    const nodeKeywords = getInheritableKeywords(node, depth === nesting.length - 1);
    merged = {
      ...merged,
      ...nodeKeywords,
      when: merged.when.concat(nodeKeywords.when ?? []),
      tags: merged.tags.concat(nodeKeywords.tags ?? []),
      environment: merged.environment.concat(nodeKeywords.environment ?? []),
      moduleDefaults: merged.moduleDefaults.concat(nodeKeywords.moduleDefaults ?? []),
    };
  }
  return merged;
}

/** The keywords of a dynamic include apply only to the include itself. Included tasks inherit those under `apply`. */
export function getInheritableKeywords(node: Node, isInnermost: boolean): Keywords {
  return node.kind === "task" && node.call.kind === "include" && !isInnermost
    ? node.call.apply
    : node.keywords;
}

/** Returns the roles that enclose the task, outermost first. */
export function listEnclosingRoles(nesting: Nesting): RoleUse[] {
  return nesting.flatMap(({ node }) => (node.kind === "block" && node.role) || []);
}

export function getInnermostRole(nesting: Nesting, roles: readonly Role[]): Role | undefined {
  return roles[listEnclosingRoles(nesting).at(-1)?.role ?? -1];
}

export function getFullRoleName({ collection, name }: Role): string {
  return collection ? `${collection}.${name}` : name;
}

/** Returns the names by which `notify` and `--start-at-task` can refer to a task. */
export function listQualifiedNames(name: string | undefined, role: Role | undefined): string[] {
  if (name === undefined) return [];
  return role ? [name, `${role.name} : ${name}`, `${getFullRoleName(role)} : ${name}`] : [name];
}

/** Returns `ansible_search_path`: the base directories of a task's relative paths, in order. */
export function buildSearchPath(nesting: Nesting, roles: readonly Role[], playDirectory: string): string[] {
  const rolePaths = listEnclosingRoles(nesting).map(({ role }) => (roles[role] as Role).path);
  const taskDirectories = nesting.slice(-1).map(({ node }) => dirname(node.file));
  return [...new Set([...rolePaths.reverse(), ...taskDirectories, playDirectory])];
}

/** Returns the directories to search for the file of an `include_tasks` or `import_tasks`, in order. */
export function listTaskDirectories(
  nesting: Nesting,
  roles: readonly Role[],
  playDirectory: string,
): string[] {
  const role = getInnermostRole(nesting, roles);
  const fileDirectories = nesting.map(({ node }) => dirname(node.file)).reverse();
  const roleDirectories = role ? [`${role.path}/tasks`, role.path] : [];
  return [
    ...new Set([...fileDirectories.slice(0, 1), ...roleDirectories, ...fileDirectories, playDirectory]),
  ];
}
