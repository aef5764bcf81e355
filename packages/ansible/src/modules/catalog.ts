// Resolves module names at submit.
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { HostwaveError } from "#core/errors";
import { quoteForMessage } from "#core/files/file-error";
import { type LocalFile, type PayloadSource, readPayload } from "#core/files/payload";
import type { HostError } from "#core/model/outcome";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import type { AnsibleConfig } from "../config/config.ts";
import { statIfExists } from "../files/disk.ts";
import { normalizeManagerName } from "./actions/managers.ts";
import { builtinActions, isReservedName } from "./actions/registry.ts";
import { detectArgumentConvention, findModule, listLibraryDirectories } from "./library.ts";
import type { ModuleRef } from "./model/call.ts";
import type { ModuleSearchResult, PythonModules } from "./packaging/python-modules.ts";

export interface CatalogOptions {
  config: AnsibleConfig;
  /** As given with `-M`. Those of ansible.cfg are added. */
  modulePaths: string[];
  /** The playbooks' directories, or the working directory for an ad hoc run. */
  baseDirs: string[];
}

export interface ModuleSearch {
  /** The `collections` keyword. */
  collections?: string[];
  /** The playbook and role directories, which may contain `library/` and `module_utils/`. */
  directories?: string[];
}

export type ModuleResolution =
  /** `warning` says, for example, that the module is deprecated. */
  | { kind: "found"; module: ModuleRef; warning?: string }
  /** Its collection, or Ansible itself, is not installed. The task fails only if it is reached. */
  | { kind: "missing"; error: HostError }
  /** The module exists, but needs a controller-side action plugin that hostwave cannot run. */
  | { kind: "refused"; message: string }
  | { kind: "unknown"; message: string };

/** Modules whose action plugin only forwards the arguments, so they can run without it. */
const PASS_THROUGH_ACTION_PLUGINS =
  /^(kubernetes\.core\.\w+|amazon\.aws\.s3_object|community\.docker\.docker_container_copy_into)$/;

const getDefaultLibraryDirectories = (): string[] => [
  join(homedir(), ".ansible/plugins/modules"),
  "/usr/share/ansible/plugins/modules",
];

export class ModuleCatalog {
  readonly #options: CatalogOptions;
  readonly #resolutions = new Map<string, Promise<ModuleResolution>>();
  readonly #payloads = new Map<string, PayloadSource>();
  #python: PythonModules | undefined;

  constructor(options: CatalogOptions) {
    this.#options = options;
  }

  find(name: string, { collections = [], directories = [] }: ModuleSearch = {}): Promise<ModuleResolution> {
    const key = JSON.stringify([name, collections, directories]);
    const resolution = this.#resolutions.get(key) ?? this.#find(name, { collections, directories });
    this.#resolutions.set(key, resolution);
    return resolution;
  }

  /** Returns `module` with the modules that `names` select in its `uses`. Names of no usable module are omitted. */
  async addSelectedModules(module: ModuleRef, names: string[], search?: ModuleSearch): Promise<ModuleRef> {
    const selected: Record<string, ModuleRef> = {};
    for (const name of names) {
      const key = normalizeManagerName(name);
      if (!/^\w[\w.-]*$/.test(name) || key === "auto" || module.uses?.[key]) continue;
      const resolution = await this.find(name, search);
      if (resolution.kind === "found" && !resolution.module.builtin) selected[key] = resolution.module;
    }
    return Object.keys(selected).length > 0 ? { ...module, uses: { ...module.uses, ...selected } } : module;
  }

  /** The full names of the modules that `module_defaults` reaches through `group/NAME`, if there is such a group. */
  async findGroupMembers(group: string): Promise<Set<string> | undefined> {
    return (await this.#loadPythonModules()).getGroupMembers(group);
  }

  /** The code of all modules found so far, to be stored with the run. */
  listPayloads(): PayloadSource[] {
    return [...this.#payloads.values(), ...(this.#python?.getPayloadSources() ?? [])];
  }

  async #find(requestedName: string, search: Required<ModuleSearch>): Promise<ModuleResolution> {
    const name = stripBuiltinPrefix(requestedName);
    if (isReservedName(name)) return this.#resolveBuiltin(name);
    const libraryModule = requestedName.startsWith("ansible.builtin.")
      ? undefined
      : await this.#findInLibrary(name, search.directories);
    if (libraryModule) return libraryModule;
    if (builtinActions.has(name) && (name !== requestedName || search.collections.length === 0))
      return this.#resolveBuiltin(name);

    const resolution = await (await this.#loadPythonModules()).find(requestedName, {
      collections: search.collections,
      directories: search.directories,
    });
    const builtin = "fullName" in resolution ? stripBuiltinPrefix(resolution.fullName) : name;
    if (builtinActions.has(builtin)) return this.#resolveBuiltin(builtin);
    if (resolution.kind === "unknown") {
      const dirs = this.#getLibraryDirectories(search.directories).join(", ");
      const message = `there is no module named ${quoteForMessage(requestedName)} in Ansible, in its collections or in ${dirs}`;
      return { kind: "unknown", message };
    }
    if (
      resolution.kind === "found" &&
      resolution.action &&
      !PASS_THROUGH_ACTION_PLUGINS.test(resolution.fullName)
    ) {
      return rejectActionPlugin(resolution.fullName);
    }
    return this.#resolvePythonModule(name, resolution);
  }

  /** Resolves a built-in action and the Ansible modules that it runs. */
  async #resolveBuiltin(name: string): Promise<ModuleResolution> {
    const { freeForm = false, requiredModules = [], optionalModules = [] } = builtinActions.get(name) ?? {};
    const module = createModuleRef(name, name.includes(".") ? name : `ansible.builtin.${name}`, {
      freeForm,
      builtin: name,
    });
    for (const used of [...requiredModules, ...optionalModules]) {
      let resolution: ModuleResolution;
      try {
        resolution = await this.#resolvePythonModule(
          used,
          await (await this.#loadPythonModules()).find(used),
        );
      } catch (error) {
        // Fact gathering works without Ansible, so a broken or outdated installation must not stop the play.
        if (requiredModules.length > 0 || !(error instanceof HostwaveError)) throw error;
        return { kind: "found", module, warning: `${name} is running without Ansible: ${error.message}` };
      }
      if (resolution.kind === "found") module.uses = { ...module.uses, [used]: resolution.module };
      else if (!requiredModules.includes(used)) continue;
      else if (resolution.kind !== "missing") return resolution;
      else
        return {
          ...resolution,
          error: { ...resolution.error, message: resolution.error.message.replace(used, name) },
        };
    }
    return { kind: "found", module };
  }

  async #findInLibrary(name: string, directories: string[]): Promise<ModuleResolution | undefined> {
    const roots = [...directories, ...this.#options.baseDirs];
    if (roots.some((root) => statIfExists(join(root, "action_plugins", `${name}.py`))))
      return rejectActionPlugin(name);
    const path = await findModule(name, this.#getLibraryDirectories(directories));
    if (!path) return undefined;
    const file = await readPayload(path);
    const { isPythonModule } = await import("./packaging/python-modules.ts");
    if (!isPythonModule(file.bytes)) return this.#registerProgram(name, `ansible.legacy.${name}`, file);
    return this.#resolvePythonModule(
      name,
      await (await this.#loadPythonModules()).pack(path, { directories }),
    );
  }

  async #resolvePythonModule(name: string, resolution: ModuleSearchResult): Promise<ModuleResolution> {
    if (resolution.kind === "program")
      return this.#registerProgram(name, resolution.fullName, await readPayload(resolution.path));
    if (resolution.kind === "unknown")
      return { kind: "unknown", message: `Ansible has no module named ${quoteForMessage(name)}` };
    if (resolution.kind !== "found") return resolution;
    const { fullName, code, warning } = resolution;
    return { kind: "found", module: createModuleRef(name, fullName, { code }), warning };
  }

  #registerProgram(name: string, fullName: string, file: LocalFile): ModuleResolution {
    this.#payloads.set(file.source.id, file.source);
    const knowsCheckMode = file.bytes.includes("check_mode");
    const program = { file: file.payload, convention: detectArgumentConvention(file), knowsCheckMode };
    return { kind: "found", module: createModuleRef(name, fullName, { program }) };
  }

  #getLibraryDirectories(directories: string[]): string[] {
    const { config, modulePaths, baseDirs } = this.#options;
    const [first = ".", ...others] = [...directories, ...baseDirs];
    const dirs = listLibraryDirectories([...modulePaths, ...(config.library ?? [])], first);
    const defaults = config.library ? [] : getDefaultLibraryDirectories();
    return [...new Set([...dirs, ...others.map((directory) => resolve(directory, "library")), ...defaults])];
  }

  /** Imported lazily, so that an ad hoc command starts quickly. */
  async #loadPythonModules(): Promise<PythonModules> {
    const { PythonModules } = await import("./packaging/python-modules.ts");
    this.#python ??= new PythonModules(this.#options);
    return this.#python;
  }
}

function createModuleRef(name: string, fullName: string, parts: Partial<ModuleRef>): ModuleRef {
  return { name, fullName, freeForm: false, ...parts };
}

function rejectActionPlugin(name: string): ModuleResolution {
  const advice = name.endsWith(".synchronize") ? " Use copy, or run rsync with command." : "";
  return {
    kind: "refused",
    message: `${name} does part of its work in an action plugin on the controller, which hostwave cannot run.${advice}`,
  };
}
