import { readdirSync } from "node:fs";
import { decodeText, EncodingError } from "#core/text/encoding";
import { expandPathGlob } from "#core/text/glob";
import { createSettingError } from "../connect-errors.ts";
import { cachePerTick, createCachedFileReader } from "../file-cache.ts";
import { type Directive, parseDirective } from "./directive.ts";
import { compilePatternList, isLiteral, type Matcher } from "./patterns.ts";

export interface Criterion {
  readonly name: string;
  readonly negated: boolean;
  readonly value: string;
}

/** A `Host` or `Match` block, or the lines before the first of them. */
export interface Block {
  readonly position: number;
  readonly location: string;
  readonly condition: { kind: "host"; matches: Matcher } | { kind: "match"; criteria: Criterion[] };
  readonly directives: Directive[];
}

/**
 * A parsed config file. Blocks with only literal host names are indexed, so that lookups stay fast with one
 * block per host.
 */
class ConfigFile {
  readonly blocks: Block[] = [];
  readonly includes: Directive[] = [];
  readonly hasMatchFinal: boolean;
  readonly #patternBlocks: Block[] = [];
  readonly #byName = new Map<string, Block[]>();

  constructor(text: string, path: string) {
    let block = this.#addBlock({ kind: "match", criteria: [] }, path);
    for (const [index, line] of text.split("\n").entries()) {
      if (/^\s*(#|$)/.test(line)) continue;
      const directive = parseDirective(line, `${path}:${index + 1}`);
      const { keyword, args, location } = directive;
      if (keyword === "host") {
        block = this.#addBlock(
          { kind: "host", matches: compilePatternList(args) },
          location,
          args.every(isLiteral) ? args : undefined,
        );
      } else if (keyword === "match")
        block = this.#addBlock({ kind: "match", criteria: parseCriteria(directive) }, location);
      else block.directives.push(directive);
      if (keyword === "include") this.includes.push(directive);
    }
    this.hasMatchFinal = this.blocks.some((each) => hasCriterion(each, "final"));
  }

  /** The blocks that could apply to `host`, in order. */
  getCandidateBlocks(host: string): readonly Block[] {
    const named = this.#byName.get(host);
    return named
      ? [...this.#patternBlocks, ...named].sort((a, b) => a.position - b.position)
      : this.#patternBlocks;
  }

  #addBlock(condition: Block["condition"], location: string, names?: readonly string[]): Block {
    const block: Block = { position: this.blocks.length, location, condition, directives: [] };
    this.blocks.push(block);
    if (!names) this.#patternBlocks.push(block);
    for (const name of names ?? []) this.#byName.getOrInsert(name, []).push(block);
    return block;
  }
}

export function hasCriterion({ condition }: Block, criterionName: string): boolean {
  return condition.kind === "match" && condition.criteria.some(({ name }) => name === criterionName);
}

export const readConfigFile = createCachedFileReader((content, path) => {
  try {
    return new ConfigFile(decodeText(content), path);
  } catch (error) {
    if (!(error instanceof EncodingError)) throw error;
    throw createSettingError(error.line ? `${path}:${error.line}` : path, error.message);
  }
});

/** Expands an absolute `Include` glob to a sorted list of paths. */
export const expandGlob = cachePerTick((pattern) => expandPathGlob(pattern, listReadableNames));

function listReadableNames(directory: string): string[] {
  try {
    return readdirSync(directory).sort();
  } catch {
    return [];
  }
}

function parseCriteria({ args, location }: Directive): Criterion[] {
  const words = args.flatMap((word) => /^(!?[a-z]+)=(.*)$/i.exec(word)?.slice(1) ?? word);
  const criteria: Criterion[] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const negated = word.startsWith("!");
    const name = word.slice(negated ? 1 : 0).toLowerCase();
    const value = ["all", "canonical", "final"].includes(name) ? "" : words.shift();
    if (value === undefined) throw createSettingError(location, `Match ${name} needs a value.`);
    criteria.push({ name, negated, value });
  }
  return criteria;
}
