// Walks a template's syntax for what has to be stored with a run, or checked, before it is rendered.
import { type PluginName, stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import { isBuiltin } from "#jinja/filters/registry";
import type { ArgumentList, Expression, FilterCall, Statement, Target } from "#jinja/syntax/ast";
import { isLookupCall } from "#jinja/syntax/expressions";
import { parseSource } from "#jinja/syntax/parse";
import { TemplateSyntaxError } from "#jinja/syntax/tokens";
import { isBuiltinLookup } from "../lookups/registry.ts";

export type { PluginName };

/**
 * What a template may reference. A path or a term is itself a template: `'keys/' ~ user ~ '.pub'` becomes
 * `keys/{{ user }}.pub`, and a list yields one for each item.
 */
export interface TemplateReferences {
  variables: string[];
  /** It reads variables by a computed name, through `vars`, `lookup('vars')` or a Python lookup. */
  readsAnyVariable: boolean;
  /**
   * Built-in lookups, by short name. The terms of those that read files are the files. The filter
   * `fileglob` and tests such as `exists` count as `fileglob`.
   */
  lookups: { name: string; terms: string[] }[];
  envNames: string[];
  /** What it includes, imports and extends. */
  files: string[];
  /** The filters, tests and lookups that are not built in. */
  plugins: PluginName[];
}

const READS_FILES = /^(fileglob|exists|link_exists|vaulted_file|(is_)?(file|link)|directory|is_dir)$/;
/**
 * Filters with an argument that names a filter or a test: the kind of that plugin, and the argument's index.
 */
const PLUGIN_NAME_ARGUMENTS = new Map<string, ["filter" | "test", number]>([
  ["map", ["filter", 0]],
  ["select", ["test", 0]],
  ["reject", ["test", 0]],
  ["selectattr", ["test", 1]],
  ["rejectattr", ["test", 1]],
]);

const getStringLiteral = (node?: Expression): string | undefined =>
  node?.kind === "constant" && typeof node.value === "string" ? node.value : undefined;

const getTargetNames = (target: Target): string[] =>
  Array.isArray(target) ? target.flatMap(getTargetNames) : typeof target === "string" ? [target] : [];

const joinEachPair = (heads: string[], tails: string[], between = ""): string[] =>
  heads.flatMap((head) => tails.map((tail) => head + between + tail));

function getTerms(node: Expression): string[] {
  if (node.kind === "embedded") return [node.template];
  if (node.kind === "list" || node.kind === "tuple") return node.items.flatMap(getTerms);
  if (node.kind === "dict")
    return listCandidatePaths(node.entries.map(([key, value]) => [getStringLiteral(key) ?? "", value]));
  if (node.kind === "conditional") return [node.value, node.otherwise ?? []].flat().flatMap(getTerms);
  if (node.kind === "binary" && (node.operator === "~" || node.operator === "+")) {
    const [left, right] = [getTerms(node.left), getTerms(node.right)];
    return node.left.kind === "list" || node.right.kind === "list"
      ? [...left, ...right]
      : joinEachPair(left, right);
  }
  return [getStringLiteral(node) ?? `{{ ${node.source} }}`];
}

function getOptionTerms(options: ArgumentList["named"], name: string): string[] {
  return options.flatMap(([key, value]) => (key === name ? getTerms(value) : []));
}

/** The paths that `first_found` makes of `files` and `paths`. */
function listCandidatePaths(options: ArgumentList["named"], terms: string[] = []): string[] {
  const [files, paths] = [[...terms, ...getOptionTerms(options, "files")], getOptionTerms(options, "paths")];
  return paths.length > 0 ? joinEachPair(paths, files, "/") : files;
}

function getLookupFiles(lookup: string, terms: string[], options: ArgumentList["named"]): string[] {
  if (lookup === "first_found") return listCandidatePaths(options, terms);
  if (lookup === "password") return terms.map((term) => term.replace(/\s+\w+=.*/s, ""));
  if (lookup !== "ini" && lookup !== "csvfile") return terms;
  const inline = terms.flatMap((term) => /\bfile=((?:\{\{.*?\}\}|\S)+)/.exec(term)?.[1] ?? []);
  const files = [...inline, ...getOptionTerms(options, "file")];
  return files.length > 0 ? files : [`ansible.${lookup.slice(0, 3)}`];
}

class ReferenceCollector {
  readonly references: TemplateReferences = {
    variables: [],
    readsAnyVariable: false,
    lookups: [],
    envNames: [],
    files: [],
    plugins: [],
  };

  /**
   * `part` is any node of the syntax tree. `boundNames` are the names that enclosing loops and macros bind.
   */
  walk(part: unknown, boundNames: string[]): void {
    if (typeof part !== "object" || part === null) return;
    const node = part as Statement | Expression;
    let inner = boundNames;
    if ("parameters" in part)
      inner = [...boundNames, ...(part.parameters as { name: string }[]).map(({ name }) => name)];
    switch (node.kind) {
      case "constant":
        return;
      case "name":
        if (!boundNames.includes(node.name)) this.references.variables.push(node.name);
        if (node.name === "vars") this.references.readsAnyVariable = true;
        break;
      case "embedded":
        this.#visitEmbedded(node.template, boundNames);
        break;
      case "for":
        this.walk(node.items, boundNames);
        inner = [...boundNames, ...getTargetNames(node.target), "loop"];
        break;
      case "extends":
      case "include":
      case "import":
        this.references.files.push(...getTerms(node.file));
        break;
      case "capture":
        for (const filter of node.filters) this.#visitPlugin("filter", filter);
        break;
      case "call":
        if ("callee" in node && node.callee.kind === "name") inner = [...boundNames, node.callee.name];
    }
    for (const child of Object.values(part)) this.walk(child, inner);
    if (node.kind === "filter" || node.kind === "test") this.#visitPlugin(node.kind, node, node.subject);
    else if (node.kind === "call" && "callee" in node && isLookupCall(node.callee))
      this.#visitLookup(node.args);
  }

  #visitEmbedded(template: string, boundNames: string[]): void {
    try {
      this.walk(parseSource(template, "inline").body, boundNames);
    } catch (error) {
      if (!(error instanceof TemplateSyntaxError)) throw error;
    }
  }

  #visitPlugin(kind: "filter" | "test", { name, args }: FilterCall, subject?: Expression): void {
    const { plugins, lookups, envNames } = this.references;
    const short = stripBuiltinPrefix(name);
    if (!isBuiltin(kind, name)) plugins.push({ kind, name });
    if (subject && READS_FILES.test(short)) lookups.push({ name: "fileglob", terms: getTerms(subject) });
    if (short === "expanduser") envNames.push("HOME");
    if (subject && short === "expandvars") envNames.push(...(subject.source.match(/(?<=\$\{?)\w+/g) ?? []));
    const [namedKind, argumentIndex = 0] = PLUGIN_NAME_ARGUMENTS.get(short) ?? [];
    const named = getStringLiteral(args.positional[argumentIndex]);
    if (namedKind && named)
      this.#visitPlugin(namedKind, { name: named, args: { positional: [], named: [] } });
  }

  #visitLookup({ positional: [first, ...rest], named, morePositional }: ArgumentList): void {
    const { references } = this;
    const lookupName = getStringLiteral(first);
    if (!lookupName || !isBuiltinLookup(lookupName)) {
      if (lookupName) references.plugins.push({ kind: "lookup", name: lookupName });
      references.readsAnyVariable = true;
      return;
    }
    const [name, terms] = [
      stripBuiltinPrefix(lookupName),
      rest.concat(morePositional ?? []).flatMap(getTerms),
    ];
    const literals = terms.filter((term) => !term.includes("{{"));
    references.lookups.push({ name, terms: getLookupFiles(name, terms, named) });
    if (name === "vars") references.variables.push(...literals);
    if (name === "varnames" || (name === "vars" && literals.length < terms.length))
      references.readsAnyVariable = true;
    if (name === "inventory_hostnames") references.variables.push("groups");
    if (name === "env") references.envNames.push(...literals);
    else if (terms.some((term) => term.startsWith("~"))) references.envNames.push("HOME");
  }
}

export function collectReferences(body: Statement[]): TemplateReferences {
  const collector = new ReferenceCollector();
  collector.walk(body, []);
  const { variables, envNames, files, plugins } = collector.references;
  return {
    ...collector.references,
    variables: [...new Set(variables)],
    envNames: [...new Set(envNames)],
    files: [...new Set(files)],
    plugins: [...new Map(plugins.map((plugin) => [`${plugin.kind} ${plugin.name}`, plugin])).values()],
  };
}
