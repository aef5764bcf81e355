// Finds playbooks, and reads their plays with those of the playbooks that they import.
import { dirname, join, resolve } from "node:path";
import { statIfExists } from "#ansible/files/disk";
import { renderText } from "#ansible/templating/render";
import { HostwaveError } from "#core/errors";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import type { Keywords } from "../plan/playbook-plan.ts";
import type { PlaybookLoader } from "./loader.ts";
import { type ParsedPlay, readPlay } from "./plays.ts";
import type { FieldReader } from "./syntax/field-reader.ts";
import { rejectUnreadKeys } from "./syntax/keywords.ts";

const CONVENTIONAL_DIRECTORIES = [
  "tasks",
  "handlers",
  "vars",
  "files",
  "templates",
  "filter_plugins",
  "test_plugins",
  "lookup_plugins",
];

/** `importKeywords` are those of the enclosing `import_playbook`. `importStack` lists the importing files. */
export async function readPlaybook(
  file: string,
  loader: PlaybookLoader,
  importKeywords: Keywords = {},
  importStack: string[] = [],
): Promise<ParsedPlay[]> {
  if (importStack.includes(file)) throw new HostwaveError("import_loop", `${file} imports itself`);
  const list = loader.readList(file, "play", loader.diagnostics);
  if (list.length === 0)
    loader.diagnostics.add({ file }, "there is no play here. A playbook is a list of plays.");
  loader.addDirectory(dirname(file), CONVENTIONAL_DIRECTORIES);
  const plays: ParsedPlay[] = [];
  for (const fields of list) {
    const key = fields.getUnreadKeys().find((name) => stripBuiltinPrefix(name) === "import_playbook");
    plays.push(
      ...(key
        ? await readImport(fields, key, loader, importKeywords, [...importStack, file])
        : [await readPlay(fields, loader, importKeywords)]),
    );
  }
  return plays;
}

async function readImport(
  fields: FieldReader,
  key: string,
  loader: PlaybookLoader,
  importKeywords: Keywords,
  importStack: string[],
): Promise<ParsedPlay[]> {
  const directory = dirname(fields.source.file);
  const [path = ""] = [fields.readString(key), fields.readString("name")];
  const keywords = {
    tags: [...(importKeywords.tags ?? []), ...fields.readStrings("tags")],
    when: [...(importKeywords.when ?? []), ...fields.readConditions("when")],
    vars: { ...importKeywords.vars, ...fields.readVariables("vars") },
  };
  rejectUnreadKeys(fields, "import_playbook");
  try {
    const scope = loader.createScope(
      { vars: keywords.vars, varsFiles: [], directory, inventory: 0, publicRoles: [] },
      [],
    );
    return await readPlaybook(
      findPlaybook(renderText(path, scope), directory, loader),
      loader,
      keywords,
      importStack,
    );
  } catch (error) {
    return loader.diagnostics.addError(fields.getPosition(key), error) ?? [];
  }
}

/** A playbook's file, from its path or from its name in a collection. */
export function findPlaybook(name: string, directory: string, loader: PlaybookLoader): string {
  const [, collection, rest = ""] =
    (!statIfExists(resolve(directory, name)) && /^(\w+\.\w+)\.([\w.]+?)(?:\.ya?ml)?$/.exec(name)) || [];
  const root = collection && loader.findCollection(collection, directory);
  const inCollection = root
    ? [".yml", ".yaml"].map((it) => join(root, "playbooks", ...rest.split(".")) + it)
    : [];
  return inCollection.find((file) => statIfExists(file)) ?? resolve(directory, name);
}
