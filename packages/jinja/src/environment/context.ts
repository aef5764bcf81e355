import type { Syntax } from "../syntax/options.ts";
import type { Dict } from "../values/conversion.ts";
import { defineCallables } from "../values/signature.ts";
import type { Arguments } from "../values/types.ts";
import type { TemplateEnvironment } from "./environment.ts";
import type { PluginName } from "./plugin-name.ts";

/** The options of the `template` module. A `#jinja2:` header in the file overrides them. */
export interface FileOptions extends Partial<Syntax> {
  /** The template's absolute path, for `include` and its like, and for errors. */
  path?: string;
  /** `src` as the task wrote it, and `dest`: `template_path` and `template_destpath`. */
  name?: string;
  destination?: string;
}

export interface LookupRequest {
  terms: unknown[];
  /** The keyword arguments. */
  options: Dict;
  context: Context;
  /** Set for a `with_` loop: the subdirectory, such as `files`, in which the task's module finds its sources. */
  subdirectory?: string;
}

/** The operations that this package delegates to its caller, because they perform I/O or read Ansible's formats. */
export interface Extensions {
  runLookup(name: string, request: LookupRequest): unknown[];
  /** Calls a filter or a test that is not built in. Without `args`, returns whether the plugin exists. */
  callPlugin(plugin: PluginName, args: Arguments | undefined, context: Context): unknown;
  isMountPoint(path: string, context: Context): boolean;
  parseYaml(text: string): unknown;
  /** Returns the plaintext, or undefined if `text` is not vault-encrypted. */
  decryptVault(text: string, getPassword: () => string): string | undefined;
}

/** The interface through which a filter, a test or a lookup accesses the calling template. */
export interface Context {
  readonly environment: TemplateEnvironment | undefined;
  readonly extensions: Extensions;
  getVariable(name: string): unknown;
  getVariableNames(): string[];
  /** Every variable that can be rendered without running a program, except `hostvars`. */
  getVariablesAsData(): Dict;
  /** Converts plain `data` to template values, without rendering its strings. */
  resolve(data: unknown): unknown;
  renderFile(text: string, options: FileOptions, variables: Dict): unknown;
  /** Records `text` as a secret to mask, and returns it. */
  markSecret(text: string): string;
  isVaulted(text: string): boolean;
}

/** A filter or a test. */
export type Plugin = (subject: unknown, args: Arguments, context: Context) => unknown;

/** Like `defineCallables`, for plugins that need the `Context` as well as their input value. */
export function withContext(
  table: Record<string, (input: { value: unknown; context: Context }, ...args: unknown[]) => unknown>,
): Record<string, Plugin> {
  const entries = Object.entries(defineCallables(table)).map(([name, run]): [string, Plugin] => [
    name,
    (value, args, context) => run({ value, context }, args),
  ]);
  return Object.fromEntries(entries);
}
