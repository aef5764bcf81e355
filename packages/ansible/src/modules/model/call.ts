// The types of a module call. A call is a short sequence of jobs, each chosen from the previous job's outcome.
import type { Outcome } from "#core/model/outcome";
import type { Destination } from "#core/model/target";
import type { FileSource } from "#jinja/environment/file-source";
import type { Scope } from "#jinja/environment/scope";
import type { Arguments } from "../arguments/parse.ts";
import type { ArgumentReader } from "../arguments/reader.ts";
import type { Action, ArgumentConvention, Payload } from "./action.ts";
import type { PythonCode } from "./python-action.ts";

/** A module as resolved at submit. JSON-serializable. */
export interface ModuleRef {
  /** The short name, for display. */
  name: string;
  fullName: string;
  /** Whether it takes a command line, and not only `key=value`. */
  freeForm: boolean;
  /** The name of the built-in action that implements it, if any. */
  builtin?: string;
  /** Set if the action must send its files without first comparing checksums. */
  skipsChecksumJob?: true;
  /** The Ansible modules that this action can run, by name. */
  uses?: Record<string, ModuleRef>;
  /** A Python module's code. */
  code?: PythonCode;
  /** Set for a custom module that is a standalone program. */
  program?: { file: Payload; convention: ArgumentConvention; knowsCheckMode: boolean };
}

export interface CallContext {
  scope: Scope;
  files: FileSource;
  /** The directories searched for a relative controller path, in order. The last is the playbook's directory. */
  searchPath: string[];
  /** The host's inventory name. */
  host: string;
  /** The `delegate_to` host, which runs the jobs on behalf of `host`. */
  delegate?: string;
  checkMode: boolean;
  diff: boolean;
  noLog: boolean;
  verbosity: number;
  /** Milliseconds since the epoch. */
  now: number;
  /** Whether the job runs on the worker's own machine. */
  isLocal: boolean;
  /** The rendered `module_defaults` of a module that an action chooses, as `package` chooses `apt`. */
  getModuleDefaults(module: ModuleRef): Arguments;
}

export interface Call extends CallContext {
  module: ModuleRef;
  /** Rendered. */
  args: Arguments;
  options: ArgumentReader;
}

export interface NextJob<State = unknown> {
  kind: "job";
  /**
   * Identifies the job within its call, and becomes part of its jid. The main job's key is empty. A job that
   * modifies the host must get the same key when the call is replayed, regardless of time or arguments.
   */
  key: string;
  action: Action;
  /** JSON state that is passed back with the job's outcome. It must be stored encrypted. */
  state: State;
  afterSeconds?: number;
  timeLimit?: number;
  /** Seconds. Overrides the host's connection timeout for this job. */
  connectTimeout?: number;
  /** If true, the job's output is never displayed. */
  hidden?: boolean;
}

export type CallStep<State = unknown> = NextJob<State> | CallCompletion;

interface CallCompletion {
  kind: "done";
  outcome: Outcome;
  /** The action that check mode skipped. A registered result still includes its echoed keys. */
  skippedAction?: Action;
}

/** A controller file or directory that a call reads. */
export interface FileUse {
  /** May be a template. */
  path: string;
  kind: "files" | "templates";
}

/** A module that hostwave implements, fully or partly. */
export interface BuiltinAction<State = undefined> {
  /** Undefined if the arguments are forwarded to an Ansible module, which validates them. */
  parameters?: string[];
  /** Exactly one argument of each list must be given. */
  requiredArguments?: string[][];
  freeForm?: boolean;
  /** The Ansible modules that must be installed. `optionalModules` are used only if they are installed. */
  requiredModules?: string[];
  optionalModules?: string[];
  /** The parameters that are Jinja expressions, and are passed unrendered. */
  expressionParameters?: string[];
  /** Whether it reads only its arguments and files, so that an ad hoc run can call `begin` once for all hosts. */
  isHostIndependent?: boolean;
  /** Whether `handleOutcome` is also called for a job that ended cancelled, unreachable, unknown or lost. */
  expectsOutage?: boolean;
  /** `args` are not yet rendered. */
  listFileUses?(args: Arguments): FileUse[];
  /** The names, which may be templates, by which the unrendered `args` select a module to run. */
  listSelectedModules?(args: Arguments): string[];
  /** Throws if the unrendered arguments must not be used. */
  checkUnrenderedArguments?(unrendered: Arguments, scope: Scope): void;
  begin(call: Call): CallStep<State | undefined>;
  /**
   * Called when a job with a state has ended; a job without one ends the call. Workers have no variables or files
   * in an ad hoc run, so everything that this method needs from them must be in `state`.
   */
  handleOutcome?(
    state: State,
    outcome: Outcome,
    call: Pick<Call, "module" | "now" | "getModuleDefaults">,
  ): CallStep<State | undefined>;
}

/** Returns `destination` with the `connectTimeout` of `job`, if that is set. */
export function applyConnectTimeout(
  destination: Destination,
  { connectTimeout }: Pick<NextJob, "connectTimeout">,
): Destination {
  if (connectTimeout === undefined) return destination;
  return { ...destination, connection: { ...destination.connection, timeout: connectTimeout } };
}

/** Returns the main job of a call. Its outcome is the outcome of the call. */
export function createMainJob(action: Action): NextJob<undefined> {
  return { kind: "job", key: "", action, state: undefined };
}

export function completeCall(outcome: Outcome): CallCompletion {
  return { kind: "done", outcome };
}

export function skipCall(msg: string): CallCompletion {
  return completeCall({ state: "skipped", started: false, result: { changed: false, skipped: true, msg } });
}
