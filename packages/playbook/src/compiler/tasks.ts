// Reads lists of tasks into the plan's tree. Each import becomes a block.
import { requireFile } from "#ansible/files/search";
import { throwBadArguments } from "#ansible/modules/arguments/parse";
import { ArgumentReader } from "#ansible/modules/arguments/reader";
import { renderPreservingFloats } from "#ansible/templating/render";
import { isMapping } from "#ansible/yaml/values";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import { isTemplate } from "#jinja/environment/scope";
import { listTaskDirectories } from "../plan/nesting.ts";
import type { Block, Keywords, Loop, NodeId, Task } from "../plan/playbook-plan.ts";
import {
  findRawCall,
  getLiteralArguments,
  type RawCall,
  readArguments,
  readCall,
  STRUCTURAL_ACTIONS,
} from "./calls.ts";
import { enterImport, enterNode, type ReadContext } from "./loader.ts";
import { FieldReader } from "./syntax/field-reader.ts";
import { readTaskKeywords, rejectUnreadKeys } from "./syntax/keywords.ts";

const SECTIONS = ["block", "rescue", "always"] as const;
const ROLE_ARGUMENTS = [
  ...["name", "role", "tasks_from", "vars_from", "defaults_from", "handlers_from"],
  ...["allow_duplicates", "public", "rolespec_validate"],
];
/** Included tasks do not inherit a dynamic include's keywords, so these keywords are errors on an include. */
const NON_INCLUDE_KEYWORDS = [
  "any_errors_fatal",
  "async",
  "become",
  "become_exe",
  "become_flags",
  "become_method",
  "become_user",
  "changed_when",
  "check_mode",
  "connection",
  "delay",
  "delegate_facts",
  "delegate_to",
  "diff",
  "environment",
  "failed_when",
  "ignore_unreachable",
  "module_defaults",
  "notify",
  "poll",
  "port",
  "remote_user",
  "retries",
  "throttle",
  "until",
];

export async function readTasks(list: FieldReader[], context: ReadContext): Promise<NodeId[]> {
  const ids: NodeId[] = [];
  for (const fields of list) {
    const id = await (SECTIONS.some((key) => fields.has(key))
      ? readBlock(fields, context)
      : readTask(fields, context));
    if (id !== undefined) ids.push(id);
  }
  return ids;
}

/** Reads a file of tasks into `block`. */
export async function readTaskFile(file: string, block: Block, context: ReadContext): Promise<void> {
  const list = context.loader.readList(file, "task", context.diagnostics);
  block.block.push(...(await readTasks(list, enterImport(context, file))));
}

/** Returns a task with default values for all fields that `parts` omits. */
export function createTask(
  file: string,
  parts: Pick<Task, "action" | "call" | "args"> & Partial<Task>,
): Task {
  return {
    kind: "task",
    keywords: {},
    file,
    position: -1,
    until: [],
    changedWhen: [],
    failedWhen: [],
    ...parts,
  };
}

async function readBlock(fields: FieldReader, context: ReadContext): Promise<NodeId> {
  const { id, block } = context.loader.addBlock(fields.source.file, readTaskKeywords(fields), fields);
  block.name = fields.readString("name") ?? "";
  const inner = enterNode(context, id, fields);
  if (!fields.has("block"))
    fields.reportError(
      SECTIONS.find((key) => fields.has(key)),
      "rescue and always need a block beside them",
    );
  for (const section of SECTIONS) block[section] = await readTasks(fields.readList(section, "task"), inner);
  rejectUnreadKeys(fields, "a block");
  return id;
}

async function readTask(fields: FieldReader, outer: ReadContext): Promise<NodeId | undefined> {
  const { file } = fields.source;
  const context = fields.has("collections")
    ? { ...outer, collections: fields.readStrings("collections") }
    : outer;
  const keywords = readTaskKeywords(fields);
  const taskFields = {
    name: fields.readString("name"),
    loop: readLoop(fields),
    register: fields.readVariableName("register"),
    until: fields.readConditions("until"),
    retries: fields.readNumber("retries"),
    delay: fields.readNumber("delay"),
    changedWhen: fields.readConditions("changed_when"),
    failedWhen: fields.readConditions("failed_when"),
    async: fields.readTimeLimit("async"),
    poll: fields.readNumber("poll"),
    listen: context.isHandler ? fields.readStrings("listen") : undefined,
  };
  fields.readRaw("args");
  const rawCall = await findRawCall(fields, context);
  if (!rawCall) return undefined;
  const { action } = rawCall;
  if (rawCall.isLocal) keywords.delegateTo = "localhost";
  if (
    stripBuiltinPrefix(action).startsWith("import_") &&
    Object.hasOwn(STRUCTURAL_ACTIONS, stripBuiltinPrefix(action))
  ) {
    if (taskFields.loop)
      fields.reportError(
        rawCall.key,
        `${action} cannot have a loop. Use ${action.replace("import", "include")}`,
      );
    return readImport(rawCall, keywords, fields, context);
  }
  const read = Object.hasOwn(STRUCTURAL_ACTIONS, stripBuiltinPrefix(action))
    ? readInclude(rawCall, fields)
    : await readCall(rawCall, fields, context);
  if (!read) return undefined;
  const task = createTask(file, { ...taskFields, ...read, action, keywords });
  context.loader.collectionsByNode.set(task, context.collections);
  return context.loader.addNode(task, fields);
}

function readLoop(fields: FieldReader): Loop | undefined {
  const control = fields.readMapping("loop_control");
  const readName = (key: string): string | undefined =>
    isTemplate(String(control.readRaw(key))) ? control.readString(key) : control.readVariableName(key);
  const settings = {
    variable: readName("loop_var") ?? "item",
    indexVariable: readName("index_var"),
    label: control.readValue("label"),
    pause: control.readNumber("pause"),
    extended: control.readBoolean("extended"),
    extendedAllItems: control.readBoolean("extended_allitems"),
    breakWhen: control.readConditions("break_when"),
  };
  rejectUnreadKeys(control, "loop_control");
  const [key, second] = fields.getUnreadKeys().filter((name) => name === "loop" || name.startsWith("with_"));
  if (second) fields.reportError(second, `a task takes ${key} or ${second}, but not both`);
  if (!key) return undefined;
  const items = fields.readValue(key) ?? [];
  if (key !== "loop") return { items, lookup: stripBuiltinPrefix(key.slice("with_".length)), ...settings };
  if (Array.isArray(items) || (typeof items === "string" && isTemplate(items))) return { items, ...settings };
  return fields.reportError(key, 'loop takes a list, or a template such as "{{ users }}"');
}

function readInclude(rawCall: RawCall, fields: FieldReader): Pick<Task, "call" | "args"> | undefined {
  const { key, action } = rawCall;
  const includeArguments = readStructuralArguments(rawCall, fields, "apply");
  for (const keyword of NON_INCLUDE_KEYWORDS.filter((it) => fields.has(it))) {
    fields.reportError(
      keyword,
      `${action} does not apply "${keyword}" to the included tasks. Put it under apply, or on a block around the include`,
    );
  }
  if (!includeArguments) return undefined;
  const { apply = {}, ...args } = includeArguments;
  if (!isMapping(apply)) return fields.reportError(key, "apply must be a mapping of keywords");
  const applyFields = new FieldReader(fields.source, apply, fields.templates);
  const keywords = readTaskKeywords(applyFields);
  for (const ignoredKey of ["name", "collections"]) applyFields.readRaw(ignoredKey);
  rejectUnreadKeys(applyFields, "apply");
  return {
    call: { kind: "include", of: action.endsWith("role") ? "role" : "tasks", apply: keywords, targets: {} },
    args: [args],
  };
}

function readStructuralArguments(
  rawCall: RawCall,
  fields: FieldReader,
  ...extraParameters: string[]
): Record<string, unknown> | undefined {
  const { key, action } = rawCall;
  const freeForm = STRUCTURAL_ACTIONS[stripBuiltinPrefix(action)] as string;
  const parameters = [...(freeForm === "name" ? ROLE_ARGUMENTS : ["file"]), ...extraParameters];
  const layers = readArguments(rawCall, fields, { freeForm, parameters });
  return fields.tryRead(key, () => {
    const { role, ...args } =
      (layers && getLiteralArguments({ args: layers })) ??
      throwBadArguments(`the arguments of ${action} cannot come from a template`);
    const unknown = Object.keys(args).filter((name) => !parameters.includes(name));
    if (unknown.length > 0)
      throwBadArguments(`${action} does not take ${unknown.join(" or ")}; it takes ${parameters.join(", ")}`);
    return {
      ...args,
      [freeForm]: args[freeForm] ?? role ?? throwBadArguments(`${action} needs a ${freeForm}`),
    };
  });
}

async function readImport(
  rawCall: RawCall,
  keywords: Keywords,
  fields: FieldReader,
  context: ReadContext,
): Promise<NodeId | undefined> {
  const { loader, play } = context;
  const args = readStructuralArguments(rawCall, fields);
  if (!args) return undefined;
  const { id, block } = loader.addBlock(fields.source.file, keywords, fields);
  const inner = enterNode(context, id);
  try {
    const nesting = loader.getNesting(inner.ancestors);
    const options = new ArgumentReader(renderPreservingFloats(args, loader.createScope(play, nesting)));
    if (rawCall.action.endsWith("role")) block.block.push(await context.importRole(options, inner));
    else {
      const search = {
        directories: listTaskDirectories(nesting, loader.roles, play.directory),
        subdirectory: ".",
      };
      await readTaskFile(requireFile(options.getString("file") ?? "", search), block, inner);
    }
    return id;
  } catch (error) {
    return context.diagnostics.addError(fields.getPosition(rawCall.key), error);
  }
}
