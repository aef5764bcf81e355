// Lookups that read the controller's files and environment.
import { lstatSync, statSync } from "node:fs";
import { join as joinPath } from "node:path";
import type { Context } from "#jinja/environment/context";
import {
  findFile,
  findMatchingFiles,
  getSearchPath,
  readText,
  requireEnvironment,
  requireFile,
} from "#jinja/environment/file-search";
import { basename, dirname, join } from "#jinja/python/paths";
import { toCamelCase } from "#jinja/syntax/options";
import { type Dict, requireString, toDict, toText } from "#jinja/values/conversion";
import { PyDict } from "#jinja/values/dict";
import { throwTemplateError, Undefined } from "#jinja/values/types";
import { requireLocalAccess } from "../plugins/plugins.ts";
import { isEnabled, type Lookup } from "./request.ts";

const toObject = (dict: unknown): Dict => Object.fromEntries(toDict(dict).entries());

const fileglob: Lookup = ({ terms, context }) =>
  terms
    .flat()
    .map(requireString)
    .flatMap((term) => {
      const directories = term.includes("/")
        ? [findFile(context, "files", dirname(term)) ?? []].flat()
        : getSearchPath(context).flatMap((directory) => [joinPath(directory, "files"), directory]);
      for (const directory of directories) {
        const found = findMatchingFiles(context, joinPath(directory, basename(term)));
        if (found.length > 0) return found;
      }
      return [];
    });

const firstFound: Lookup = ({ terms, options: namedOptions, context, subdirectory = "files" }) => {
  const names = (value: unknown, separators: RegExp): string[] =>
    [value ?? []]
      .flat(8)
      .flatMap((item) => (item instanceof Undefined ? [] : toText(item).split(separators)));
  let options = namedOptions;
  const candidates: string[] = [];
  for (const term of (terms.length > 0 ? terms : [namedOptions.files]).flat(8)) {
    if (term instanceof PyDict) options = { ...namedOptions, ...toObject(term) };
    const [files, paths] = [
      names(term instanceof PyDict ? options.files : term, /[,;]/),
      names(options.paths, /[,:;]/),
    ];
    candidates.push(
      ...(paths.length > 0 ? paths : [""]).flatMap((path) => files.map((file) => join([path, file]))),
    );
  }
  for (const name of candidates) {
    const path = findFile(context, subdirectory, name);
    if (path) return [path];
  }
  return isEnabled(options.skip)
    ? []
    : throwTemplateError(
        `No file was found by first_found, which looked for ${candidates.join(", ") || "none"}`,
      );
};

const template: Lookup = ({ terms, options: { template_vars: variables = {}, ...namedOptions }, context }) =>
  terms.map(requireString).map((name) => {
    const path = requireFile(context, "templates", name);
    const syntax = Object.fromEntries(
      Object.entries(namedOptions).map(([key, value]) => [toCamelCase(key), value]),
    );
    return context.renderFile(readText(context, path), { ...syntax, path, name }, toObject(variables));
  });

export const fileLookups: Record<string, Lookup> = {
  file: ({ terms, options: { lstrip = false, rstrip = true }, context }) =>
    terms.map((name) => {
      const text = readText(context, requireFile(context, "files", requireString(name)));
      const trimmed = isEnabled(lstrip) ? text.trimStart() : text;
      return isEnabled(rstrip) ? trimmed.trimEnd() : trimmed;
    }),
  unvault: ({ terms, context }) =>
    terms.map((name) =>
      context.markSecret(readText(context, requireFile(context, "files", requireString(name)))),
    ),
  fileglob,
  first_found: firstFound,
  template,
  env: ({ terms, options, context }) => {
    const { env } = requireEnvironment(context, "the lookup env");
    const names = terms.map((term) => requireString(term).trim().split(/\s/)[0] ?? "");
    return names.map((name) =>
      typeof env[name] === "string" ? env[name] : "default" in options ? options.default : "",
    );
  },
};

/** A snapshot stores no device numbers, so this reads the file system of the machine that renders the template. */
export function isMountPoint(path: string, context: Context): boolean {
  if (path === "/") return true;
  requireLocalAccess(context, "the test mount");
  try {
    const status = lstatSync(path);
    return !status.isSymbolicLink() && status.dev !== statSync(`${path}/..`).dev;
  } catch {
    return false;
  }
}
