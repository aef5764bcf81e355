import { parse } from "node:path";
import type { PayloadSource } from "#core/files/payload";
import type { HostError } from "#core/model/outcome";
import type { AnsibleConfig } from "../../config/config.ts";
import { readBytes } from "../../files/disk.ts";
import { Collections } from "../../installation/collections.ts";
import { findAnsible, INSTALL_HINT } from "../../installation/installation.ts";
import {
  describeUnsupportedAction,
  ModuleResolver,
  type Resolution,
} from "../../installation/module-resolver.ts";
import { Routing } from "../../installation/routing.ts";
import type { PythonCode } from "../model/python-action.ts";
import { COMMON_MARKER, Packer } from "./packer.ts";

type Found = { kind: "found"; code: PythonCode; fullName: string; action?: string; warning?: string };
type Missing = { kind: "missing"; error: HostError };

export type ModuleSearchResult =
  | Found
  /** A collection's module that is a standalone program, like some modules in `library/`. */
  | { kind: "program"; path: string; fullName: string }
  | Exclude<Resolution, { kind: "file" }>;

/** Whether a module is built on `module_utils`, and so cannot run as a program by itself. */
export function isPythonModule(bytes: Buffer): boolean {
  const importsUtils = /\b(from|import)[ \t]+(ansible|ansible_collections\.\S+|\.+)\.?module_utils\b/;
  return bytes.includes(COMMON_MARKER) || importsUtils.test(bytes.toString("latin1"));
}

/** Resolves and packs Python modules for one submit. The Ansible installation is located on first use. */
export class PythonModules {
  readonly #config: AnsibleConfig;
  readonly #baseDirs: string[];
  #initialization:
    | Promise<{ resolver: ModuleResolver; routing: Routing; packer: Packer } | undefined>
    | undefined;
  #packer: Packer | undefined;

  /** `baseDirs` are the playbook directories, or the working directory for an ad hoc run. */
  constructor({ config, baseDirs }: { config: AnsibleConfig; baseDirs: string[] }) {
    this.#config = config;
    this.#baseDirs = baseDirs;
  }

  /**
   * `collections` is the value of that keyword. `directories` are role directories, which may contain
   * `module_utils/`.
   */
  async find(
    name: string,
    { collections = [], directories = [] }: { collections?: string[]; directories?: string[] } = {},
  ): Promise<ModuleSearchResult> {
    const parts = await this.#initialize();
    if (!parts)
      return createNoAnsibleResult(`the module ${name} is not one of hostwave's own, so it needs Ansible`);
    const resolution = await parts.resolver.resolve(name, collections);
    if (resolution.kind !== "file") return resolution;
    const { path, fullName, action, warning } = resolution;
    if (!isPythonModule(readBytes(path))) {
      // If the module has an action plugin, this file contains only documentation.
      return action
        ? { kind: "refused", message: describeUnsupportedAction(fullName) }
        : { kind: "program", path, fullName };
    }
    const code = await parts.packer.pack(resolution, [...directories, ...this.#baseDirs]);
    return { kind: "found", code, fullName, action, warning };
  }

  /** Packs a file from `library/` for which `isPythonModule` holds. */
  async pack(path: string, { directories = [] }: { directories?: string[] } = {}): Promise<Found | Missing> {
    const parts = await this.#initialize();
    if (!parts) return createNoAnsibleResult(`the module ${path} imports module_utils, so it needs Ansible`);
    const { name } = parse(path);
    const file = {
      path,
      fullName: `ansible.legacy.${name}`,
      importName: `ansible.modules.${name.replaceAll(".", "_")}`,
    };
    const code = await parts.packer.pack(file, [...directories, ...this.#baseDirs]);
    return { kind: "found", code, fullName: file.fullName };
  }

  /** The full names of the modules that `module_defaults` reaches through `group/NAME`, after redirects. */
  async getGroupMembers(group: string): Promise<Set<string> | undefined> {
    const parts = await this.#initialize();
    const listed = await parts?.routing.getGroupMembers(group);
    if (!parts || !listed) return undefined;
    const members = new Set(listed);
    for (const name of listed) {
      const resolution = await parts.resolver.resolve(name, []);
      if (resolution.kind === "file") members.add(resolution.fullName);
    }
    return members;
  }

  /** The code of all modules found so far, to be stored with the run. */
  getPayloadSources(): PayloadSource[] {
    return this.#packer?.getPayloadSources() ?? [];
  }

  #initialize(): Promise<{ resolver: ModuleResolver; routing: Routing; packer: Packer } | undefined> {
    this.#initialization ??= findAnsible().then((ansible) => {
      if (!ansible) return undefined;
      const collections = new Collections(this.#config, ansible, this.#baseDirs);
      const routing = new Routing(ansible, collections);
      this.#packer = new Packer(ansible, this.#config, collections, routing);
      return { resolver: new ModuleResolver(ansible, collections, routing), routing, packer: this.#packer };
    });
    return this.#initialization;
  }
}

function createNoAnsibleResult(reason: string): Missing {
  const message = `${reason}, and there is no Ansible here. ${INSTALL_HINT}`;
  return { kind: "missing", error: { code: "no_ansible", message } };
}
