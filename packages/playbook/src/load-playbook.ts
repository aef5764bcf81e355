// Reads playbooks into the plan that workers follow.
import { randomUUID } from "node:crypto";
import type { Inventory } from "#ansible/inventory/load";
import { LOCAL_NAMES } from "#ansible/inventory/model/graph";
import { parseLimit, splitPattern } from "#ansible/inventory/model/pattern";
import { HostwaveError, UsageError } from "#core/errors";
import { quoteForMessage } from "#core/files/file-error";
import type { PayloadSource } from "#core/files/payload";
import { PlaybookLoader, type PlayDraft } from "./compiler/loader.ts";
import type { PlaybookInputs, PlaybookOptions } from "./compiler/options.ts";
import { findPlaybook, readPlaybook } from "./compiler/playbook-files.ts";
import type { ParsedPlay } from "./compiler/plays.ts";
import { buildStoredInventory } from "./compiler/snapshot/stored-inventory.ts";
import { checkPlaybook } from "./lint/checks.ts";
import { Explorer } from "./lint/explorer.ts";
import { selectFactSubsets } from "./lint/fact-subsets.ts";
import { sortHosts } from "./plan/host-order.ts";
import { mergeInheritedKeywords } from "./plan/nesting.ts";
import type { Play, PlaybookPlan, StoredInventory } from "./plan/playbook-plan.ts";

export interface LoadedPlaybook {
  /** Its vault values are not yet packed for storing. */
  plan: PlaybookPlan;
  payloads: PayloadSource[];
  /** The plays with their hosts by name. With `loader` and `explorer`, they are the input of outlines. */
  plays: PlayDraft[];
  loader: PlaybookLoader;
  explorer: Explorer;
}

/** Reads and validates the whole playbook. Throws `bad_playbook` with all diagnostics, if there are any. */
export async function loadPlan(inputs: PlaybookInputs, options: PlaybookOptions): Promise<LoadedPlaybook> {
  const loader = new PlaybookLoader(inputs, options);
  const explorer = new Explorer(loader);
  const parsedPlays: ParsedPlay[] = [];
  for (const name of options.playbooks)
    parsedPlays.push(...(await readPlaybook(findPlaybook(name, process.cwd(), loader), loader)));

  const plays: PlayDraft[] = [];
  for (const parsedPlay of parsedPlays) {
    parsedPlay.play.hosts = options.syntaxOnly
      ? []
      : selectPlayHosts(parsedPlay, loader, explorer.found.changesHosts);
    await explorer.explorePlay(parsedPlay.play);
    if (explorer.order.hasStarted) plays.push(parsedPlay.play);
  }
  await explorer.needs.checkPlugins();
  const actionGroups = await resolveActionGroups(loader);
  checkPlaybook(parsedPlays, explorer, loader);
  loader.diagnostics.throwIfAny();
  if (!explorer.order.hasStarted) {
    throw new UsageError(
      `No task is named ${quoteForMessage(options.startAtTask ?? "")}. --list-tasks shows those that a run can start at.`,
    );
  }
  limitFactGathering(explorer);

  const hosts = [...new Set(plays.flatMap((play) => play.hosts))];
  const { snapshot, payloads } = loader.snapshot.finish();
  const { config, inventory, login } = inputs;
  const { changesHosts, sharesChanges, clearsErrors } = explorer.found;
  const indexes = new Map(hosts.map((name, index) => [name, index]));
  const plan: PlaybookPlan = {
    kind: "playbook",
    plays: plays.map((play) => toStoredPlay(play, indexes, options)),
    nodes: loader.nodes,
    roles: loader.roles,
    hosts,
    inventories: buildStoredInventories(hosts, loader, explorer),
    extraVars: inventory.extraVars,
    constants: loader.constants,
    login,
    actionGroups,
    snapshot,
    varsFiles: loader.varsFiles.contents,
    env: explorer.needs.env,
    settings: {
      tags: options.tags,
      skipTags: options.skipTags,
      sharesChanges,
      clearsErrors,
      lateHosts: changesHosts,
      readsOtherHosts: explorer.needs.readsAnyVariable,
      check: options.check ?? false,
      diff: options.diff ?? false,
      verbosity: options.verbosity ?? 0,
      locked: options.locked ?? false,
      hashBehaviour: config.hashBehaviour ?? "replace",
      injectFacts: config.injectFactsAsVars ?? true,
      errorOnMissingHandler: config.errorOnMissingHandler ?? true,
      smartGathering: config.gathering === "smart",
      limit:
        changesHosts && options.limit !== undefined ? parseLimit(options.limit, process.cwd()) : undefined,
      templates: loader.environment.settings,
    },
  };
  const all = new Map(
    [...payloads, ...loader.catalog.listPayloads()].map((payload) => [payload.id, payload]),
  );
  return { plan, payloads: [...all.values()], plays, loader, explorer };
}

/**
 * After a task that changes the inventory, a pattern may name groups that do not exist yet. It is matched again
 * at run time.
 */
function selectPlayHosts({ play, fields }: ParsedPlay, loader: PlaybookLoader, isLate: boolean): string[] {
  const inventory = loader.inventories[play.inventory] as Inventory;
  const { limit, shuffleSeed = randomUUID() } = loader.options;
  const applyOrder = (hosts: string[]): string[] => sortHosts(play.order, hosts, shuffleSeed);
  if (
    !fields.has("hosts") ||
    loader.diagnostics.entries.some(
      ([at]) => at.file === fields.source.file && at.line === fields.getPosition("hosts").line,
    )
  )
    return [];
  if (!isLate) return applyOrder(fields.tryRead("hosts", () => inventory.select(play.pattern, limit)) ?? []);
  const isKnown = (term: string): boolean => {
    const name = term.replace(/^[!&]/, "").replace(/\[.*/, "");
    return (
      /^~|[*?]/.test(name) ||
      inventory.graph.groups.has(name) ||
      inventory.graph.hosts.has(name) ||
      LOCAL_NAMES.has(name)
    );
  };
  const terms = splitPattern(play.pattern);
  const knownTerms = terms.filter(isKnown);
  const isUnion = (term: string): boolean => !/^[!&]/.test(term);
  if (knownTerms.length === 0 || (terms.some(isUnion) && !knownTerms.some(isUnion))) return [];
  try {
    return applyOrder(inventory.select(`${knownTerms.join(",")},`, limit));
  } catch (error) {
    if (error instanceof HostwaveError && error.code === "bad_pattern") return [];
    throw error;
  }
}

function toStoredPlay(
  { included: _, includeDiagnostics: __, ...play }: PlayDraft,
  indexes: Map<string, number>,
  options: PlaybookOptions,
): Play {
  // Under --batches and --batch-per, a failed batch pauses the run, unless --max-fail says otherwise.
  const hasSerial = play.batches !== undefined && !options.batches;
  const isSplit =
    Object.keys(options.batchPer ?? {}).length > 0 ||
    (options.batches && !(play.hosts.length <= Number(options.batches[0])));
  const failedBatchStops = hasSerial || !isSplit;
  return { ...play, hosts: play.hosts.map((name) => indexes.get(name) as number), failedBatchStops };
}

async function resolveActionGroups(loader: PlaybookLoader): Promise<PlaybookPlan["actionGroups"]> {
  const groups: PlaybookPlan["actionGroups"] = {};
  for (const node of loader.nodes) {
    const layers = [
      node.keywords,
      ...(node.kind === "task" && node.call.kind === "include" ? [node.call.apply] : []),
    ];
    for (const key of layers.flatMap(({ moduleDefaults = [] }) =>
      moduleDefaults.flatMap((it) => Object.keys(it)),
    )) {
      if (!key.startsWith("group/") || Object.hasOwn(groups, key)) continue;
      const members = await loader.catalog.findGroupMembers(key.slice("group/".length));
      if (members) groups[key] = [...members];
      else
        loader
          .getFields(node)
          ?.reportError(
            "module_defaults",
            `no installed collection has the action group ${quoteForMessage(key)}`,
          );
    }
  }
  return groups;
}

/** Sets `gather_subset` on implicit fact gathering to the subsets that the templates read. */
function limitFactGathering({ needs, sites }: Explorer): void {
  const subset = selectFactSubsets(needs.readsAnyFact ? "any" : needs.listFacts());
  for (const [task, { nesting }] of sites) {
    if (!task.implicit || task.action !== "gather_facts") continue;
    const hasDefaults = mergeInheritedKeywords(nesting).moduleDefaults.some((it) =>
      Object.keys(it).some((name) => /(setup|gather_facts)$/.test(name)),
    );
    if (!hasDefaults) task.args.unshift({ gather_subset: subset });
  }
}

/** Stores only the inventory variables that some template can read. */
function buildStoredInventories(
  hosts: string[],
  loader: PlaybookLoader,
  { needs, found }: Explorer,
): StoredInventory[] {
  const readsAnyVariable = needs.readsAnyVariable;
  const needsOtherHosts = readsAnyVariable || found.delegates || found.changesHosts;
  const getHostNames = (inventory: Inventory): string[] =>
    needsOtherHosts ? [...new Set([...hosts, ...inventory.graph.hosts.keys(), ...LOCAL_NAMES])] : hosts;
  for (const [inventoryIndex, inventory] of loader.inventories.entries()) {
    for (const host of getHostNames(inventory)) loader.getHostVariables(inventoryIndex, host);
    if (found.changesHosts)
      for (const { variables } of Object.values(inventory.getJoinableGroups()))
        loader.graph.define(variables);
  }
  const loginVariables = loader.graph.listNames().filter((name) => /^(ansible|hostwave)_/.test(name));
  const limitVariables = found.changesHosts ? (loader.options.limitVariables ?? []) : [];
  const retainedVariables = loader.graph.findReachable([
    ...needs.listVariables(),
    ...loginVariables,
    ...limitVariables,
  ]);
  return loader.inventories.map((inventory, inventoryIndex) =>
    buildStoredInventory(inventory, {
      hosts: getHostNames(inventory),
      getVariables: (host) => loader.getHostVariables(inventoryIndex, host),
      shouldKeep: (name) => readsAnyVariable || retainedVariables.has(name),
      hasGroups: readsAnyVariable || found.changesHosts || retainedVariables.has("groups"),
      hasJoinableGroups: found.changesHosts,
    }),
  );
}
