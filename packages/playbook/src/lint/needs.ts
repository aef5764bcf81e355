// What a playbook's templates read: variables, facts, files, the environment and plugins.
import { dirname } from "node:path";
import { decodeText } from "#ansible/files/text";
import { checkPlugins } from "#ansible/plugins/check-plugins";
import { findSyntaxError, type PluginName, type TemplateReferences } from "#ansible/templating/check";
import { mapLeaves } from "#jinja/values/conversion";
import { Secret } from "#jinja/values/variables";
import type { PlaybookLoader } from "../compiler/loader.ts";
import { compileWildcardPattern, findMatchingPaths, hasWildcard } from "../compiler/snapshot/wildcards.ts";
import { type SourcePosition, tryOrReport } from "../compiler/syntax/diagnostics.ts";
import type { TemplateSource } from "../compiler/syntax/field-reader.ts";
import { buildSearchPath } from "../plan/nesting.ts";
import { reportError, reportMissing, type Site } from "./site.ts";

/** A fact that is named after `ansible_facts`, or as a variable of another host. */
const NAMED_FACT = /\bansible_(?:facts(?:['"]\])?(?:\.get\(\s*['"]|\.|\[\s*['"]))?(\w+)/g;
/** A use of the facts as a whole, or of a fact by a computed name. */
const ANY_FACT =
  /\bansible_facts\b(?!['"]?\]?(\.get\(\s*['"]\w+['"]|\.(?!get\b|items\b|keys\b|values\b)\w|\[\s*['"]\w+['"]\s*\]))|ansible_(['"]|%s|\{)|hostvars(\[[^\]]*\]|\.\w+)?\s*(\}\}|\|)/;

/** A command that a lookup runs on a worker is given the submitter's value of each variable that it names. */
const SHELL_VARIABLE = /\$\{?([A-Za-z_]\w*)/g;

export class Needs {
  readonly env: Record<string, string> = {};
  /** Some template reads variables by a computed name, or those of other hosts. */
  readsAnyVariable = false;
  readonly #loader: PlaybookLoader;
  /** By name, the first task that reads the variable or fact. */
  readonly #readers = new Map<string, Site>();
  readonly #facts = new Set<string>();
  readonly #plugins: { plugin: PluginName; site: Site; at: SourcePosition; variable?: string }[] = [];
  readonly #checked = new Set<string>();

  constructor(loader: PlaybookLoader) {
    this.#loader = loader;
  }

  /** Every variable that some template may read. */
  listVariables(): Set<string> {
    return this.#loader.graph.findReachable(this.#readers.keys());
  }

  /** The facts that some template may read, by their names as variables. */
  listFacts(): string[] {
    const names = [...this.listVariables(), ...this.#facts].filter(
      (name) => name.startsWith("ansible_") && name !== "ansible_facts",
    );
    return [...new Set(names)].filter((name) => !this.#loader.graph.isDefined(name));
  }

  get readsAnyFact(): boolean {
    return this.#facts.has("*");
  }

  getFirstReader(name: string): Site | undefined {
    return this.#readers.get(name);
  }

  /** Checks the texts and the variables that they lead to. Gives the files that their lookups look for. */
  recordTemplates(site: Site, written: readonly TemplateSource[], names: string[] = []): string[] {
    const { graph } = this.#loader;
    const files = written.flatMap((text) => this.#recordTemplate(site, text));
    const direct = written.flatMap(({ text, dialect }) => graph.getUses(text, dialect).variables);
    for (const name of graph.findReachable([...direct, ...names])) {
      if (!this.#readers.has(name)) this.#readers.set(name, site);
      if (name === "hostvars") this.readsAnyVariable = true;
      if (this.#isFirst(site, `open ${name}`)) this.checkVault(site, graph.getValues(name));
      for (const text of graph.getTemplates(name))
        files.push(...this.#recordTemplate(site, { text, dialect: "inline", at: site.at }, name));
    }
    return [...new Set(files)];
  }

  /** `hasOwnMarkers` says that the task has changed the delimiters, so that the text cannot be parsed here. */
  recordTemplateFile(site: Site, file: string, hasOwnMarkers = false, including: string[] = []): void {
    const { snapshot, roles } = this.#loader;
    if (including.includes(file) || snapshot.getStatus(file)?.kind !== "file") return;
    const text = this.#tryRead(site, () => decodeText(snapshot.read(file), file));
    if (text === undefined) return;
    if (hasOwnMarkers) return void this.recordTemplates(site, [], text.match(/[A-Za-z_]\w*/g) ?? []);

    this.recordTemplates(site, [{ text, dialect: "file", at: { file } }]);
    const search = {
      directories: [dirname(file), ...buildSearchPath(site.nesting, roles, site.play.directory)],
      subdirectory: "templates",
    };
    for (const pattern of this.#loader.graph
      .getUses(text, "file")
      .files.flatMap((name) => site.guesser.guessStrings(name))) {
      const inner = { ...site, isGuess: site.isGuess || hasWildcard(pattern) };
      for (const found of findMatchingPaths(pattern, search))
        this.recordTemplateFile(inner, found, false, [...including, file]);
    }
  }

  /** Finds now, and not halfway through the run, a vault value that cannot be opened. */
  checkVault(site: Site, value: unknown): void {
    this.#tryRead(site, () => mapLeaves(value, (leaf) => leaf instanceof Secret && leaf.reveal()));
  }

  /** Notes a filter, test or lookup that is not built in. */
  recordPlugin(site: Site, plugin: PluginName, at = site.at, variable?: string): void {
    this.#plugins.push({ plugin, site, at, variable });
  }

  /** Asks Ansible about all the plugins at once. */
  async checkPlugins(): Promise<void> {
    const getPluginKey = ({ kind, name }: PluginName): string => `${kind} ${name}`;
    const distinct = new Map(this.#plugins.map(({ plugin }) => [getPluginKey(plugin), plugin]));
    if (distinct.size === 0) return;
    const found = await checkPlugins([...distinct.values()], this.#loader.environment);
    const faults = new Map(found.map((fault) => [getPluginKey(fault), fault]));
    for (const { plugin, site, at, variable } of this.#plugins) {
      const fault = faults.get(getPluginKey(plugin));
      // A template may well use it only in a branch that is never taken.
      if (fault?.missingCollection)
        reportMissing({ ...site, isConditional: true }, formatVariableError(variable, fault.problem), at);
      else if (fault) reportError(site, formatVariableError(variable, fault.problem), at);
    }
  }

  #recordTemplate(site: Site, { text, dialect, at }: TemplateSource, variable?: string): string[] {
    const uses = this.#loader.graph.getUses(text, dialect);
    if (
      this.#isFirst(site, variable === undefined ? `${at.file} ${at.line} ${text}` : `${variable} ${text}`)
    ) {
      const getPosition = (line: number | undefined): SourcePosition =>
        dialect === "file" ? { ...at, line } : at;
      const error = findSyntaxError(text, dialect);
      if (error) reportError(site, formatVariableError(variable, error.message), getPosition(error.line));
      for (const plugin of uses.plugins)
        this.recordPlugin(site, plugin, getPosition(findLineNumber(plugin.name, text)), variable);
      this.#recordFacts(site, text, uses);
    }
    for (const pattern of uses.envNames.flatMap((name) => site.guesser.guessStrings(name)))
      this.#captureEnvironment(pattern);
    return uses.lookups.flatMap(({ name, terms }) => this.recordLookup(site, name, terms));
  }

  /** Stores the files that a lookup reads, and gives them. */
  recordLookup(site: Site, name: string, terms: unknown, subdirectory?: string): string[] {
    if (name === "env")
      for (const term of [terms].flat())
        for (const it of site.guesser.guessStrings(String(term))) this.#captureEnvironment(it);
    if (name === "pipe" || name === "lines")
      for (const [, variable = ""] of String(terms).matchAll(SHELL_VARIABLE))
        this.#captureEnvironment(variable);
    if (/^(vars|varnames|inventory_hostnames)$/.test(name)) this.readsAnyVariable = true;
    if (!/^(csvfile|file|fileglob|first_found|ini|password|template|unvault)$/.test(name)) return [];
    // `password` makes its file, so it is run only where it is used. Its file is looked for as any other.
    const files = site.guesser.findLookupFiles(name === "password" ? "file" : name, terms, subdirectory);
    if (name === "template" && this.#isFirst(site, `template ${files}`))
      for (const file of files) this.recordTemplateFile({ ...site, isGuess: true }, file);
    return files;
  }

  #recordFacts(site: Site, text: string, { readsAnyVariable, variables }: TemplateReferences): void {
    this.readsAnyVariable ||= readsAnyVariable;
    if (!readsAnyVariable && !variables.includes("ansible_facts") && !variables.includes("hostvars")) return;
    if (ANY_FACT.test(text)) this.#facts.add("*");
    for (const [, short] of text.matchAll(NAMED_FACT)) {
      this.#facts.add(`ansible_${short}`);
      if (!this.#readers.has(`ansible_${short}`)) this.#readers.set(`ansible_${short}`, site);
    }
  }

  /** Of a name that is wholly unknown, nothing is captured: that would be the whole environment. */
  #captureEnvironment(pattern: string): void {
    const shape = compileWildcardPattern(pattern);
    const names = /\w/.test(pattern) ? Object.keys(process.env).filter((name) => shape.test(name)) : [];
    for (const name of names) this.env[name] = process.env[name] as string;
  }

  /** A check that passes over its findings must not keep a later one from telling them. */
  #isFirst({ mayFail, isGuess }: Site, check: string): boolean {
    const key = `${Boolean(mayFail || isGuess)} ${check}`;
    return !this.#checked.has(key) && Boolean(this.#checked.add(key));
  }

  #tryRead<Value>(site: Site, read: () => Value): Value | undefined {
    return tryOrReport(read, (problem) => reportError(site, problem));
  }
}

function formatVariableError(variable: string | undefined, problem: string): string {
  return variable === undefined ? problem : `the variable ${variable}, which this task reads: ${problem}`;
}

function findLineNumber(part: string, text: string): number | undefined {
  const at = text.indexOf(part);
  return at === -1 ? undefined : text.slice(0, at).split("\n").length;
}
