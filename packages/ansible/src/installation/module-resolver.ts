// Follows a module's name, through redirects, to its file.
import { join } from "node:path";
import type { HostError } from "#core/model/outcome";
import { statIfExists } from "../files/disk.ts";
import { type Collections, splitFullName } from "./collections.ts";
import type { Installation } from "./installation.ts";
import { BUILTIN, type Removal, type Routing } from "./routing.ts";

export type Resolution =
  | {
      kind: "file";
      path: string;
      fullName: string;
      importName: string;
      /** The full name of the module's action plugin, which runs on the controller. */
      action?: string;
      /** The deprecation warning. */
      warning?: string;
    }
  /** Its collection, or Ansible itself, is not installed, or it is for Windows. */
  | { kind: "missing"; error: HostError }
  /** The module was removed, or exists but cannot be run. */
  | { kind: "refused"; message: string }
  | { kind: "unknown" };

const MAX_REDIRECTS = 20;

export class ModuleResolver {
  readonly #ansible: Installation;
  readonly #collections: Collections;
  readonly #routing: Routing;

  constructor(ansible: Installation, collections: Collections, routing: Routing) {
    this.#ansible = ansible;
    this.#collections = collections;
    this.#routing = routing;
  }

  /** A short name is looked for in the collections of the `collections` keyword, and then in Ansible itself. */
  async resolve(name: string, searchCollections: string[]): Promise<Resolution> {
    const isFull = splitFullName(name) !== undefined;
    const relative = [...searchCollections, BUILTIN].map((collection) => `${collection}.${name}`);
    let missing: Resolution | undefined;
    for (const candidate of isFull ? [name] : relative) {
      const resolution = await this.#followRedirects(candidate, name, 0);
      if (resolution.kind === "missing") missing ??= resolution;
      else if (resolution.kind !== "unknown") return resolution;
    }
    return missing ?? { kind: "unknown" };
  }

  async #followRedirects(candidate: string, requestedName: string, redirects: number): Promise<Resolution> {
    const fullName = candidate.replace(/^ansible\.legacy\./, `${BUILTIN}.`);
    const { collection, rest } = splitFullName(fullName) ?? {};
    if (!collection || !rest) return { kind: "unknown" };
    if (redirects > MAX_REDIRECTS)
      return createRejection(`the redirects of the module ${requestedName} form a cycle.`);
    const isBuiltin = collection === BUILTIN;
    const directory = isBuiltin ? this.#ansible.packageDir : this.#collections.findDirectory(collection);
    if (!directory)
      return { kind: "missing", error: this.#createNotInstalledError(collection, requestedName) };

    const base = join(directory, isBuiltin ? "modules" : "plugins/modules", ...rest.split("."));
    const path = [".ps1", ".py", "", ".sh"]
      .map((extension) => base + extension)
      .find((file) => statIfExists(file)?.isFile());
    // The built-in routing table is slow to read, and lists only modules that have moved out of ansible-core.
    const route = isBuiltin && path ? {} : await this.#routing.getRoute(collection, "modules", rest);
    if (route.tombstone)
      return createRejection(`the module ${fullName} has been removed. ${getWarningText(route.tombstone)}`);
    const warning =
      route.deprecation &&
      `the module ${fullName} is deprecated. ${getWarningText(route.deprecation)}`.trim();
    if (route.redirect) {
      const moved = await this.#followRedirects(route.redirect, requestedName, redirects + 1);
      return moved.kind === "file" && warning ? { ...moved, warning } : moved;
    }

    const action = statIfExists(`${join(directory, "plugins/action", ...rest.split("."))}.py`)
      ? fullName
      : (route.action_plugin ??
        (isBuiltin ? undefined : (await this.#routing.getRoute(collection, "action", rest)).redirect));
    if (path?.endsWith(".ps1")) {
      // A cross-platform role guards such tasks with a condition, so this must not fail the submit.
      const message = `the module ${fullName} is for Windows, which hostwave cannot manage.`;
      return { kind: "missing", error: { code: "windows_module", message } };
    }
    if (!path) return action ? createRejection(describeUnsupportedAction(fullName)) : { kind: "unknown" };
    const importName = isBuiltin
      ? `ansible.modules.${rest}`
      : `ansible_collections.${collection}.plugins.modules.${rest}`;
    return { kind: "file", path, fullName, importName, action, warning };
  }

  #createNotInstalledError(collection: string, requestedName: string): HostError {
    const { paths } = this.#collections;
    const searched = paths.length > 0 ? ` in ${paths.join(", ")}` : "";
    return {
      code: "no_collection",
      message:
        `the module ${requestedName} needs the collection ${collection}, which is not installed${searched}. ` +
        `Run "ansible-galaxy collection install ${collection}".`,
    };
  }
}

export function describeUnsupportedAction(fullName: string): string {
  return `${fullName} is an action plugin, which runs inside Ansible itself, and hostwave has no version of it.`;
}

function createRejection(message: string): Resolution {
  return { kind: "refused", message: message.trim() };
}

function getWarningText({ warning_text }: Removal): string {
  return warning_text?.trim() ?? "";
}
