import { homedir } from "node:os";
import { join } from "node:path";
import type { PayloadSource } from "#core/files/payload";
import type { AnsibleConfig } from "../../config/config.ts";
import { statIfExists } from "../../files/disk.ts";
import { type Collections, splitFullName } from "../../installation/collections.ts";
import type { Installation } from "../../installation/installation.ts";
import { BUILTIN, type Routing } from "../../installation/routing.ts";
import type { PythonCode } from "../model/python-action.ts";
import { buildBundle, buildCoreBundle, readSource, readTree, type Sources } from "./bundle.ts";
import { verifyMasking } from "./masking-probe.ts";
import { findImports } from "./python-imports.ts";

/** The placeholder that old modules use for the import of `module_utils.basic`. */
export const COMMON_MARKER = "#<<INCLUDE_ANSIBLE_MODULE_COMMON>>";

/** A `#!` line with a versioned Python. An unversioned `python` means that the interpreter is discovered. */
const SHEBANG_INTERPRETER = /^#![ \t]*(\/\S*\/python[\d.]+)\s/;

export interface ModuleFile {
  path: string;
  fullName: string;
  /** Its dotted name in Python. */
  importName: string;
}

/**
 * Packs a module into as many as three bundles, so that what modules share is stored and sent once:
 * Ansible's `module_utils`, the user's own, and the module with what it imports from collections.
 */
export class Packer {
  readonly #ansible: Installation;
  readonly #config: AnsibleConfig;
  readonly #collections: Collections;
  readonly #routing: Routing;
  readonly #payloads = new Map<string, PayloadSource>();
  readonly #userBundles = new Map<string, Promise<PayloadSource[]>>();
  #core: Promise<PayloadSource> | undefined;

  constructor(ansible: Installation, config: AnsibleConfig, collections: Collections, routing: Routing) {
    this.#ansible = ansible;
    this.#config = config;
    this.#collections = collections;
    this.#routing = routing;
  }

  getPayloadSources(): PayloadSource[] {
    return [...this.#payloads.values()];
  }

  /** Each of `directories` may contain a `module_utils/`. Earlier ones take precedence. */
  async pack({ path, fullName, importName }: ModuleFile, directories: string[]): Promise<PythonCode> {
    const source = readSource(path).replace(COMMON_MARKER, "from ansible.module_utils.basic import *");
    const moduleSources = await this.#addImports(
      new Map([[`${importName.replaceAll(".", "/")}.py`, source]]),
    );
    this.#core ??= this.#packCore();
    const bundles = [
      await this.#core,
      ...(await this.#getUserBundles(directories)),
      buildBundle(moduleSources),
    ];
    for (const bundle of bundles) this.#payloads.set(bundle.id, bundle);
    const { version, hostPythons, oldestHostPython } = this.#ansible;
    return {
      fullName,
      importName,
      bundles: bundles.map(({ id, size }) => ({ id, size })),
      ansibleVersion: version,
      interpreter: SHEBANG_INTERPRETER.exec(source)?.[1] ?? this.#config.interpreterPython,
      hostPythons,
      oldestHostPython,
      remoteTmp: this.#config.remoteTmp,
    };
  }

  async #packCore(): Promise<PayloadSource> {
    const core = await buildCoreBundle(this.#ansible);
    await verifyMasking(this.#ansible, core);
    return core;
  }

  #getUserBundles(directories: string[]): Promise<PayloadSource[]> {
    const home = this.#config.home ?? join(homedir(), ".ansible");
    const configured = this.#config.moduleUtils ?? [
      join(home, "plugins/module_utils"),
      "/usr/share/ansible/plugins/module_utils",
    ];
    const roots = [...directories.map((directory) => join(directory, "module_utils")), ...configured].filter(
      statIfExists,
    );
    const key = JSON.stringify(roots);
    const bundles = this.#userBundles.get(key) ?? this.#packUserUtils(roots);
    this.#userBundles.set(key, bundles);
    return bundles;
  }

  async #packUserUtils(roots: string[]): Promise<PayloadSource[]> {
    const files = roots.toReversed().flatMap((root) => [...readTree(root, "ansible/module_utils").sources]);
    const sources = new Map(files);
    sources.delete("ansible/module_utils/__init__.py");
    return sources.size === 0 ? [] : [buildBundle(await this.#addImports(sources))];
  }

  /** Adds the transitive imports of `sources` that come from collections. */
  async #addImports(sources: Sources): Promise<Sources> {
    const seen = new Set<string>();
    // A Map's iterator also visits entries that are added during iteration.
    for (const [path, source] of sources) {
      for (const name of findImports(source, path.split("/").slice(0, -1).join("."))) {
        if (seen.has(name)) continue;
        seen.add(name);
        const file = await this.#findModuleUtil(name);
        if (file && !sources.has(file[0])) sources.set(...file);
      }
    }
    return sources;
  }

  async #findModuleUtil(name: string): Promise<[path: string, source: string] | undefined> {
    const path = name.replaceAll(".", "/");
    const [, collection = BUILTIN, rest] =
      /^(?:ansible_collections\.(\w+\.\w+)\.plugins|ansible)\.module_utils\.(.+)$/.exec(name) ?? [];
    if (!rest) return undefined;
    if (collection === BUILTIN) {
      // Utilities that ship with ansible-core are already in the core bundle.
      const top = join(this.#ansible.packageDir, "module_utils", rest.replace(/\..*/, ""));
      if (statIfExists(top) || statIfExists(`${top}.py`)) return undefined;
    } else {
      const directory = this.#collections.findDirectory(collection);
      const base = directory && join(directory, "plugins/module_utils", ...rest.split("."));
      const extension = base && ["/__init__.py", ".py"].find((extension) => statIfExists(base + extension));
      if (extension) return [path + extension, readSource(base + extension)];
    }
    const { redirect } = await this.#routing.getRoute(collection, "module_utils", rest);
    return redirect ? [`${path}/__init__.py`, buildRedirectSource(redirect)] : undefined;
  }
}

/** Returns the source of a Python module that is an alias of `redirect`. */
function buildRedirectSource(redirect: string): string {
  const moved = redirect.startsWith("ansible_collections.") ? undefined : splitFullName(redirect);
  const target = moved
    ? `ansible_collections.${moved.collection}.plugins.module_utils.${moved.rest}`
    : redirect;
  return `import sys\nimport ${target} as moved\nsys.modules[__name__] = moved\n`;
}
