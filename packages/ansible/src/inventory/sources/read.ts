import { dirname, extname } from "node:path";
import { FileError } from "#core/files/file-error";
import { rejectMarkdownFence } from "../../files/paste-errors.ts";
import { isEncrypted } from "../../files/vault.ts";
import { parseYaml } from "../../yaml/document.ts";
import { isMapping, type Mapping } from "../../yaml/values.ts";
import type { Graph } from "../model/graph.ts";
import type { Source } from "./find.ts";
import { readCommaList, readHostList } from "./host-list.ts";
import { readIni } from "./ini.ts";
import type { PluginContext } from "./plugin.ts";
import { readScript } from "./script.ts";
import { isScriptOutput, readScriptOutput } from "./script-output.ts";
import { readYamlGroups } from "./yaml.ts";

const FIRST_LINE = /^[ \t]*([^\s#;].*)/m;
const YAML_START = /^(?:---|%YAML|\/[/*]|\{|\[\s*(?:["'{]|$)|-\s|[^=#[]+?:(?:\s|$))/;
const INI_MARK = /^[ \t]*(?:\[[^\s\]]+\]|[^\s#]+[ \t]+\w+=)/m;

/**
 * Reads each source into the graph, in order. A plugin such as `constructed` works on the hosts of the
 * sources before it, so Ansible is given every source up to the last one that needs it, in one call.
 */
export async function readSources(graph: Graph, sources: Source[], context: PluginContext): Promise<void> {
  const plugins = sources.filter((source) => needsAnsible(source, context));
  const end = sources.findLastIndex((source) => plugins.includes(source)) + 1;
  if (end > 0) await readThroughAnsible(graph, sources.slice(0, end), plugins, context);
  for (const source of sources.slice(end)) await readSource(graph, source, context);
}

async function readThroughAnsible(
  graph: Graph,
  sources: Source[],
  plugins: Source[],
  context: PluginContext,
): Promise<void> {
  // The leading files are also parsed here, for stricter errors and to set `inventory_file`. Parsing stops at
  // the first script, which may be too slow to run twice. Standard input is always parsed here, because
  // Ansible cannot read it.
  const leadingCount = sources.findIndex((source) => plugins.includes(source) || source.kind === "script");
  const locallyParsed = sources.filter((source, index) => index < leadingCount || source.kind === "stdin");
  for (const source of locallyParsed) await readSource(graph, source, context);

  const { readWithAnsible } = await import("./plugin.ts");
  const names = sources.flatMap(({ kind, name }) => (kind === "stdin" ? [] : name));
  const first = plugins[0] as Source;
  graph.origin = getOriginVariables(first);
  // The listing does not say which of its values came from an encrypted file, so all become secrets.
  graph.isReadingSecrets = sources
    .slice(leadingCount)
    .some((source) => source.kind === "file" && !plugins.includes(source) && isEncrypted(source.text));
  await readWithAnsible(graph, names, first.name, context);
  graph.isReadingSecrets = false;
}

function needsAnsible(source: Source, { vault }: PluginContext): boolean {
  if (source.kind !== "file") return false;
  if (extname(source.name) === ".toml") return true;
  const text = vault.decryptIfEncrypted(source.text, source.name);
  if (!/\bplugin["']?\s*:/.test(text) || !isYaml(source.name, text)) return false;
  return isPluginConfig(parseYaml(text, source.name, { vault }).value);
}

function isPluginConfig(value: unknown): boolean {
  return isMapping(value) && typeof value.plugin === "string";
}

function getOriginVariables({ kind, name }: Source): Mapping {
  return kind === "file" || kind === "script" ? { inventory_file: name, inventory_dir: dirname(name) } : {};
}

async function readSource(graph: Graph, source: Source, context: PluginContext): Promise<void> {
  graph.origin = getOriginVariables(source);
  if ("text" in source) readStoredText(graph, source.text, source.name, context);
  else if (source.kind === "script") await readScript(graph, source.name, context);
  else readCommaList(graph, source.name);
}

function readStoredText(graph: Graph, stored: string, file: string, context: PluginContext): void {
  if (stored.startsWith("#!/")) {
    throw new FileError(file, 1, "this script is not executable. Run chmod +x on it.", "bad_inventory");
  }
  const text = context.vault.decryptIfEncrypted(stored, file);
  rejectMarkdownFence(text, file, "bad_inventory");
  graph.isReadingSecrets = isEncrypted(stored);
  if (isYaml(file, text)) readYaml(graph, text, file, context);
  else if (!readHostList(graph, text, file)) readIni(graph, text, file);
  graph.isReadingSecrets = false;
}

function readYaml(graph: Graph, text: string, file: string, context: PluginContext): void {
  const document = parseYaml(text, file, context);
  const top = isMapping(document.value) ? document.value : {};
  if (isPluginConfig(top)) {
    const message = "Ansible reads an inventory plugin's settings only from a file. Name that file with -i.";
    throw new FileError(file, document.getLine(top, "plugin"), message, "inventory_plugin");
  }
  // A file may list hosts as an array only if it is saved `--list` output. Ansible rejects other arrays too.
  const piped = file === "stdin" && /^\s*\{/.test(text);
  if (piped ? isScriptOutput(top) : "_meta" in top) readScriptOutput(graph, document, file);
  else readYamlGroups(graph, document, file, context.onWarning);
}

/** As in Ansible, only these names may hold YAML, and all but `.json` may hold INI instead. */
function isYaml(name: string, text: string): boolean {
  const startsAsYaml = YAML_START.test(FIRST_LINE.exec(text)?.[1] ?? "");
  switch (extname(name).toLowerCase()) {
    case ".json":
      return true;
    case ".yml":
    case ".yaml":
      return startsAsYaml || !INI_MARK.test(text);
    case "":
      return startsAsYaml;
    default:
      return false;
  }
}
