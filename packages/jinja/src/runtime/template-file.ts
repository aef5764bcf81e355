// The variables and the include path of a template file.
import { hostname, userInfo } from "node:os";
import { dirname, join } from "node:path";
import type { Context, FileOptions } from "../environment/context.ts";
import type { TemplateSettings } from "../environment/environment.ts";
import { getSearchPath, requireEnvironment } from "../environment/file-search.ts";
import type { Layer, Scope } from "../environment/scope.ts";
import { DateTime } from "../python/datetime.ts";

/** A snapshot has no modification times. A fixed one also keeps the output the same in every run. */
const FIXED_MTIME = DateTime.fromEpochSeconds(0, true);

export function buildTemplateVariables(
  options: FileOptions,
  scope: Scope,
  settings?: TemplateSettings,
): Layer[] {
  const variables = {
    template_path: options.name ?? options.path ?? null,
    template_fullpath: options.path ?? null,
    template_destpath: options.destination ?? null,
    template_host: () => settings?.controller?.host ?? hostname(),
    template_uid: () => settings?.controller?.user ?? userInfo().username,
    template_mtime: FIXED_MTIME,
    template_run_date: () => DateTime.fromEpochSeconds(Date.now() / 1000),
  };
  const fileLayer = { variables, templated: false };
  if (scope.findLayer("ansible_managed")) return [fileLayer];
  return [
    fileLayer,
    { variables: { ansible_managed: () => formatManagedText(settings?.ansibleManaged) }, templated: true },
  ];
}

/** The `ansible_managed` setting is a Python format string that may contain `strftime` codes. */
function formatManagedText(format = "Ansible managed"): string {
  const fields: Record<string, string> = {
    host: "template_host",
    uid: "template_uid",
    file: "template_path",
  };
  const text = format.replace(/\{\{|\}\}|\{(host|uid|file)\}/g, (fullMatch, field?: string) =>
    field ? `{{ ${fields[field]} }}` : fullMatch.charAt(0),
  );
  return FIXED_MTIME.format(text);
}

export function getIncludePath(context: Context, templatePath: string | undefined): string[] {
  const directories = [...getSearchPath(context), ...(templatePath ? [dirname(templatePath)] : [])];
  return directories.flatMap((directory) => [join(directory, "templates"), directory]);
}

export function findIncluded(context: Context, names: string[], directories: string[]): string | undefined {
  const { files } = requireEnvironment(context, "an included template");
  // As in Jinja, a name cannot escape `directories`.
  return names
    .filter((name) => !name.split("/").includes(".."))
    .flatMap((name) => directories.map((directory) => join(directory, name)))
    .find((path) => files.getStatus(path)?.kind === "file");
}
