// Reads a role into a block that holds its dependencies and then its own tasks.
import { hash } from "node:crypto";
import { extname, join, relative } from "node:path";
import { statIfExists } from "#ansible/files/disk";
import type { ArgumentReader } from "#ansible/modules/arguments/reader";
import { renderText } from "#ansible/templating/render";
import { readYamlFile } from "#ansible/yaml/document";
import { combineLayers, describeType, isMapping } from "#ansible/yaml/values";
import { readVarsFile } from "#ansible/yaml/vars-file";
import { HostwaveError } from "#core/errors";
import { isTemplate, toUnsafeText } from "#jinja/environment/scope";
import { isDict, mapLeaves } from "#jinja/values/conversion";
import type { Variables } from "#jinja/values/variables";
import type { Block, Keywords, NodeId, Role } from "../plan/playbook-plan.ts";
import { addHandlers } from "./handlers.ts";
import { enterImport, enterNode, type ReadContext } from "./loader.ts";
import { findRole, type RoleLocation } from "./role-search.ts";
import { listFilesRecursively } from "./snapshot/wildcards.ts";
import { FieldReader } from "./syntax/field-reader.ts";
import { readTaskKeywords } from "./syntax/keywords.ts";
import { createTask, readTaskFile } from "./tasks.ts";

const EXTENSIONS = [".yml", ".yaml", ".json"];

interface RoleRequest {
  name: string;
  /** The files to load instead of `main`. */
  from?: Partial<Record<"tasks" | "vars" | "defaults" | "handlers", string>>;
  keywords?: Keywords;
  params?: Variables;
  fields?: FieldReader;
  /** Whether the whole play sees its defaults and variables. */
  isPublic?: boolean;
  allowDuplicates?: boolean;
  shouldValidate?: boolean;
  /** Set for `include_role` and `import_role`, which are never deduplicated against an entry of `roles`. */
  isTask?: boolean;
}

/** The entries of a play's `roles`, or of a role's `dependencies`. */
export async function readRoleList(
  parent: FieldReader,
  key: "roles" | "dependencies",
  context: ReadContext,
): Promise<NodeId[]> {
  const { loader, play, diagnostics } = context;
  const list = parent.readRaw(key) ?? [];
  if (!Array.isArray(list))
    return parent.reportError(key, `${key} must be a list, and is ${describeType(list)}`) ?? [];
  const ids: NodeId[] = [];
  for (const [index, entry] of list.entries()) {
    const fields = new FieldReader(parent.source, isMapping(entry) ? entry : { role: entry });
    try {
      const name =
        fields.readString("role") ?? fields.readString("name") ?? parseRoleSource(fields.readString("src"));
      const keywords = readTaskKeywords(fields);
      fields.readRaw("collections");
      const params = Object.fromEntries(fields.getUnreadKeys().map((it) => [it, fields.readRaw(it) ?? null]));
      const rendered = renderText(name, loader.createScope(play, loader.getNesting(context.ancestors)));
      const isPublic = key === "roles" && !loader.config.privateRoleVars;
      ids.push(await readRole({ name: rendered, keywords, params, fields, isPublic }, context));
    } catch (error) {
      diagnostics.addError(
        { file: parent.source.file, line: parent.source.document.getLine(list, index) },
        error,
      );
    }
  }
  return ids;
}

/** The role that `import_role` or `include_role` names. */
export function readRoleOfTask(args: ArgumentReader, context: ReadContext, isImport = true): Promise<NodeId> {
  const getFileName = (kind: string): string | undefined => args.getString(`${kind}_from`) || undefined;
  const request: RoleRequest = {
    name: args.getString("name") ?? "",
    from: {
      tasks: getFileName("tasks"),
      vars: getFileName("vars"),
      defaults: getFileName("defaults"),
      handlers: getFileName("handlers"),
    },
    isPublic: args.getBoolean("public", isImport && !context.loader.config.privateRoleVars),
    allowDuplicates: args.getBoolean("allow_duplicates", true),
    shouldValidate: args.getBoolean("rolespec_validate", true),
    isTask: true,
  };
  return readRole(request, context);
}

async function readRole(request: RoleRequest, outer: ReadContext): Promise<NodeId> {
  const { loader, play } = outer;
  const { from = {}, params = {}, fields } = request;
  const { vars = {}, ...keywords } = request.keywords ?? {};
  const location = findRole(request.name, outer);
  const meta = readRoleMeta(location, "main", outer);
  const role = loadRole(location, from, outer);
  loader.addDirectory(role.path, ["."]);
  for (const variables of [params, vars]) loader.graph.define(variables);

  const { id, block } = loader.addBlock(
    fields?.source.file ?? join(role.path, "tasks/main.yml"),
    keywords,
    fields,
  );
  block.role = { role: loader.roles.push(role) - 1, params, vars };
  const after = outer.isIncluded ? id : undefined;
  if (request.isPublic) play.publicRoles.push({ role: block.role.role, after });
  const collections = [...(role.collection ? [role.collection] : []), ...meta.readStrings("collections")];
  const context = {
    ...enterNode(enterImport(outer, `${role.path}\n${from.tasks}`), id),
    collections,
    isHandler: false,
  };

  block.block = await readRoleList(meta, "dependencies", context);
  role.dependencies = block.block.flatMap((child) => {
    const index = (loader.nodes[child] as Block).role?.role as number;
    return [...(loader.roles[index] as Role).dependencies, index];
  });

  const taskBlock = loader.addBlock(block.file);
  block.block.push(taskBlock.id);
  if (!(request.allowDuplicates ?? meta.readLiteralBoolean("allow_duplicates")))
    taskBlock.block.once = computeRoleKey(role, request, outer);
  if (request.shouldValidate ?? true)
    taskBlock.block.block.push(...addValidationTask(role, request, meta, context));
  const [tasks] = findRoleFiles(role, "tasks", from.tasks);
  if (tasks) await readTaskFile(tasks, taskBlock.block, enterNode(context, taskBlock.id));

  const [handlers] = findRoleFiles(role, "handlers", from.handlers);
  if (handlers) await addHandlers(loader.readList(handlers, "task", outer.diagnostics), context, after);
  return id;
}

function loadRole(location: RoleLocation, from: RoleRequest["from"] = {}, { loader }: ReadContext): Role {
  const { vault } = loader.inputs.inventory;
  const readRoleVariables = (kind: "defaults" | "vars"): Variables => {
    const layers = findRoleFiles(location, kind, from[kind]).map((file) => readVarsFile(file, { vault }));
    const variables = combineLayers(layers, loader.config.hashBehaviour ?? "replace");
    loader.graph.define(variables);
    return variables;
  };
  return {
    ...location,
    defaults: readRoleVariables("defaults"),
    vars: readRoleVariables("vars"),
    dependencies: [],
  };
}

/** Finds the file `main` or `requestedName`, with any extension. `vars` and `defaults` may also be a directory. */
function findRoleFiles({ path }: RoleLocation, kind: string, requestedName?: string): string[] {
  const base = join(path, kind, requestedName ?? "main");
  if (relative(path, base).startsWith(".."))
    throw new HostwaveError("bad_arguments", `${kind}_from must name a file inside the role`);
  const names = requestedName === undefined ? [...EXTENSIONS, ""] : ["", ...EXTENSIONS];
  const acceptsDirectory = kind === "vars" || kind === "defaults";
  const found = names
    .map((it) => base + it)
    .find((file) => statIfExists(file)?.isFile() || (acceptsDirectory && statIfExists(file)));
  if (found && statIfExists(found)?.isFile()) return [found];
  if (found)
    return listFilesRecursively(found).filter(
      (file) => ["", ...EXTENSIONS].includes(extname(file)) && !/\/\.[^/]*$|~$/.test(file),
    );
  if (requestedName === undefined || !statIfExists(join(path, kind))) return [];
  throw new HostwaveError(
    "file_not_found",
    `the role has no file ${kind}/${requestedName}; looked in ${path}`,
  );
}

function readRoleMeta(role: RoleLocation, name: string, { diagnostics }: ReadContext): FieldReader {
  const file = [...EXTENSIONS, ""]
    .map((it) => join(role.path, "meta", name + it))
    .find((it) => statIfExists(it)?.isFile());
  const document = file === undefined ? undefined : readYamlFile(file);
  const value = document?.value ?? {};
  if (!isMapping(value))
    throw new HostwaveError("bad_file", `${file} must be a mapping, and is ${describeType(value)}`);
  const empty = { value, getLine: () => undefined, getEntries: () => [], isAnchored: () => false };
  return new FieldReader(
    { file: file ?? role.path, document: document ?? empty, problems: diagnostics },
    value,
  );
}

/** A role runs once in a play, unless it is used with other parameters, variables, tags or conditions. */
function computeRoleKey(
  { path }: Role,
  { from, params, keywords = {}, isTask }: RoleRequest,
  { loader, ancestors }: ReadContext,
): string {
  const vars = isTask ? loader.nodes[ancestors.at(-1) ?? -1]?.keywords.vars : keywords.vars;
  return hash(
    "sha256",
    JSON.stringify([path, from, params, vars, keywords.when, keywords.tags, isTask]),
    "base64url",
  ).slice(0, 12);
}

/** The task that checks the role's variables against its argument spec, if it has one. */
function addValidationTask(
  role: Role,
  { from, params = {} }: RoleRequest,
  meta: FieldReader,
  context: ReadContext,
): NodeId[] {
  const entry = from?.tasks ?? "main";
  const specs =
    readRoleMeta(role, "argument_specs", context).readRaw("argument_specs") ?? meta.readRaw("argument_specs");
  const spec = isDict(specs) ? specs[entry] : undefined;
  if (!isDict(spec)) return [];
  // Descriptions and defaults often show templates, which are not meant to be rendered here.
  const options = mapLeaves(spec.options ?? {}, (leaf) =>
    typeof leaf === "string" && isTemplate(leaf) ? toUnsafeText(leaf) : leaf,
  );
  const validationContext = { type: "role", name: role.name, argument_spec_name: entry, path: role.path };
  const task = createTask(meta.source.file, {
    name: `Validating arguments against arg spec '${entry}'${spec.short_description ? ` - ${spec.short_description}` : ""}`,
    action: "ansible.builtin.validate_argument_spec",
    call: { kind: "controller", name: "validate_argument_spec" },
    args: [{ argument_spec: options, provided_arguments: params, validate_args_context: validationContext }],
    keywords: { tags: ["always"] },
  });
  return [context.loader.addNode(task)];
}

/** A dependency may use ansible-galaxy's `src` syntax, in which the URL contains the role's name. */
function parseRoleSource(source: string | undefined): string {
  const name = source
    ?.split(",")[0]
    ?.split("/")
    .at(-1)
    ?.replace(/\.git$|\.tar\.gz$/, "");
  if (name) return name;
  throw new HostwaveError("bad_arguments", "a role needs a name");
}
