import { extname, join, resolve } from "node:path";
import { findFile, requireFile } from "#ansible/files/search";
import { throwBadArguments } from "#ansible/modules/arguments/parse";
import { ArgumentReader } from "#ansible/modules/arguments/reader";
import { combineLayers } from "#ansible/yaml/values";
import { HostwaveError } from "#core/errors";
import type { FileSource } from "#jinja/environment/file-source";
import { compilePythonRegex, findFirstMatch } from "#jinja/python/regex";
import { applyHashBehaviour } from "../../plan/host-variables.ts";
import { buildSearchPath } from "../../plan/nesting.ts";
import type { ControllerAction } from "./controller-action.ts";

const EXTENSIONS = ["yaml", "yml", "json"];
const DIRECTORY_PARAMETERS = [
  "dir",
  "depth",
  "files_matching",
  "ignore_files",
  "extensions",
  "ignore_unknown_extensions",
];

export const includeVars: ControllerAction = {
  parameters: ["file", "name", "hash_behaviour", ...DIRECTORY_PARAMETERS],
  freeForm: "file",
  run(args, { host, position }) {
    const { run } = host;
    const options = new ArgumentReader(args);
    const [file, name] = [options.getString("file"), options.getString("name")];
    if ((file === undefined) === !DIRECTORY_PARAMETERS.some((it) => it in args))
      throwBadArguments("include_vars takes either a file or a dir");
    const { files } = host.environment;
    const search = {
      directories: buildSearchPath(position.nesting, run.plan.roles, host.play.directory),
      subdirectory: "vars",
      files,
    };

    const paths =
      file === undefined
        ? listVarsFiles(resolveVarsDirectory(options, search), options, files, 1)
        : [requireFile(file, search)];
    const behaviour = options.getString("hash_behaviour") === "merge" ? "merge" : "replace";
    const loaded = combineLayers(
      paths.map((path) => run.readVarsFile(path, files)),
      behaviour,
    );
    const named = name === undefined ? loaded : { [name]: loaded };
    const existing = {
      ...host.inventory.getVariableLayers(host.name).reduce((all, it) => Object.assign(all, it), {}),
      ...host.play.vars,
      ...host.variables.included,
    };
    return {
      ansible_facts: applyHashBehaviour(existing, named, behaviour),
      ansible_included_var_files: paths,
    };
  },
};

function resolveVarsDirectory(
  options: ArgumentReader,
  search: Parameters<typeof findFile>[1] & { files: FileSource },
): string {
  const dir = options.getString("dir") ?? throwBadArguments("include_vars needs a dir");
  const found = findFile(dir, search);
  if (found !== undefined && search.files.getStatus(found)?.kind === "directory") return found;
  throw new HostwaveError(
    "file_not_found",
    `${resolve(search.directories[0] ?? "/", dir)} is not a directory`,
  );
}

/** A directory's files come before those of its subdirectories. */
function listVarsFiles(
  directory: string,
  options: ArgumentReader,
  files: FileSource,
  depth: number,
): string[] {
  const matching = compilePythonRegex(options.getString("files_matching") ?? "");
  const unrendered = options.getValue("ignore_files");
  const ignored = (
    typeof unrendered === "string" ? unrendered.split(/\s+/) : (options.getList("ignore_files") ?? [])
  ).map((it) => compilePythonRegex(`${it}$`));
  const extensions = options.getList("extensions") ?? EXTENSIONS;

  const names = files.list(directory);
  const isDirectory = (name: string): boolean => files.getStatus(join(directory, name))?.kind === "directory";
  const fileNames = names.filter((name) => {
    if (
      isDirectory(name) ||
      !findFirstMatch(matching, name) ||
      ignored.some((it) => findFirstMatch(it, name))
    )
      return false;
    if (extensions.includes(extname(name).slice(1))) return true;
    if (options.getBoolean("ignore_unknown_extensions", false)) return false;
    return throwBadArguments(
      `${join(directory, name)} does not end in ${extensions.join(" or ")}. Set ignore_unknown_extensions to skip it`,
    );
  });
  const subdirectories = Number(options.getString("depth") ?? 0) === depth ? [] : names.filter(isDirectory);
  return [
    ...fileNames.map((name) => join(directory, name)),
    ...subdirectories.flatMap((name) => listVarsFiles(join(directory, name), options, files, depth + 1)),
  ];
}
