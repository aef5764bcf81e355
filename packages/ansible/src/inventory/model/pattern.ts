import { resolve } from "node:path";
import { getErrorMessage, HostwaveError, UsageError } from "#core/errors";
import { quoteForMessage, type Warn } from "#core/files/file-error";
import { compressHostRanges } from "#core/host-list/compress";
import { expandNumberRanges, splitAtCommas } from "#core/host-list/parse";
import { compileGlob } from "#core/text/glob";
import { runWithCpuBudget } from "#core/time/cpu-budget";
import { compilePythonRegex } from "#jinja/python/regex";
import { statIfExists } from "../../files/disk.ts";
import { rejectMarkdownFence } from "../../files/paste-errors.ts";
import { readText } from "../../files/text.ts";
import { parseAddress } from "../syntax/address.ts";

/** What patterns are matched against. */
export interface PatternIndex {
  readonly hosts: ReadonlyMap<string, unknown>;
  readonly groups: ReadonlyMap<string, unknown>;
  getMembers(group: string): readonly string[];
  /** Returns the host that an unlisted name such as `localhost` resolves to. */
  resolveImplicitHost(name: string): string | undefined;
}

/** Matching has a time limit, so that catastrophic backtracking cannot hang a server. */
const MATCH_MILLIS = 1000;
const NAMES_PER_MILLI = 50;
const SUBSCRIPT = /^([^~].*)\[(?:(-?\d+)|(\d+)[:-](\d*))\]$/s;
/** How an alert and the dashboard mark text that they have shortened. */
const ABRIDGED = /…|\[\.\.\. \d+ characters/;

/** Commas separate terms. With none, colons and spaces do, except in an address or a subscript. */
export function splitPattern(text: string): string[] {
  // Alerts put zero-width spaces into host names, so that a chat does not link them.
  const pattern = text.replaceAll("\u200b", "");
  const listed = splitAtCommas(pattern);
  const terms =
    listed.length > 1 || parseAddress(pattern) ? listed : (pattern.match(/(?:[^\s:[\]]|\[[^\]]*\])+/g) ?? []);
  return terms.map((term) => term.trim()).filter(Boolean);
}

/** The terms of a `--limit`, with each `@file` replaced by its lines. */
export function parseLimit(limit: string, cwd: string): string[] {
  // A file's name may hold spaces and colons, which would otherwise end it.
  const isOneFile = limit[0] === "@" && statIfExists(resolve(cwd, limit.slice(1)))?.isFile();
  const terms = (isOneFile ? [limit] : splitPattern(limit)).flatMap((term) =>
    term[0] === "@" ? readLimitFile(resolve(cwd, term.slice(1))) : term,
  );
  if (terms.length === 0)
    throw new UsageError("--limit is empty. Name some hosts, or leave it out to mean all.");
  return terms;
}

function readLimitFile(path: string): string[] {
  return parseLimitFile(readText(path), path);
}

export function parseLimitFile(text: string, path: string): string[] {
  rejectMarkdownFence(text, path, "bad_pattern");
  const lines = text.split("\n");
  const terms = lines
    .flatMap((line) => splitAtCommas(line.replace(/(^|\s)#.*/, "")))
    .map((term) => term.trim())
    .filter(Boolean);
  if (terms.length === 0) throw new HostwaveError("bad_pattern", `The limit file ${path} names no hosts.`);
  return terms;
}

/** Unions first, then every `&`, then every `!`, whatever order they were written in. */
export function matchTerms(inventory: PatternIndex, terms: string[], warn: Warn): string[] {
  // One group lists no host twice, and so needs no set, which for a million hosts takes 80 MB to build.
  const [only = ""] = terms;
  if (terms.length === 1 && /^\w+$/.test(only) && inventory.groups.has(only) && !inventory.hosts.has(only))
    return [...inventory.getMembers(only)];
  const unions = terms.filter((term) => term[0] !== "&" && term[0] !== "!");
  const selected = new Set<string>();
  for (const term of unions.length > 0 ? unions : ["all"]) {
    const hosts = inventory.hosts.has(term) ? [term] : matchTerm(inventory, term, warn);
    if (!hosts) warn(`No host or group matches ${quoteForMessage(term)}.`);
    for (const host of hosts ?? []) selected.add(host);
  }
  for (const term of terms) {
    if (term[0] === "!") for (const host of matchFilter(inventory, term, warn)) selected.delete(host);
    if (term[0] !== "&") continue;
    const retained = new Set(matchFilter(inventory, term, warn));
    for (const host of selected) if (!retained.has(host)) selected.delete(host);
  }
  return [...selected];
}

/**
 * Matches a `!` or `&` term. An unknown name is an error, because a mistyped exclusion would select the hosts
 * that it should exclude.
 */
function matchFilter(inventory: PatternIndex, term: string, warn: Warn): readonly string[] {
  const name = term.slice(1);
  const hosts = matchTerm(inventory, name, warn);
  if (hosts) return hosts;
  if (!isWildcard(SUBSCRIPT.exec(name)?.[1] ?? name)) {
    const message = `No host or group is named ${quoteForMessage(name)}, in ${quoteForMessage(term)}.`;
    throw new HostwaveError("bad_pattern", `${message} Check its spelling, or remove it.`);
  }
  warn(`No host or group matches ${quoteForMessage(name)}.`);
  return [];
}

/** Undefined when the term names nothing, which is not the same as naming an empty group. */
function matchTerm(inventory: PatternIndex, term: string, warn: Warn): readonly string[] | undefined {
  if (ABRIDGED.test(term)) {
    const advice = '"hostwave results RUN --list-hosts" prints all of it.';
    throw new HostwaveError(
      "bad_pattern",
      `The host list is abridged at ${quoteForMessage(term)}. ${advice}`,
    );
  }
  const names = /\[\d+[,-]/.test(term) ? expandNumberRanges(term) : [];
  const listed = names.filter((name) => inventory.hosts.has(name));
  // `compressHostRanges` writes a comma or zero padding in every range, so such a term is a host list if it
  // names hosts.
  const isHostList = /\[(0\d|[\d-]+,)/.test(term);
  if (listed.length === 0) return matchAnsibleTerm(inventory, term);
  const matched = (!isHostList && matchAnsibleTerm(inventory, term)) || [];
  if (matched.length > 0) {
    // `web[0-1]` is only a subscript where the first host is web1.
    if (listed[0] !== names[0] || new Set(matched).symmetricDifference(new Set(listed)).size === 0)
      return matched;
    const syntax = SUBSCRIPT.test(term) ? "subscript" : "glob";
    throw new HostwaveError(
      "bad_pattern",
      `${quoteForMessage(term)} is ambiguous. As a host list it selects ${compressHostRanges(listed)}, and as an Ansible ${syntax} ${compressHostRanges(matched)}. Write one of those instead.`,
    );
  }
  if (listed.length < names.length)
    warn(
      `No host matches ${quoteForMessage(compressHostRanges(names.filter((name) => !inventory.hosts.has(name))))}.`,
    );
  return listed;
}

function matchAnsibleTerm(inventory: PatternIndex, term: string): readonly string[] | undefined {
  const [, name = term, index, from, to] = SUBSCRIPT.exec(term) ?? [];
  const hosts = isWildcard(name) ? matchWildcard(inventory, name) : matchName(inventory, name);
  if (!hosts?.length || name === term) return hosts;
  // Ansible reads an end of 0 as no end at all: [2:0] is [2].
  if (to === "" || Number(to) > 0) return hosts.slice(Number(from), to ? Number(to) + 1 : undefined);
  const host = hosts.at(Number(index ?? from));
  if (host !== undefined) return [host];
  const message = `${quoteForMessage(term)} is out of range: ${quoteForMessage(name)} has ${hosts.length} hosts, counted from 0.`;
  throw new HostwaveError("bad_pattern", message);
}

function isWildcard(name: string): boolean {
  return /^~|[*?[]/.test(name);
}

function matchName(inventory: PatternIndex, name: string): readonly string[] | undefined {
  if (inventory.groups.has(name)) {
    const alsoHost = name.includes(".") && inventory.hosts.has(name);
    return alsoHost ? [...inventory.getMembers(name), name] : inventory.getMembers(name);
  }
  const host = inventory.hosts.has(name) ? name : inventory.resolveImplicitHost(name);
  return host === undefined ? undefined : [host];
}

/** Matches groups first, then hosts. Duplicates are kept, because Ansible's subscripts count them. */
function matchWildcard(inventory: PatternIndex, wildcard: string): string[] | undefined {
  const expression = compileWildcard(wildcard);
  const matches = (names: Iterable<string>): string[] =>
    [...names].filter((name) => name.search(expression) === 0);
  const millis = MATCH_MILLIS + inventory.hosts.size / NAMES_PER_MILLI;
  const found = runWithCpuBudget(
    millis,
    () => [matches(inventory.groups.keys()), matches(inventory.hosts.keys())] as const,
  );
  if (!found)
    throw new HostwaveError(
      "bad_pattern",
      `${quoteForMessage(wildcard)} takes too long to match. Simplify it.`,
    );
  const [groups, hosts] = found.result;
  if (groups.length + hosts.length === 0) return undefined;
  const members: string[] = [];
  for (const group of groups) for (const host of inventory.getMembers(group)) members.push(host);
  return members.concat(hosts);
}

function compileWildcard(wildcard: string): RegExp {
  try {
    return wildcard[0] === "~"
      ? compilePythonRegex(wildcard.slice(1), { anchor: "match" })
      : compileGlob(wildcard);
  } catch (error) {
    throw new HostwaveError(
      "bad_pattern",
      `${quoteForMessage(wildcard)} is not a valid pattern (${getErrorMessage(error)}).`,
    );
  }
}

/** Applies a `--limit` to the hosts of a stored run, without an inventory. Preserves their order. */
export function limitHosts(
  limit: string,
  hosts: readonly { name: string; groups: readonly string[] }[],
  { cwd = process.cwd(), onWarning = () => {} }: { cwd?: string; onWarning?: Warn } = {},
): string[] {
  const names = hosts.map((host) => host.name);
  const groups = new Map<string, string[]>([
    ["all", names],
    ["ungrouped", []],
  ]);
  for (const host of hosts) {
    for (const group of host.groups) {
      if (!groups.has(group)) groups.set(group, []);
      if (group !== "all") groups.get(group)?.push(host.name);
    }
  }
  const inventory: PatternIndex = {
    hosts: new Map(hosts.map((host) => [host.name, host])),
    groups,
    getMembers: (group) => groups.get(group) ?? [],
    resolveImplicitHost: () => undefined,
  };
  const retained = new Set(matchTerms(inventory, parseLimit(limit, cwd), onWarning));
  return names.filter((name) => retained.has(name));
}
