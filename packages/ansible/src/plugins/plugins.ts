// Calls filters, tests and lookups that are written in Python, from collections or from the run's project.

import { hash } from "node:crypto";
import { join } from "node:path";
import { HostwaveError } from "#core/errors";
import type { Context } from "#jinja/environment/context";
import type { TemplateEnvironment } from "#jinja/environment/environment";
import { type ExternalCalls, PROGRAM_TIME_LIMIT_SECONDS } from "#jinja/environment/external-calls";
import { requireEnvironment } from "#jinja/environment/file-search";
import type { PluginName } from "#jinja/environment/plugin-name";
import { TIME_LIMIT_SECONDS } from "#jinja/limits/limits";
import { parseJson, toJson } from "#jinja/python/json";
import type { PyDict } from "#jinja/values/dict";
import { type Arguments, throwTemplateError } from "#jinja/values/types";
import { findAnsible, type Installation } from "../installation/installation.ts";
import { buildProgramEnvironment, type PythonSetup, queryPython } from "./python-process.ts";

let installation: Installation | undefined;

export function requireLocalAccess(context: Context, feature: string): ExternalCalls {
  const { external } = requireEnvironment(context, feature);
  return external?.options.allowLocal
    ? external
    : throwTemplateError(`${feature} runs on the worker's own machine. Start the worker with --allow-local`);
}

export function describeUnknownPlugin({ kind, name }: PluginName): string {
  return `there is no ${kind} named "${name}"`;
}

/** Returns the base64 source of each project plugin, keyed by `KIND/DIRECTORY_INDEX/FILE_NAME`. */
function readProjectPlugins({ files, settings }: TemplateEnvironment): Record<string, string> {
  const sources: Record<string, string> = {};
  for (const kind of ["filter", "test", "lookup"] as const) {
    const projectDirectories = (settings.pluginRoots ?? []).map((root) => join(root, `${kind}_plugins`));
    const directories = [...projectDirectories, ...(settings.pluginDirectories?.[kind] ?? [])];
    for (const [index, directory] of directories
      .filter((path) => files.getStatus(path)?.kind === "directory")
      .entries()) {
      for (const name of files.list(directory).filter((entry) => entry.endsWith(".py"))) {
        sources[`${kind}/${index}/${name}`] = files.read(join(directory, name)).toString("base64");
      }
    }
  }
  return sources;
}

function buildPythonSetup(
  python: string,
  environment: TemplateEnvironment,
  allowLocal: boolean,
): PythonSetup {
  // Without --allow-local, no setting of the run may influence which code Python loads.
  const { configFile, collectionPaths, pluginRoots = [] } = allowLocal ? environment.settings : {};
  const captured = allowLocal ? environment.env : {};
  const collections = [...pluginRoots.map((root) => join(root, "collections")), ...(collectionPaths ?? [])];
  const initMessage = { sources: allowLocal ? readProjectPlugins(environment) : {}, configFile, collections };
  const id = hash("sha256", JSON.stringify([python, initMessage, captured]));
  return { id, python, initMessage, env: buildProgramEnvironment(captured) };
}

/** Returns the plugin process's response, or undefined if Ansible is not installed. May throw `Pending`. */
export function queryAnsible(
  request: object,
  environment: TemplateEnvironment,
  external: ExternalCalls,
): PyDict | undefined {
  installation ??= external.callAsync(["ansible"], () => findAnsible());
  if (!installation) return undefined;
  const { python } = installation;
  const setup = external.callOnce(["setup"], () =>
    buildPythonSetup(python, environment, external.options.allowLocal),
  );
  return parseJson(queryPython(setup, request)) as PyDict;
}

/**
 * Calls `plugin`, or without `args` returns whether it exists. The input of a filter or a test is the first
 * positional argument.
 */
export function callPython(plugin: PluginName, args: Arguments | undefined, context: Context): unknown {
  const { kind, name } = plugin;
  const { environment } = context;
  if (!environment?.external)
    return throwTemplateError(
      `${describeUnknownPlugin(plugin)} among the built-in ones, and this template may not use other plugins`,
    );
  const isLookup = kind === "lookup";
  const external = isLookup ? requireLocalAccess(context, `the lookup ${name}`) : environment.external;
  const sendRequest = (): PyDict | undefined => {
    const variables = isLookup ? context.getVariablesAsData() : undefined;
    // A filter or a test is CPU-bound, so it has the same CPU limit as a template.
    const limits = { seconds: PROGRAM_TIME_LIMIT_SECONDS, cpuSeconds: isLookup ? 0 : TIME_LIMIT_SECONDS };
    return queryAnsible({ ...plugin, ...args, variables, ...limits }, environment, external);
  };
  const reply = isLookup ? external.callOnce([name, toJson(args)], sendRequest) : sendRequest();
  if (!args) return reply?.has("value") ?? false;
  if (!reply)
    return throwTemplateError(
      `the ${kind} ${name} is not built in, and there is no Ansible on this machine to run it`,
    );
  if (reply.has("value")) return reply.get("value");
  if (reply.has("undefined")) throw new HostwaveError("undefined_variable", String(reply.get("undefined")));
  if (reply.has("error")) return throwTemplateError(`the ${kind} ${name} failed: ${reply.get("error")}`);
  if (reply.has("collection"))
    return throwTemplateError(describeMissingCollection(plugin, String(reply.get("collection"))));
  const hint = external.options.allowLocal
    ? ""
    : ". A worker loads a playbook's own plugins only with --allow-local";
  return throwTemplateError(describeUnknownPlugin(plugin) + hint);
}

export function describeMissingCollection({ kind, name }: PluginName, collection: string): string {
  return `the ${kind} ${name} needs the collection ${collection}. Install it with "ansible-galaxy collection install ${collection}"`;
}
