// Walks each play in the order in which it would run. It checks every task, reads what includes can come
// to, and has the files stored that tasks and templates name.

import { type Arguments, throwBadArguments } from "#ansible/modules/arguments/parse";
import { checkArguments, listSelectedModules } from "#ansible/modules/call-arguments";
import { isBuiltinLookup } from "#ansible/templating/render";
import { isTemplate } from "#jinja/environment/scope";
import { isDict } from "#jinja/values/conversion";
import { buildModuleSearch, getLiteralArguments } from "../compiler/calls.ts";
import type { PlaybookLoader, PlayDraft } from "../compiler/loader.ts";
import { hasWildcard } from "../compiler/snapshot/wildcards.ts";
import { tryOrReport } from "../compiler/syntax/diagnostics.ts";
import { parseDeferredArguments } from "../evaluation/arguments.ts";
import { getLookupSubdirectory } from "../evaluation/loop.ts";
import type { ControllerAction } from "../executor/actions/controller-action.ts";
import { getMetaAction } from "../executor/actions/meta.ts";
import { controllerActions } from "../executor/actions/registry.ts";
import { mergeInheritedKeywords } from "../plan/nesting.ts";
import type { Block, Node, NodeId, Task } from "../plan/playbook-plan.ts";
import { matchesTagFilter } from "../plan/tags.ts";
import { Guesser } from "./guess.ts";
import { readTargets } from "./includes.ts";
import { Needs } from "./needs.ts";
import { type Certainty, reportError, reportMissing, type Site } from "./site.ts";
import { readComputedVarsFiles, readIncludedVars, storeTaskFiles } from "./task-files.ts";
import { TaskOrder } from "./task-order.ts";

/** A file that is included from many places is looked at from this many. */
const MAX_VISITS = 25;
const NO_ASYNC = /^(assert|async_status|debug|fail|reboot)$/;
const PACKAGE_MANAGERS = ["apt", "dnf", "dnf5", "yum", "zypper", "apk", "pacman", "pkgng", "homebrew"];

export class Explorer {
  readonly needs: Needs;
  readonly order: TaskOrder;
  /** Every task that was reached, in order, as it was first reached. */
  readonly sites = new Map<Task, Site>();
  /** What the tasks so far do that the run as a whole must allow for. */
  readonly found = { changesHosts: false, sharesChanges: false, clearsErrors: false, delegates: false };
  readonly #loader: PlaybookLoader;
  readonly #visits = new Map<NodeId, number>();
  /** A `meta` may have ended the play, so that what follows is conditional. */
  #mayHaveEnded = false;
  #runsLocally = false;
  /** The included blocks that only a wholly unknown name could come to. */
  readonly #guessed = new Set<NodeId>();

  constructor(loader: PlaybookLoader) {
    this.#loader = loader;
    this.needs = new Needs(loader);
    this.order = new TaskOrder(loader.options.startAtTask);
  }

  async explorePlay(play: PlayDraft): Promise<void> {
    const { options, snapshot, inputs } = this.#loader;
    const isLocal = (host: string): boolean =>
      this.#loader.getHostVariables(play.inventory, host).ansible_connection === "local";
    const locals = play.hosts.filter(isLocal);
    this.#mayHaveEnded = false;
    const certainty = { isConditional: play.hosts.length === 0 && !options.syntaxOnly };
    const root = this.#createSite(play, [play.root], certainty);
    readComputedVarsFiles(root);
    // A host's own settings are read for every job.
    this.needs.recordTemplates(
      { ...root, isGuess: true },
      [],
      this.#loader.graph.listNames().filter((name) => /^(ansible|hostwave)_/.test(name)),
    );
    this.#runsLocally = locals.length > 0 || inputs.login.connection === "local";

    await this.#visitNode(play, [play.root], certainty);
    for (const { task, within } of play.handlers)
      await this.#visitNode(play, [...within, task], {
        isConditional: true,
        isGuess: this.#isGuessed(within),
      });
    snapshot.mayChange ||= this.#runsLocally;
  }

  #isGuessed(within: NodeId[]): boolean {
    return within.some((id) => this.#guessed.has(id));
  }

  #createSite(play: PlayDraft, within: NodeId[], certainty: Certainty): Site {
    const loader = this.#loader;
    const nesting = loader.getNesting(within);
    const { node } = nesting.at(-1) as { node: Node };
    const { when = [], ignoreErrors } = node.keywords;
    return {
      ...{ loader, play, within, nesting, guesser: new Guesser(loader, play, nesting) },
      at: loader.getFields(node)?.getPosition() ?? { file: node.file },
      isGuess: certainty.isGuess,
      isConditional: certainty.isConditional || when.length > 0 || this.#mayHaveEnded,
      mayFail: certainty.mayFail || Boolean(ignoreErrors),
    };
  }

  async #visitNode(play: PlayDraft, within: NodeId[], certainty: Certainty): Promise<void> {
    const site = this.#createSite(play, within, certainty);
    const node = this.#loader.nodes[within.at(-1) as NodeId] as Node;
    if (node.kind === "task") return this.#visitTask(site, node);
    this.needs.recordTemplates(
      { ...site, mayFail: site.mayFail || node.rescue.length > 0 },
      this.#loader.getFields(node)?.templates ?? [],
    );
    return this.#visitChildren(site, node);
  }

  async #visitChildren(site: Site, { block, rescue, always }: Block): Promise<void> {
    const { play, within } = site;
    for (const id of block)
      await this.#visitNode(play, [...within, id], { ...site, mayFail: site.mayFail || rescue.length > 0 });
    for (const id of rescue) await this.#visitNode(play, [...within, id], { ...site, isConditional: true });
    for (const id of always) await this.#visitNode(play, [...within, id], site);
  }

  async #visitTask(reached: Site, task: Task): Promise<void> {
    const { loader, play, nesting } = reached;
    const keywords = mergeInheritedKeywords(nesting);
    if (!this.sites.has(task)) {
      this.sites.set(task, reached);
      this.order.assignPosition(task, reached);
    }
    const isLeftOut = task.skipped || !matchesTagFilter(keywords.tags, loader.options);
    const site = { ...reached, isConditional: reached.isConditional || isLeftOut };

    const lookedUp = this.#recordTemplates(site, task);
    await this.#visitCall(site, task, lookedUp);
    if (task.register) loader.runtimeVariables.add(task.register);
    play.hasFatalTasks ||= Boolean(keywords.anyErrorsFatal || keywords.runOnce);
    this.found.delegates ||= keywords.delegateTo !== undefined;
    this.found.sharesChanges ||= Boolean(keywords.delegateFacts);
    const isLocal = keywords.delegateTo !== undefined || keywords.connection === "local" || this.#runsLocally;
    loader.snapshot.mayChange ||= isLocal && task.call.kind === "module" && !task.implicit;
  }

  #recordTemplates(site: Site, task: Task): string[] {
    const { needs } = this;
    const { loop, args } = task;
    const specs = task.action.endsWith("validate_argument_spec")
      ? getLiteralArguments(task)?.argument_spec
      : undefined;
    const lookedUp = needs.recordTemplates(
      site,
      this.#loader.getFields(task)?.templates ?? [],
      isDict(specs) ? Object.keys(specs) : [],
    );
    needs.checkVault(site, args);
    if (typeof specs === "string") needs.readsAnyVariable = true;
    if (loop?.lookup === undefined) return lookedUp;
    if (isBuiltinLookup(loop.lookup))
      return [
        ...lookedUp,
        ...needs.recordLookup(site, loop.lookup, loop.items, getLookupSubdirectory(task.action)),
      ];
    needs.recordPlugin(site, { kind: "lookup", name: loop.lookup });
    needs.readsAnyVariable = true;
    return lookedUp;
  }

  async #visitCall(site: Site, task: Task, lookedUp: string[]): Promise<void> {
    const { call } = task;
    const at = this.#loader.getFields(task)?.getPosition(task.action) ?? site.at;
    const check = (work: () => void): void => tryOrReport(work, (problem) => reportError(site, problem, at));
    if (
      task.async &&
      (call.kind === "controller" || (call.kind === "module" && NO_ASYNC.test(call.module.name)))
    ) {
      reportError(site, `${task.action} cannot be run with async`);
    }
    switch (call.kind) {
      case "error":
        return (call.error.code === "bad_arguments" ? reportError : reportMissing)(
          site,
          call.error.message,
          at,
        );
      case "controller":
        return check(() =>
          this.#visitControllerAction(site, task, controllerActions[call.name] as ControllerAction, lookedUp),
        );
      case "computed":
        return this.#findComputedModules(site, task, call.modules, lookedUp);
      case "module": {
        const args = getLiteralArguments(task);
        const hasDefaults = mergeInheritedKeywords(site.nesting).moduleDefaults.length > 0;
        if (args && !hasDefaults && !Object.keys(args).some(isTemplate))
          check(() => checkArguments(call.module, args));
        const selected = listSelectedModules(call.module, args ?? {}).flatMap((name) =>
          site.guesser.guessStrings(name),
        );
        if (selected.length > 0) {
          const [loader, collections] = [this.#loader, this.#loader.collectionsByNode.get(task) ?? []];
          const search = buildModuleSearch({ loader, ancestors: site.within, collections });
          call.module = await loader.catalog.addSelectedModules(call.module, selected, search);
        }
        // What a template gives for the arguments as a whole can name any file in the usual folders.
        if (call.module.name === "debug" && isTemplate(String(args?.var ?? "")))
          this.needs.readsAnyVariable = true;
        return check(() =>
          storeTaskFiles(site, call.module, args ?? { src: "{{ ansible_facts }}" }, this.needs, lookedUp),
        );
      }
      case "include":
        for (const { block, isGuess } of await readTargets(site, task, call, lookedUp))
          await this.#visitIncluded(site, task, block, isGuess);
    }
  }

  async #visitIncluded(site: Site, task: Task, block: NodeId, isGuess: boolean): Promise<void> {
    const visits = this.#visits.get(block) ?? 0;
    if (site.within.includes(block) || visits >= (isGuess ? 1 : MAX_VISITS)) return;
    this.#visits.set(block, visits + 1);
    if (isGuess) this.#guessed.add(block);
    const isComputed = task.loop !== undefined || JSON.stringify(task.args).includes("{{");
    const certainty = { isGuess, isConditional: site.isConditional || isComputed, mayFail: site.mayFail };
    await this.#visitNode(site.play, [...site.within, block], certainty);
  }

  #visitControllerAction(site: Site, task: Task, own: ControllerAction, lookedUp: string[]): void {
    const { loader } = site;
    const args = getLiteralArguments(task) ?? {};
    const unknown = Object.keys(args).filter((name) => own.parameters && !own.parameters.includes(name));
    if (unknown.length > 0)
      throwBadArguments(
        `${task.action} does not take ${unknown.join(" or ")}; it takes ${own.parameters?.join(", ")}`,
      );
    own.checkArguments?.(args);

    const meta = own === controllerActions.meta ? getMetaAction(task) : undefined;
    this.#mayHaveEnded ||= meta?.startsWith("end_") ?? false;
    this.found.clearsErrors ||= meta === "clear_host_errors";
    this.found.changesHosts ||= Boolean(own.changesHosts) || this.found.clearsErrors;
    this.found.sharesChanges ||= this.found.changesHosts;
    if (own === controllerActions.include_vars) readIncludedVars(site, args, lookedUp);
    if (own !== controllerActions.set_fact) return;
    for (const [name, value] of Object.entries(args)) {
      loader.runtimeVariables.add(name);
      loader.guesses[name] = value;
    }
  }

  /** The modules that a name which is a template can come to. One made from `ansible_pkg_mgr` is the usual case. */
  async #findComputedModules(
    site: Site,
    task: Task,
    modules: Record<string, unknown>,
    lookedUp: string[],
  ): Promise<void> {
    const { catalog, collectionsByNode, directories } = this.#loader;
    const guessed = site.guesser.guessStrings(task.action);
    for (const name of [
      ...guessed.filter((it) => !hasWildcard(it)),
      ...(guessed.some(hasWildcard) ? PACKAGE_MANAGERS : []),
    ]) {
      const finding = await catalog.find(name, { collections: collectionsByNode.get(task), directories });
      if (finding.kind !== "found") continue;
      modules[name] = finding.module;
      const args = (): Arguments =>
        getLiteralArguments({ args: parseDeferredArguments(task, finding.module) }) ?? {};
      tryOrReport(
        () => storeTaskFiles(site, finding.module, args(), this.needs, lookedUp),
        () => {},
      );
    }
  }
}
