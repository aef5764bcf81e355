import { dirname, join } from "node:path";
import type { AnsibleConfig } from "#ansible/config/config";
import { statIfExists } from "#ansible/files/disk";
import { Collections } from "#ansible/installation/collections";
import type { Inventory } from "#ansible/inventory/load";
import type { ArgumentReader } from "#ansible/modules/arguments/reader";
import { ModuleCatalog } from "#ansible/modules/catalog";
import { buildTemplateSettings, type TemplateEnvironment } from "#ansible/templating/settings";
import { readYamlFile } from "#ansible/yaml/document";
import { HostwaveError } from "#core/errors";
import { deduplicateWarnings, type Warn } from "#core/files/file-error";
import type { HostError } from "#core/model/outcome";
import type { Scope } from "#jinja/environment/scope";
import type { Variables } from "#jinja/values/variables";
import { createTaskScope } from "../evaluation/precedence.ts";
import type { Nesting, NestingLevel } from "../plan/nesting.ts";
import type { Block, Keywords, Node, NodeId, Play, Role } from "../plan/playbook-plan.ts";
import { buildRunConstants } from "./constants.ts";
import type { PlaybookInputs, PlaybookOptions } from "./options.ts";
import { SnapshotBuilder } from "./snapshot/snapshot-builder.ts";
import { VariableGraph } from "./snapshot/variable-graph.ts";
import { VarsFiles } from "./snapshot/vars-files.ts";
import { Diagnostics, type SourcePosition } from "./syntax/diagnostics.ts";
import { createFieldReaders, type FieldReader } from "./syntax/field-reader.ts";

/** A play while it is being read. Its hosts are still names. */
export interface PlayDraft extends Omit<Play, "hosts"> {
  hosts: string[];
  /** The blocks of the files and roles that it includes, so that each is read once. */
  included: Map<string, NodeId | HostError>;
  /** The diagnostics of each entry of `included` that failed to compile. */
  includeDiagnostics: Map<HostError, [at: SourcePosition | undefined, problem: string][]>;
}

/** Where in a playbook something is being read. */
export interface ReadContext {
  loader: PlaybookLoader;
  play: PlayDraft;
  /** The enclosing blocks and includes, outermost first. */
  ancestors: NodeId[];
  /** The collections in which short names are looked for. */
  collections: string[];
  diagnostics: Diagnostics;
  /** The files and roles that are being imported, for detecting import cycles. */
  importStack: string[];
  /**
   * Reads the role that `import_role` names. It is injected because the task and role readers are mutually
   * recursive.
   */
  importRole(args: ArgumentReader, context: ReadContext): Promise<NodeId>;
  isHandler?: boolean;
  /** Set inside a dynamic include, which a host may never reach. */
  isIncluded?: boolean;
}

const KNOWN_AT_SUBMIT = /^ansible_(search_path|role_name|collection_name|parent_role_\w+)$/;

/** The state shared by the functions that compile one playbook. */
export class PlaybookLoader {
  readonly options: PlaybookOptions;
  readonly config: AnsibleConfig;
  readonly inputs: PlaybookInputs;
  readonly diagnostics = new Diagnostics();
  /** Errors that occur only if a host reaches the task. A syntax check reports them as warnings. */
  readonly warnings = new Diagnostics();
  readonly nodes: Node[] = [];
  readonly roles: Role[] = [];
  readonly inventories: Inventory[];
  readonly catalog: ModuleCatalog;
  readonly snapshot: SnapshotBuilder;
  readonly varsFiles: VarsFiles;
  readonly graph = new VariableGraph();
  /** The playbook and role directories, which may contain modules and plugins. */
  readonly directories: string[] = [];
  /**
   * The unrendered values that `set_fact` and `include_vars` set in the tasks analyzed so far. They are
   * speculative.
   */
  readonly guesses: Record<string, unknown> = {};
  /** The variables that some task sets while the playbook runs. */
  readonly runtimeVariables = new Set<string>();
  readonly environment: TemplateEnvironment;
  /** The keywords that ansible.cfg sets for every play. */
  readonly defaultKeywords: Keywords;
  readonly constants: Variables;
  /** The `collections` in force at each include, and at each task whose module's name is a template. */
  readonly collectionsByNode = new Map<Node, string[]>();
  readonly #fields = new Map<Node, FieldReader>();
  readonly #warn: Warn;
  readonly #inventoryDirectories: string[];
  readonly #hostVariables = new Map<string, Variables>();

  constructor(inputs: PlaybookInputs, options: PlaybookOptions) {
    const { config, inventory } = inputs;
    this.options = options;
    this.#warn = deduplicateWarnings((message) => options.onWarning?.(message));
    this.config = config;
    this.inputs = inputs;
    this.inventories = [inventory];
    this.catalog = new ModuleCatalog({
      config,
      modulePaths: [options.modulePath ?? []].flat(),
      baseDirs: [dirname(options.playbooks[0] as string)],
    });
    this.snapshot = new SnapshotBuilder(inventory.vault);
    this.varsFiles = new VarsFiles(inventory.vault, this.snapshot, this.graph);
    this.environment = {
      files: this.snapshot,
      env: process.env,
      settings: buildTemplateSettings(config, this.directories),
    };
    this.graph.define(inventory.extraVars);
    this.#inventoryDirectories = [dirname(options.playbooks[0] as string)];
    const { anyErrorsFatal, taskTimeout, noLog } = config;
    this.defaultKeywords = {
      ...(anyErrorsFatal && { anyErrorsFatal }),
      ...(taskTimeout ? { timeout: taskTimeout } : {}),
      ...(noLog && { noLog }),
    };
    this.constants = buildRunConstants(inputs, options);
  }

  /** Whether the variable may get its value only while the playbook runs, as a fact does. */
  isRuntimeVariable(name: string): boolean {
    const isFact =
      name.startsWith("ansible_") &&
      !this.graph.isDefined(name) &&
      !KNOWN_AT_SUBMIT.test(name) &&
      !(name in this.constants);
    return isFact || name === "hostvars" || this.runtimeVariables.has(name);
  }

  /** Returns the directory of a collection, which may be installed beside the playbook. */
  findCollection(name: string, playDirectory: string): string | undefined {
    return new Collections(this.config, this.inputs.ansible, [playDirectory]).findDirectory(name);
  }

  /** Returns the index in `inventories` of the inventory for the plays in `directory`, loading it if needed. */
  async loadInventoryIndex(directory: string): Promise<number> {
    const hasVariables = (it: string): boolean =>
      ["group_vars", "host_vars"].some((name) => statIfExists(join(it, name)));
    if (!this.#inventoryDirectories.includes(directory) && hasVariables(directory)) {
      this.inventories.push(await this.inputs.loadInventoryForDirectory(directory));
      this.#inventoryDirectories.push(directory);
    }
    return Math.max(0, this.#inventoryDirectories.indexOf(directory));
  }

  warn(message: string): void {
    this.#warn(message);
  }

  /** `fields` is the YAML mapping that `node` was read from. */
  addNode(node: Node, fields?: FieldReader): NodeId {
    if (fields) this.#fields.set(node, fields);
    this.graph.define(node.keywords.vars ?? {});
    return this.nodes.push(node) - 1;
  }

  /** Adds a block that is still empty. */
  addBlock(file: string, keywords: Keywords = {}, fields?: FieldReader): { id: NodeId; block: Block } {
    const block: Block = { kind: "block", keywords, file, block: [], rescue: [], always: [] };
    return { id: this.addNode(block, fields), block };
  }

  getFields(node: Node): FieldReader | undefined {
    return this.#fields.get(node);
  }

  getNesting(within: readonly NodeId[]): NestingLevel[] {
    return within.map((id) => ({ node: this.nodes[id] as Node }));
  }

  /** Registers a playbook or role directory. Its `subdirectories` are added to the snapshot. */
  addDirectory(directory: string, subdirectories: string[]): void {
    if (this.directories.includes(directory)) return;
    this.directories.push(directory);
    for (const subdirectory of subdirectories) this.snapshot.addDirectory(join(directory, subdirectory));
  }

  /** The plays or tasks of a file. */
  readList(file: string, itemName: string, problems: Diagnostics): FieldReader[] {
    const { vault } = this.inputs.inventory;
    const document = readYamlFile(file, { vault, onWarning: (message) => this.warn(message) });
    if (Array.isArray(document.value)) this.snapshot.recordReadFile(file);
    return createFieldReaders({ file, document, problems }, document.value, itemName, {
      file,
      line: document.getLine(document.value) ?? 1,
    });
  }

  getHostVariables(inventory: number, host: string): Variables {
    const key = `${inventory} ${host}`;
    let variables = this.#hostVariables.get(key);
    if (!variables) {
      variables = (this.inventories[inventory] as Inventory).getHostVariables(host);
      this.#hostVariables.set(key, variables);
      this.graph.define(variables, { ofHost: true });
    }
    return variables;
  }

  /** Returns the variables that are known at submit: those of `host`, or without it, those common to all hosts. */
  createScope(
    play: Pick<PlayDraft, "vars" | "varsFiles" | "directory" | "inventory" | "publicRoles">,
    nesting: Nesting,
    host?: string,
  ): Scope {
    const inventory = this.inventories[play.inventory] as Inventory;
    const sources = {
      host: host === undefined ? undefined : { name: host, groupNames: inventory.getGroupNames(host) },
      inventory: host === undefined ? [] : [this.getHostVariables(play.inventory, host)],
      included: this.guesses,
      extra: inventory.extraVars,
      magic: { ...this.constants, groups: () => inventory.getGroups() },
      injectFacts: true,
      environment: this.environment,
    };
    const publicRoles = play.publicRoles.map(({ role }) => role);
    const findVarsFile = (path: string): Variables | undefined => this.varsFiles.find(path, play.directory);
    return createTaskScope(sources, { play, roles: this.roles, publicRoles, nesting, findVarsFile });
  }
}

/** Returns the context for reading the imported file or role `source`. Throws `import_loop` on a cycle. */
export function enterImport(context: ReadContext, source: string): ReadContext {
  if (context.importStack.includes(source))
    throw new HostwaveError("import_loop", `${source.split("\n")[0]} imports itself`);
  return { ...context, importStack: [...context.importStack, source] };
}

/** Returns the context for reading the children of the block or include `id`. */
export function enterNode(context: ReadContext, id: NodeId, fields?: FieldReader): ReadContext {
  const collections = fields?.has("collections") ? fields.readStrings("collections") : context.collections;
  return { ...context, ancestors: [...context.ancestors, id], collections };
}
