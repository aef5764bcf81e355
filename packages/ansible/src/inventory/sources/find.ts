import { dirname } from "node:path";
import { buffer } from "node:stream/consumers";
import { UsageError } from "#core/errors";
import { FileError, type Warn } from "#core/files/file-error";
import { expandPath } from "#core/files/paths";
import type { AnsibleConfig } from "../../config/config.ts";
import { listFiles, statIfExists } from "../../files/disk.ts";
import { isProgram, type ProgramContext } from "../../files/program.ts";
import { decodeText, readText } from "../../files/text.ts";

const NEVER_INVENTORY = /^(?:\.|(?:group_vars|host_vars|vars_plugins)$)/;
const IGNORED_SUFFIXES = ".pyc .pyo .swp .bak ~ .rpm .md .txt .rst .orig .cfg .retry".split(" ");

/** One inventory source. `name` is an absolute path, "stdin", or the text of a comma-separated host list. */
export type Source =
  | { readonly kind: "script" | "list"; readonly name: string }
  | { readonly kind: "file" | "stdin"; readonly name: string; readonly text: string };

interface Context extends ProgramContext {
  readonly config: AnsibleConfig;
  readonly onWarning: Warn;
}

/** Standard input can be read only once, and a command may load its inventory twice. */
let standardInput: Promise<Buffer> | undefined;

/**
 * Resolves the `-i` arguments to sources, expanding directories. Also returns the directories whose
 * `group_vars/` apply.
 */
export async function findSources(
  names: readonly string[],
  context: Context,
): Promise<{ sources: Source[]; directories: string[] }> {
  const found: Source[][] = [];
  const directories: string[] = [];
  for (const name of names) {
    if (name === "") throw new UsageError("-i is empty. Name an inventory, or leave it out.");
    const path = expandPath(name, context.cwd, context.env);
    const stats = name === "-" ? undefined : statIfExists(path);
    if (stats?.isDirectory()) {
      found.push(listFiles(path, (name) => !isIgnored(name, context.config)).map(loadSource));
      directories.push(path);
    } else if (stats) {
      const source = loadSource(path);
      if (stats.isFile() && source.kind === "file" && !/\S/.test(source.text)) {
        context.onWarning(`${path} is empty, so it adds no hosts.`);
      }
      found.push([source]);
      directories.push(dirname(path));
    } else if (name === "-") found.push([await readStandardInput()]);
    else if (name.includes(",")) found.push([{ kind: "list", name }]);
    else {
      const message = "no such inventory. Check the path; to name a host, put a comma after it.";
      throw new FileError(path, undefined, message, "unreadable_file");
    }
  }
  return { sources: found.flat(), directories };
}

async function readStandardInput(): Promise<Source> {
  if (process.stdin.isTTY) throw new UsageError("-i - reads standard input. Pipe an inventory into it.");
  standardInput ??= buffer(process.stdin);
  const text = decodeText(await standardInput, "stdin");
  if (/\S/.test(text)) return { kind: "stdin", name: "stdin", text };
  throw new FileError("stdin", undefined, "it is empty. Check the command before the pipe.", "bad_inventory");
}

function loadSource(path: string): Source {
  if (statIfExists(path)?.isFile() && isProgram(path)) return { kind: "script", name: path };
  return { kind: "file", name: path, text: readText(path) };
}

function isIgnored(name: string, config: AnsibleConfig): boolean {
  const { ignoreExtensions = IGNORED_SUFFIXES, ignorePatterns = [] } = config;
  return (
    NEVER_INVENTORY.test(name) ||
    ignoreExtensions.some((suffix) => name.endsWith(suffix)) ||
    ignorePatterns.some((pattern) => name.search(pattern) >= 0)
  );
}
