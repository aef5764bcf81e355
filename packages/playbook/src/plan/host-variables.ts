// The variables that a host acquires during a run. Each transition stores only its changes, as one journal entry.

import { combineLayers, type HashBehaviour } from "#ansible/yaml/values";
import type { Variables } from "#jinja/values/variables";

export interface HostVariables {
  /** Gathered, or returned by a module. */
  facts: Variables;
  /** Read by `include_vars`. Unlike the others, these may hold templates. */
  included: Variables;
  /** Registered, or set with `set_fact`. */
  values: Variables;
  /** The plaintext of the vault values that the variables may contain. They must stay masked. */
  secrets: string[];
  /** Internal lists, such as the items and results of loops, by name. */
  lists: Record<string, unknown[]>;
  /** The host's changes that affect other hosts, in order. */
  shared: SharedChange[];
  /** By source host, the number of its shared changes that this host has applied. */
  appliedChangeCounts: Record<string, number>;
}

export type SharedChange =
  | { kind: "host"; name: string; groups: string[]; variables: Variables }
  | { kind: "group"; host: string; group: string; parents: string[] }
  | ({ kind: "facts"; host: string } & VariableChanges)
  /** `clear_host_errors` ran in the play with index `play`. */
  | { kind: "cleared"; play: number; round: number };

export type VariableChanges = Partial<Pick<HostVariables, "facts" | "included" | "values">>;

/** Lists under `lists` replace the earlier ones, and those under `appended` are added to them. */
export interface JournalChange extends Partial<HostVariables> {
  clearFacts?: true;
  appended?: HostVariables["lists"];
}

export const EMPTY_HOST_VARIABLES: HostVariables = {
  facts: {},
  included: {},
  values: {},
  secrets: [],
  lists: {},
  shared: [],
  appliedChangeCounts: {},
};

/** The result shares its unchanged parts with `before`, so neither may be mutated. */
export function applyChange(before: HostVariables, change: JournalChange): HostVariables {
  const { facts, included, values, secrets, lists, appended, shared, appliedChangeCounts } = change;
  return {
    facts: change.clearFacts ? (facts ?? {}) : mergeVariables(before.facts, facts),
    included: mergeVariables(before.included, included),
    values: mergeVariables(before.values, values),
    secrets: secrets ? [...before.secrets, ...secrets] : before.secrets,
    lists: appendLists(lists ? removeEmptyLists({ ...before.lists, ...lists }) : before.lists, appended),
    shared: shared ? [...before.shared, ...shared] : before.shared,
    appliedChangeCounts: mergeVariables(before.appliedChangeCounts, appliedChangeCounts),
  };
}

/** Returns one change with the effect of `first` followed by `second`. It keeps the last value of each variable. */
export function mergeChanges(first: JournalChange, second: JournalChange): JournalChange {
  const retainedAppends = Object.entries(first.appended ?? {}).filter(([name]) => !second.lists?.[name]);
  const combined = applyChange(
    { ...EMPTY_HOST_VARIABLES, ...first },
    { ...second, lists: undefined, appended: undefined },
  );
  const parts = Object.entries({
    ...combined,
    lists: { ...first.lists, ...second.lists },
    appended: appendLists(Object.fromEntries(retainedAppends), second.appended),
  });
  return {
    ...Object.fromEntries(parts.filter(([, part]) => Object.keys(part).length > 0)),
    ...((first.clearFacts ?? second.clearFacts) && { clearFacts: true }),
  };
}

/** The values to store for `variables`. With `hash_behaviour=merge`, a mapping is combined with the one before. */
export function applyHashBehaviour(
  existing: Variables,
  variables: Variables,
  behaviour: HashBehaviour,
): Variables {
  if (behaviour === "replace") return variables;
  const overlap = Object.entries(existing).filter(([name]) => Object.hasOwn(variables, name));
  return combineLayers([Object.fromEntries(overlap), variables], behaviour);
}

function mergeVariables<Mapping extends object>(base: Mapping, overrides: Mapping | undefined): Mapping {
  return overrides ? { ...base, ...overrides } : base;
}

function removeEmptyLists(lists: HostVariables["lists"]): HostVariables["lists"] {
  return Object.fromEntries(Object.entries(lists).filter(([, items]) => items.length > 0));
}

function appendLists(
  lists: HostVariables["lists"],
  appended: HostVariables["lists"] | undefined,
): HostVariables["lists"] {
  if (!appended) return lists;
  const extendedEntries = Object.entries(appended).map(([name, items]) => [
    name,
    [...(lists[name] ?? []), ...items],
  ]);
  return { ...lists, ...Object.fromEntries(extendedEntries) };
}
