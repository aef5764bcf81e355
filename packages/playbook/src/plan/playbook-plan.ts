// A playbook as it is stored: a checked tree of plays, roles, blocks and tasks. Templates are not yet rendered.

import type { LoginDefaults } from "#ansible/inventory/destination";
import type { Arguments } from "#ansible/modules/arguments/parse";
import type { ModuleRef } from "#ansible/modules/model/call";
import type { TemplateSettings } from "#ansible/templating/settings";
import type { HashBehaviour } from "#ansible/yaml/values";
import type { HostError, ModuleResult } from "#core/model/outcome";
import type { Variables } from "#jinja/values/variables";
import type { HostOrder } from "./host-order.ts";
import type { HostVariables, VariableChanges } from "./host-variables.ts";
import type { Snapshot } from "./snapshot.ts";
import type { TagFilter } from "./tags.ts";

/** The index of a block or task in `PlaybookPlan.nodes`. */
export type NodeId = number;

export interface PlaybookPlan {
  kind: "playbook";
  plays: Play[];
  nodes: Node[];
  roles: Role[];
  /** The run's hosts, by index. Those that `add_host` adds come after them. */
  hosts: string[];
  /** One for each playbook directory that has its own `group_vars/` or `host_vars/`. */
  inventories: StoredInventory[];
  extraVars: Variables;
  /** Variables that describe the run, such as `ansible_version`. */
  constants: Variables;
  /** The login settings from the command line. Keywords override them, and host variables override both. */
  login: LoginDefaults;
  /** For each `group/NAME` in a `module_defaults`, the full names of its modules. */
  actionGroups: Record<string, string[]>;
  snapshot: Snapshot;
  /** The contents of the files that `vars_files` and `include_vars` may load, by absolute path. */
  varsFiles: Record<string, Variables>;
  /** The submitter's environment variables that the playbook mentions. */
  env: Record<string, string>;
  settings: PlaybookSettings;
  /** Stored only if `add_host` may add hosts, which need the same limit keys as inventory hosts. */
  limitsPerValue?: { running: LimitPerValue[]; batch: LimitPerValue[] };
  /** In a retry: the variables of the hosts that are not retried, by name. */
  excludedHostVariables?: Record<string, HostVariables>;
  /** Set in a retry: whether it resumes the run that it retries. */
  isResume?: boolean;
  /**
   * The `run_once` results of the earlier runs in a tree of resumes, oldest first. A plan without this
   * field is from a release whose hosts did not record such results.
   */
  runOnceHistory?: RunOnceBatch[];
  /** The states that the user named when resuming. A `lost` or `unknown` step is repeated only if its state is here. */
  repeatableStates?: string[];
}

/** A loop item that has succeeded. */
export interface CompletedItem {
  item: unknown;
  result: ModuleResult;
}

/** How one `run_once` step ended on its leader. */
export type RunOnceResult = {
  path: string;
  /** The vault values that the result may contain. */
  secrets: string[];
} & (
  | { state: "succeeded"; variables: VariableChanges }
  | { state: "failed" | "lost" | "unknown"; completedItems: CompletedItem[] }
);

/** The `run_once` results of one batch of an earlier run, or of a whole play that is not split into batches. */
export interface RunOnceBatch {
  runId: string;
  /** When that run was created, in milliseconds since the epoch. */
  createdAt: number;
  play: number;
  /** The hosts that share the results. Undefined if every host does. */
  hostNames?: string[];
  results: RunOnceResult[];
  /** The run may yet start more `run_once` steps for these hosts. */
  isUnfinished?: boolean;
  /** Steps whose path sorts before this one may have run, although they have no entry in `results`. */
  unrecordedBefore?: string;
}

/** One `VAR=N` of `--max-running-per` or `--batch-per`. */
export interface LimitPerValue {
  variable: string;
  limit: number;
  /** The id of each value that a host had at submit. Hosts that lack the variable have the value "". */
  ids: [value: string, id: number][];
}

interface PlaybookSettings extends TagFilter {
  check: boolean;
  diff: boolean;
  verbosity: number;
  /** Whether the run has a lock, which a host must hold while any of its jobs runs. */
  locked: boolean;
  hashBehaviour: HashBehaviour;
  /** Whether a fact is also a variable of its own, beside its entry in `ansible_facts`. */
  injectFacts: boolean;
  errorOnMissingHandler: boolean;
  /** Facts are gathered at most once for each host. */
  smartGathering: boolean;
  /** Some task changes the inventory or other hosts' facts, so every step must read the shared changes. */
  sharesChanges: boolean;
  /** Some task can change which hosts the later plays have, so that is decided as each play begins. */
  lateHosts: boolean;
  /** Some template can read the variables of other hosts. */
  readsOtherHosts: boolean;
  /** Some task is `clear_host_errors`, so a host that fails may yet take part in later plays. */
  clearsErrors: boolean;
  /** The terms of `--limit`, for plays whose hosts are decided late. */
  limit?: string[];
  templates: TemplateSettings;
  /** Set in a migrated plan whose jids count a host's jobs, and do not derive from their positions. */
  hasSequentialJids?: true;
}

/** The part of the inventory that the playbook can read. */
export interface StoredInventory {
  /** The variables shared by all hosts that belong to the same groups. */
  groupSets: { groups: string[]; variables: Variables }[];
  hosts: [name: string, groupSetIndex: number, variables: Variables][];
  groups: Record<string, string[]>;
  /** The variables and parents of each group that a host may join at run time. */
  joinable?: Record<string, { variables: Variables; parents: string[] }>;
}

export interface Play {
  name: string;
  pattern: string;
  /** Host indexes, in execution order. */
  hosts: number[];
  /** The sizes of its batches, as `serial` gives them. */
  batches?: (number | string)[];
  /** Whether a batch in which every host fails ends the playbook, as it does with `serial`. */
  failedBatchStops: boolean;
  strategy: "linear" | "free";
  order: HostOrder;
  maxFailPercentage?: number;
  /** Whether it has a task with `any_errors_fatal` or `run_once`, whose failure on one host stops the others. */
  hasFatalTasks: boolean;
  /** The directory of the playbook file that contains the play. */
  directory: string;
  inventory: number;
  vars: Variables;
  /** For each entry of `vars_files`, its alternative paths. The first that exists is loaded. */
  varsFiles: string[][];
  /** A block with the play's keywords, which holds everything that it runs. */
  root: NodeId;
  /** In the order in which they run. */
  handlers: Handler[];
  /** The roles whose defaults and variables the whole play sees. */
  publicRoles: ({ role: number } & Availability)[];
}

export interface Availability {
  /** The block of a dynamically included role. A host has this only once it has entered that block. */
  after?: NodeId;
}

export interface Handler extends Availability {
  task: NodeId;
  /** The enclosing blocks and includes, outermost first. */
  within: NodeId[];
}

export interface Role {
  name: string;
  collection?: string;
  path: string;
  defaults: Variables;
  vars: Variables;
  /** The roles that it depends on, directly or not, in the order in which they run. */
  dependencies: number[];
}

export type Node = Block | Task;

/** A `block`, and also a play, a role, an import or an included file. */
export interface Block {
  kind: "block";
  /** Set only on one that was written as a `block`, and empty if that has no name. */
  name?: string;
  keywords: Keywords;
  file: string;
  block: NodeId[];
  rescue: NodeId[];
  always: NodeId[];
  role?: RoleUse;
  /** Blocks with the same key run once per play, such as the tasks of a role used twice with equal parameters. */
  once?: string;
}

export interface RoleUse {
  role: number;
  /** The keys of the role entry that are not keywords. */
  params: Variables;
  vars: Variables;
}

export type Condition = string | boolean;

/** A keyword's value, or a template that renders to one. */
export type Templated<Value> = Value | string;

/** The keywords that tasks inherit from a play, role, block or import. */
export interface Keywords {
  vars?: Variables;
  when?: Condition[];
  tags?: string[];
  /** Mappings, or templates that render to one. Later entries override earlier ones. */
  environment?: unknown[];
  moduleDefaults?: Variables[];
  notify?: string[];
  remoteUser?: string;
  port?: Templated<number>;
  connection?: string;
  become?: Templated<boolean>;
  becomeUser?: string;
  becomeMethod?: string;
  becomeExe?: string;
  becomeFlags?: string;
  checkMode?: Templated<boolean>;
  diff?: Templated<boolean>;
  noLog?: Templated<boolean>;
  ignoreErrors?: Templated<boolean>;
  ignoreUnreachable?: Templated<boolean>;
  anyErrorsFatal?: Templated<boolean>;
  runOnce?: Templated<boolean>;
  timeout?: Templated<number>;
  throttle?: Templated<number>;
  delegateTo?: string;
  delegateFacts?: Templated<boolean>;
}

export interface Task {
  kind: "task";
  keywords: Keywords;
  file: string;
  /** The task's sort order in reports. */
  position: number;
  name?: string;
  /** The module's name, as it was written. */
  action: string;
  call: CallSpec;
  /** Mappings, or templates that render to one. Later entries override earlier ones. */
  args: (Arguments | string)[];
  loop?: Loop;
  register?: string;
  until: Condition[];
  retries?: Templated<number>;
  delay?: Templated<number>;
  changedWhen: Condition[];
  failedWhen: Condition[];
  async?: Templated<number>;
  poll?: Templated<number>;
  /** The topics of a handler, besides its name. */
  listen?: string[];
  /** Set on a generated task: fact gathering, or the handler flush at the end of a section. */
  implicit?: true;
  /** On `flush_handlers`: the number of positions, starting at its own, that are reserved for its handlers. */
  handlerPositions?: number;
  /** It comes before the task of `--start-at-task`. */
  skipped?: true;
}

export type CallSpec =
  | { kind: "module"; module: ModuleRef }
  /** `action` is a template, which may render to a key of `modules`. */
  | { kind: "computed"; modules: Record<string, ModuleRef> }
  /** One of `controllerActions`, which run no job on a host. */
  | { kind: "controller"; name: string }
  | Include
  /** The task cannot run, for example because its collection is not installed. It fails only if a host reaches it. */
  | { kind: "error"; error: HostError };

export interface Include {
  kind: "include";
  of: "tasks" | "role";
  apply: Keywords;
  /** The possible targets, by file path or `formatRoleTarget` key: a block, or the error from compiling it. */
  targets: Record<string, NodeId | HostError>;
}

export interface Loop {
  items: unknown;
  /** The lookup of a `with_*` loop. */
  lookup?: string;
  variable: string;
  indexVariable?: string;
  label?: unknown;
  pause?: Templated<number>;
  extended?: Templated<boolean>;
  extendedAllItems?: Templated<boolean>;
  breakWhen: Condition[];
}
