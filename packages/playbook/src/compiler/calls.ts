// A task's module and its arguments.

import { type Arguments, parseArguments, throwBadArguments } from "#ansible/modules/arguments/parse";
import { getExpressionParameters } from "#ansible/modules/call-arguments";
import type { ModuleResolution, ModuleSearch } from "#ansible/modules/catalog";
import { describeType, isMapping, type Mapping } from "#ansible/yaml/values";
import { HostwaveError } from "#core/errors";
import { quoteForMessage } from "#core/files/file-error";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import { isTemplate, isUnsafe } from "#jinja/environment/scope";
import { controllerActions } from "../executor/actions/registry.ts";
import { listEnclosingRoles } from "../plan/nesting.ts";
import type { CallSpec, Role, Task } from "../plan/playbook-plan.ts";
import type { ReadContext } from "./loader.ts";
import type { FieldReader } from "./syntax/field-reader.ts";
import { rejectKey } from "./syntax/keywords.ts";

/** The actions that import or include tasks, each with the parameter that receives a free-form value. */
export const STRUCTURAL_ACTIONS: Record<string, string> = {
  import_role: "name",
  import_tasks: "file",
  include_role: "name",
  include_tasks: "file",
};

/** A module's name and its arguments, unparsed. */
export interface RawCall {
  /** The key that names it, for messages. */
  key: string;
  action: string;
  value: unknown;
  /** From `local_action`. */
  isLocal?: boolean;
}

/** Finds the module among the keys that are not keywords, and reports the other keys as errors. */
export async function findRawCall(fields: FieldReader, context: ReadContext): Promise<RawCall | undefined> {
  const keys = fields.getUnreadKeys();
  if (keys.length === 0) return fields.reportError(undefined, "this task names no module");
  const kinds = await Promise.all(
    keys.map(async (it) =>
      keys.length === 1 || isControllerKey(it) ? "found" : (await findModule(it, context)).kind,
    ),
  );
  // Where Ansible is not installed, any short name may be one of its modules.
  const isModule = (it: string, index: number): boolean =>
    kinds[index] !== "unknown" && (kinds[index] !== "missing" || it.includes("."));
  const modules = keys.filter(isModule);
  // If no key is a known module, the first is treated as a mistyped module name, and is reported as such.
  const [key = keys[Math.max(0, kinds.indexOf("missing"))] as string, second] = modules;
  for (const other of keys.filter((it) => it !== key && !modules.includes(it)))
    rejectKey(fields, other, "a task");
  if (second)
    return fields.reportError(second, `a task has one module, and this one has ${modules.join(" and ")}`);

  const value = fields.readRaw(key);
  if (key !== "action" && key !== "local_action") return { key, action: key, value };
  return fields.tryRead(key, () => ({ key, isLocal: key === "local_action", ...splitAction(key, value) }));
}

export function findModule(name: string, context: ReadContext): Promise<ModuleResolution> {
  return context.loader.catalog.find(name, buildModuleSearch(context));
}

export function buildModuleSearch({
  loader,
  ancestors,
  collections,
}: Pick<ReadContext, "loader" | "ancestors" | "collections">): ModuleSearch {
  const rolePaths = listEnclosingRoles(loader.getNesting(ancestors)).map(
    ({ role }) => (loader.roles[role] as Role).path,
  );
  return { collections, directories: [...new Set([...rolePaths.reverse(), ...loader.directories])] };
}

/** Reads the call and the arguments of a task that is not an include or import. */
export async function readCall(
  rawCall: RawCall,
  fields: FieldReader,
  context: ReadContext,
): Promise<Pick<Task, "call" | "args"> | undefined> {
  const { key, action, value } = rawCall;
  const name = stripBuiltinPrefix(action);
  if (isTemplate(action)) {
    fields.recordTemplates([action, value], fields.getPosition(key));
    const callArguments =
      typeof value === "string" ? { __hostwave_unparsed: value } : ((value ?? {}) as Arguments);
    return { call: { kind: "computed", modules: {} }, args: [...readArgsKeyword(fields), callArguments] };
  }
  const controllerAction = Object.hasOwn(controllerActions, name) ? controllerActions[name] : undefined;
  const resolution = controllerAction ? undefined : await findModule(action, context);
  if (resolution?.kind === "unknown" || resolution?.kind === "refused")
    return fields.reportError(key, resolution.message);
  if (resolution?.kind === "missing") return { call: { kind: "error", error: resolution.error }, args: [] };

  if (resolution?.warning) context.loader.warn(resolution.warning);
  const call: CallSpec = resolution
    ? { kind: "module", module: resolution.module }
    : { kind: "controller", name };
  const grammar = {
    freeForm: resolution?.module.freeForm ? "cmd" : controllerAction?.freeForm,
    parameters: controllerAction?.parameters,
    expressions: resolution && getExpressionParameters(resolution.module),
  };
  try {
    return { call, args: readArgumentLayers(rawCall, fields, grammar) };
  } catch (error) {
    if (!(error instanceof HostwaveError)) throw error;
    // The error aborts the submit only if no `ignore_errors` or `rescue` covers the task, which is checked later.
    return { call: { kind: "error", error: { code: error.code, message: error.message } }, args: [] };
  }
}

interface ArgumentGrammar {
  /** The parameter that receives a free-form value. */
  freeForm?: string;
  parameters?: string[];
  /** The arguments that are conditions. */
  expressions?: string[];
}

export function readArguments(
  rawCall: RawCall,
  fields: FieldReader,
  grammar: ArgumentGrammar,
): Task["args"] | undefined {
  return fields.tryRead(rawCall.key, () => readArgumentLayers(rawCall, fields, grammar));
}

function readArgumentLayers(
  { key, action, value }: RawCall,
  fields: FieldReader,
  grammar: ArgumentGrammar,
): Task["args"] {
  const defaults = readArgsKeyword(fields);
  const callArguments = parseCallArguments(action, value, grammar);
  if (typeof callArguments === "string" || !grammar.expressions?.length)
    fields.recordTemplates(callArguments, fields.getPosition(key));
  else {
    for (const [name, argument] of Object.entries(callArguments)) {
      const isExpression =
        grammar.expressions.includes(name) &&
        [argument].flat().every((it) => typeof it === "string" && !isTemplate(it));
      if (isExpression) fields.recordConditions(name, argument, fields.getPosition(key));
      else fields.recordTemplates(argument, fields.getPosition(key));
    }
  }
  return [...defaults, callArguments];
}

/** Returns a task's arguments as one mapping, or undefined if a layer is a template. */
export function getLiteralArguments({ args }: Pick<Task, "args">): Arguments | undefined {
  return args.every(isMapping) ? Object.assign({}, ...args) : undefined;
}

function isControllerKey(key: string): boolean {
  const name = stripBuiltinPrefix(key);
  return (
    key === "action" ||
    key === "local_action" ||
    Object.hasOwn(STRUCTURAL_ACTIONS, name) ||
    Object.hasOwn(controllerActions, name)
  );
}

function readArgsKeyword(fields: FieldReader): Task["args"] {
  const args = fields.readValue("args");
  if (args === undefined) return [];
  if (isMapping(args) || (typeof args === "string" && isTemplate(args))) return [args];
  return fields.reportError("args", `args must be a mapping, and is ${describeType(args)}`) ?? [];
}

/** `action: copy src=a dest=b`, or a mapping with `module` among the arguments. */
function splitAction(key: string, rawCall: unknown): Pick<RawCall, "action" | "value"> {
  const { module: line, args, ...named }: Mapping = isMapping(rawCall) ? rawCall : { module: rawCall };
  const [, action, rest = ""] =
    /^\s*((?:\{\{.*?\}\}|\S)+)\s*(.*)$/s.exec(typeof line === "string" ? line : "") ?? [];
  if (action === undefined) return throwBadArguments(`${key} must name a module`);
  const all = { ...named, ...(isMapping(args) && args) };
  if (Object.keys(all).length === 0) return { action, value: rest || args };
  return {
    action,
    value: {
      ...parseArguments(rest, { freeForm: /^(\w+\.\w+\.)?(command|shell|raw|script)$/.test(action) }),
      ...all,
    },
  };
}

function parseCallArguments(
  action: string,
  value: unknown,
  { freeForm, parameters = [] }: ArgumentGrammar,
): Arguments | string {
  if (value === undefined) return {};
  if (isMapping(value) && !isUnsafe(value)) return value;
  if (typeof value !== "string") {
    if (freeForm && typeof value === "object" && !Array.isArray(value)) return { [freeForm]: value };
    return throwBadArguments(
      `${quoteForMessage(action)} takes text or a mapping, and this is ${describeType(value)}. Put it in quotes.`,
    );
  }
  if (freeForm === "cmd") return parseArguments(value, { freeForm: true });
  if (freeForm === undefined)
    return /^\s*\{\{((?!\}\}).)*\}\}\s*$/s.test(value) ? value.trim() : parseArguments(value);
  const firstNamed = value.search(new RegExp(`(^|\\s)(${[freeForm, ...parameters].join("|")})=`));
  const bare = (firstNamed === -1 ? value : value.slice(0, firstNamed)).trim();
  return {
    ...(bare && { [freeForm]: bare }),
    ...(firstNamed !== -1 && parseArguments(value.slice(firstNamed))),
  };
}
