import type { LookupRequest } from "#jinja/environment/context";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import { toList } from "#jinja/values/conversion";
import { getOwnEntry } from "#jinja/values/signature";
import { callPython } from "../plugins/plugins.ts";
import { dataLookups } from "./data.ts";
import { fileLookups } from "./files.ts";
import { password } from "./password.ts";
import { programLookups } from "./programs.ts";
import type { Lookup } from "./request.ts";
import { tableLookups } from "./tables.ts";

function createPythonLookup(name: string): Lookup {
  return ({ terms, options, context }) => [
    ...toList(callPython({ kind: "lookup", name }, { positional: terms, named: options }, context)),
  ];
}

const lookups: Record<string, Lookup> = {
  ...dataLookups,
  ...fileLookups,
  ...tableLookups,
  ...programLookups,
  password,
  // This lookup reports Ansible's own settings, so it runs in the plugin process.
  config: createPythonLookup("config"),
};

export function isBuiltinLookup(name: string): boolean {
  return Object.hasOwn(lookups, stripBuiltinPrefix(name));
}

/** Whether the lookup `name` reads only its terms and variables. */
export function isSelfContainedLookup(name: string): boolean {
  return Object.hasOwn(dataLookups, stripBuiltinPrefix(name));
}

export function invokeLookup(name: string, request: LookupRequest): unknown[] {
  return (getOwnEntry(lookups, stripBuiltinPrefix(name)) ?? createPythonLookup(name))(request);
}
