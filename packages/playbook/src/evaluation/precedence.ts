// Builds variable scopes in Ansible's order of precedence.

import { isIP } from "node:net";
import { renderText } from "#ansible/templating/render";
import type { TemplateEnvironment } from "#ansible/templating/settings";
import { HostwaveError } from "#core/errors";
import { type Layer, Scope } from "#jinja/environment/scope";
import { isUndefinedError } from "#jinja/values/types";
import type { Variables } from "#jinja/values/variables";
import type { HostVariables } from "../plan/host-variables.ts";
import {
  buildSearchPath,
  getFullRoleName,
  getInheritableKeywords,
  listEnclosingRoles,
  type Nesting,
} from "../plan/nesting.ts";
import type { Play, Role } from "../plan/playbook-plan.ts";

/** One host's variables, by where they come from. */
export interface VariableSources extends Partial<Pick<HostVariables, "facts" | "included" | "values">> {
  /** Left out for what must be the same for all hosts, such as a play's `hosts`. */
  host?: { name: string; groupNames: string[] };
  inventory: Variables[];
  extra: Variables;
  /** The magic variables of the run, such as `groups`. */
  magic: Variables;
  injectFacts: boolean;
  environment: TemplateEnvironment;
  /** Collects the plaintext of the secrets that are decrypted. */
  revealed?: Set<string>;
}

/** Where in a playbook the variables are read. */
export interface TaskLocation {
  play: Pick<Play, "vars" | "varsFiles" | "directory">;
  roles: readonly Role[];
  /** The roles whose defaults and variables the whole play sees by now. */
  publicRoles: readonly number[];
  nesting: Nesting;
  /** The contents of a file that `vars_files` names, if it exists. */
  findVarsFile(path: string): Variables | undefined;
}

const createTemplatedLayer = (variables: Variables): Layer => ({ variables, templated: true });
/** A layer whose values are never rendered as templates, because they may come from a host. */
export const createDataLayer = (variables: Variables): Layer => ({ variables, templated: false });

/** What `hostvars` holds: the variables that a host has in every play. */
export function createHostScope(sources: VariableSources): Scope {
  const { inventory, included = {}, values = {}, extra } = sources;
  const layers = [
    ...inventory.map(createTemplatedLayer),
    getFactLayer(sources),
    createTemplatedLayer(included),
    createDataLayer(values),
    createTemplatedLayer(extra),
  ];
  return createScope(sources, [...layers, ...getMagicLayers(sources)]);
}

/** Returns a task's scope, with all of Ansible's layers in ascending precedence. */
export function createTaskScope(sources: VariableSources, location: TaskLocation): Scope {
  const { host, inventory, included = {}, values = {}, extra } = sources;
  const { play, roles, publicRoles, nesting } = location;
  const getRole = (index: number): Role => roles[index] as Role;
  const withDependencies = (index: number): Role[] => [...getRole(index).dependencies, index].map(getRole);
  const exported = publicRoles.flatMap(withDependencies);
  const uses = listEnclosingRoles(nesting);
  const [parents, currentRole] = [uses.slice(0, -1), uses.slice(-1)];
  const dependencies = currentRole.flatMap(({ role }) => getRole(role).dependencies.map(getRole));

  const lowLayers = [
    createDataLayer(host ? { ansible_host: host.name } : {}),
    ...[...exported, ...dependencies, ...uses.map(({ role }) => getRole(role))].map((it) =>
      createTemplatedLayer(it.defaults),
    ),
    ...inventory.map(createTemplatedLayer),
    getFactLayer(sources),
    createTemplatedLayer(play.vars),
  ];
  const highLayers = [
    createTemplatedLayer(extra),
    ...getMagicLayers(sources),
    createDataLayer(getLocationVariables(location)),
  ];
  for (const choices of play.varsFiles) {
    const partialScope = createScope(sources, [
      ...lowLayers,
      createTemplatedLayer(included),
      createDataLayer(values),
      ...highLayers,
    ]);
    lowLayers.push(createTemplatedLayer(selectVarsFile(choices, partialScope, location)));
  }
  const roleVariables = [
    ...exported.map(({ vars }) => vars),
    ...parents.flatMap(({ role, vars }) => [vars, getRole(role).vars]),
    ...dependencies.map(({ vars }) => vars),
    ...currentRole.flatMap(({ role, vars }) => [getRole(role).vars, vars]),
  ];
  return createScope(sources, [
    ...lowLayers,
    ...roleVariables.map(createTemplatedLayer),
    ...nesting.map(({ node }, depth) =>
      createTemplatedLayer(getInheritableKeywords(node, depth === nesting.length - 1).vars ?? {}),
    ),
    createTemplatedLayer(included),
    createDataLayer(values),
    ...uses.map(({ params }) => createTemplatedLayer(params)),
    ...nesting.flatMap(({ node, loopVariables = {} }) =>
      node.kind === "task" && node.call.kind === "include"
        ? [
            createTemplatedLayer(node.keywords.vars ?? {}),
            { ...createDataLayer(loopVariables), replaces: true },
          ]
        : [],
    ),
    ...highLayers,
  ]);
}

function createScope({ revealed, environment }: VariableSources, layers: Layer[]): Scope {
  return new Scope(layers, revealed, environment);
}

function getMagicLayers({ host, magic }: VariableSources): Layer[] {
  if (!host) return [createDataLayer(magic)];
  const { name, groupNames } = host;
  const identity = {
    inventory_hostname: name,
    inventory_hostname_short: isIP(name) ? name : name.split(".")[0],
    group_names: groupNames,
  };
  return [createDataLayer(identity), createDataLayer(magic)];
}

function getLocationVariables({ play, roles, nesting }: TaskLocation): Variables {
  const [role, ...parents] = listEnclosingRoles(nesting)
    .map((use) => roles[use.role] as Role)
    .reverse();
  return {
    playbook_dir: play.directory,
    ansible_search_path: buildSearchPath(nesting, roles, play.directory),
    ...(role && {
      role_name: role.name,
      role_path: role.path,
      role_uuid: `${roles.indexOf(role)}`,
      ansible_role_name: getFullRoleName(role),
      ansible_collection_name: role.collection ?? null,
    }),
    ...(parents.length > 0 && {
      ansible_parent_role_names: parents.map(getFullRoleName),
      ansible_parent_role_paths: parents.map(({ path }) => path),
    }),
  };
}

/** A host's facts object is replaced on every change, so its layer is cached by identity. */
const factLayers = new WeakMap<Variables, Layer>();
const NO_FACTS: Variables = {};

function getFactLayer({ facts = NO_FACTS, injectFacts }: VariableSources): Layer {
  const layer = factLayers.getOrInsertComputed(facts, () => {
    const unprefixedEntries = Object.entries(facts).map(([key, value]) => [
      key.replace(/^ansible_(?!local$)/, ""),
      value,
    ]);
    return createDataLayer({ ...facts, ansible_facts: Object.fromEntries(unprefixedEntries) });
  });
  if (injectFacts) return layer;
  return createDataLayer({
    ansible_facts: layer.variables.ansible_facts,
    ansible_local: facts.ansible_local ?? {},
  });
}

function selectVarsFile(choices: string[], scope: Scope, { findVarsFile }: TaskLocation): Variables {
  const paths: string[] = [];
  for (const choice of choices) {
    try {
      paths.push(renderText(choice, scope));
    } catch (error) {
      // A path that references a fact cannot be rendered until facts have been gathered.
      if (isUndefinedError(error)) return {};
      throw error;
    }
    const variables = findVarsFile(paths.at(-1) as string);
    if (variables) return variables;
  }
  throw new HostwaveError("file_not_found", `cannot find the vars file ${paths.join(" or ")}`);
}
