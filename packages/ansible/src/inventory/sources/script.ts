import pLimit from "p-limit";
import { FileError, type Warn } from "#core/files/file-error";
import { type ProgramContext, runProgram } from "../../files/program.ts";
import { decodeText } from "../../files/text.ts";
import { parseYaml, type YamlDocument, type YamlOptions } from "../../yaml/document.ts";
import { isMapping, type Mapping } from "../../yaml/values.ts";
import type { Graph } from "../model/graph.ts";
import { readScriptOutput } from "./script-output.ts";

const MAX_CONCURRENT_CALLS = 8;

type Context = ProgramContext & YamlOptions & { readonly onWarning: Warn };

/** Runs an executable inventory with `--list`, then with `--host` for each host if it gave no `_meta`. */
export async function readScript(graph: Graph, path: string, context: Context): Promise<void> {
  const hosts = readScriptOutput(graph, await callScript(path, ["--list"], context), `${path} --list`);
  const limit = pLimit(MAX_CONCURRENT_CALLS);
  // After a failure, the calls that have not begun are dropped.
  await limit
    .map(hosts, async (host) => {
      const output = await callScript(path, ["--host", host.name], context);
      graph.setHostVariables(host, output.value as Mapping);
    })
    .finally(limit.clearQueue);
}

async function callScript(path: string, args: string[], context: Context): Promise<YamlDocument> {
  const line = [path, ...args].join(" ");
  const { stdout, stderr } = await runProgram(path, args, context);
  if (stderr) context.onWarning(`${line}: ${stderr}`);
  const text = decodeText(stdout, line).trimEnd() || (args[0] === "--host" ? "{}" : "");
  const document = /^\s*\{/.test(text) ? parseYaml(text, line, context) : undefined;
  if (document && isMapping(document.value)) return document;
  throw new FileError(line, 1, "the script must print one JSON object, and nothing else.", "bad_inventory");
}
