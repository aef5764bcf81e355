// What a template may come to, as far as that can be told before the run.

import { findTemplates } from "#ansible/templating/check";
import { renderPreservingFloats, runLookup } from "#ansible/templating/render";
import { HostwaveError } from "#core/errors";
import { Pending } from "#jinja/environment/pending";
import { isTemplate, isUnsafe, type Scope } from "#jinja/environment/scope";
import { isDict, mapValues, toText } from "#jinja/values/conversion";
import type { PlaybookLoader, PlayDraft } from "../compiler/loader.ts";
import { WILDCARD } from "../compiler/snapshot/wildcards.ts";
import { buildLoopVariables, getLookupSubdirectory } from "../evaluation/loop.ts";
import { createDataLayer } from "../evaluation/precedence.ts";
import type { Nesting, NestingLevel } from "../plan/nesting.ts";
import type { Loop, Task } from "../plan/playbook-plan.ts";

const MAX_COMBINATIONS = 1000;
const DEEPEST = 20;
const TAG = /\{%.*%\}|\{\{.*?\}\}/gs;
const LONE_VARIABLE = /^\{\{\s*(\w+)\s*\}\}$/;

export class Guesser {
  readonly #loader: PlaybookLoader;
  readonly #play: PlayDraft;
  readonly #nesting: Nesting;

  /** `nesting` ends in the task or block whose templates these are. */
  constructor(loader: PlaybookLoader, play: PlayDraft, nesting: Nesting) {
    this.#loader = loader;
    this.#play = play;
    this.#nesting = nesting;
  }

  /** The texts that it can come to, for any host and any item. `WILD` stands for a part that is not known. */
  guessStrings(template: string): string[] {
    if (!isTemplate(template)) return [template];
    const values = this.createScopes([template]).flatMap((scope) => this.guessValues(template, scope));
    return [
      ...new Set(
        values.flatMap((value) => (value == null || typeof value === "object" ? [] : toText(value))),
      ),
    ];
  }

  /** A variable that some task sets may have any value by then, so such a template gives two guesses. */
  guessValues(written: unknown, scope: Scope): unknown[] {
    const isUncertain = [...this.#findReachableVariables(findTemplates(written))].some((name) =>
      this.#loader.isRuntimeVariable(name),
    );
    return (isUncertain ? [false, true] : [false]).map((distrust) =>
      this.#renderPartially(written, scope, distrust, 0),
    );
  }

  /** Runs a lookup on what is known of its terms, and gives the files that it has looked for. They are stored. */
  findLookupFiles(name: string, terms: unknown, subdirectory?: string): string[] {
    return this.#loader.snapshot.trackAccessedFiles(() => {
      for (const scope of this.createScopes(findTemplates(terms))) {
        for (const value of this.guessValues(terms, scope)) {
          // One term at a time, since most lookups give up at the first file that is missing.
          for (const term of [value].flat(2))
            tryEvaluate(() => runLookup(name, [term], scope, { subdirectory }));
        }
      }
    });
  }

  /** The variables of each host and item that can make a difference to those templates. */
  createScopes(templates: string[]): Scope[] {
    const looping = this.#nesting.flatMap(({ node }) => (node.kind === "task" && node.loop) || []);
    const reached = this.#findReachableVariables(templates);
    for (const { variable, items } of looping.toReversed()) {
      if (reached.has(variable))
        for (const name of this.#findReachableVariables(findTemplates(items))) reached.add(name);
    }
    return this.#findDistinctHosts(reached).flatMap((host) => this.#createHostScopes(host, reached));
  }

  #findReachableVariables(templates: string[]): Set<string> {
    const { graph } = this.#loader;
    return graph.findReachable(templates.flatMap((template) => graph.getUses(template).variables));
  }

  #findDistinctHosts(names: Set<string>): (string | undefined)[] {
    const [loader, { hosts, inventory }] = [this.#loader, this.#play];
    const differing = [...names].filter((name) => loader.graph.isHostSpecific(name));
    if (hosts.length === 0 || differing.length === 0) return [hosts[0]];
    if (differing.some((name) => /^(inventory_hostname|group_names|ansible_host)/.test(name))) return hosts;
    const serializeValues = (host: string): string =>
      JSON.stringify(differing.map((name) => loader.getHostVariables(inventory, host)[name]));
    return [...new Map(hosts.map((host) => [serializeValues(host), host])).values()];
  }

  #createHostScopes(host: string | undefined, names: Set<string>): Scope[] {
    const tryCreateScope = (levels: NestingLevel[]): Scope[] => {
      const scope = tryEvaluate(() => this.#loader.createScope(this.#play, levels, host));
      return scope ? [scope.with(createDataLayer(levels.at(-1)?.loopVariables ?? {}))] : [];
    };
    let variants: NestingLevel[][] = [[]];
    for (const { node } of this.#nesting) {
      variants = variants.slice(0, MAX_COMBINATIONS).flatMap((outer) => {
        const plain = [...outer, { node }];
        if (node.kind !== "task" || !node.loop || !names.has(node.loop.variable)) return [plain];
        const { loop } = node;
        const items = tryCreateScope(plain).flatMap((scope) => this.#guessLoopItems(node, loop, scope));
        return items.map((_, itemIndex) => [
          ...outer,
          { node, loopVariables: buildLoopVariables(loop, items, itemIndex) },
        ]);
      });
    }
    return variants.flatMap(tryCreateScope);
  }

  #guessLoopItems({ action }: Task, { items, lookup }: Loop, scope: Scope): unknown[] {
    return this.guessValues(items, scope).flatMap((terms) => {
      if (lookup === undefined) return Array.isArray(terms) ? terms : [WILDCARD];
      const found = tryEvaluate(() =>
        runLookup(lookup, terms, scope, { subdirectory: getLookupSubdirectory(action) }),
      );
      return JSON.stringify(terms)?.includes(WILDCARD) && lookup !== "items"
        ? [...(found ?? []), WILDCARD]
        : (found ?? [WILDCARD]);
    });
  }

  #renderPartially(written: unknown, scope: Scope, distrust: boolean, depth: number): unknown {
    const renderPart = (part: unknown): unknown => this.#renderPartially(part, scope, distrust, depth + 1);
    if (isUnsafe(written)) return written.__ansible_unsafe;
    if (Array.isArray(written)) return written.map(renderPart);
    if (isDict(written)) return mapValues(written, renderPart);
    if (typeof written !== "string" || !isTemplate(written)) return written;

    const isUntrusted = (name: string): boolean => distrust && this.#loader.isRuntimeVariable(name);
    const whole = [...this.#findReachableVariables([written])].some(isUntrusted)
      ? undefined
      : tryEvaluate(() => renderPreservingFloats(written, scope));
    if (whole !== undefined) return whole;
    const [, name] = LONE_VARIABLE.exec(written) ?? [];
    const layer =
      name === undefined || isUntrusted(name) || depth > DEEPEST ? undefined : scope.findLayer(name);
    if (name !== undefined) return layer?.templated ? renderPart(layer.variables[name]) : WILDCARD;
    return written.replace(TAG, (tag) => (tag === written ? WILDCARD : toText(renderPart(tag) ?? "")));
  }
}

/** Undefined when the answer depends on the run. */
export function tryEvaluate<Value>(workOut: () => Value): Value | undefined {
  try {
    return workOut();
  } catch (error) {
    if (error instanceof Pending) error.ready.catch(() => {});
    else if (!(error instanceof HostwaveError) || error.code === "too_many_files") throw error;
    return undefined;
  }
}
