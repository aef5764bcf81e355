// The module call of an ad hoc run. It is rendered at submit, so workers need no variables and no files.

import type { AnsibleConfig } from "#ansible/config/config";
import type { DiskFiles } from "#ansible/files/disk-files";
import { findSource } from "#ansible/modules/actions/files/sources";
import { getBuiltinAction } from "#ansible/modules/actions/registry";
import { type Arguments, parseArguments } from "#ansible/modules/arguments/parse";
import {
  checkArguments,
  listFileUses,
  listSelectedModules,
  renderArguments,
} from "#ansible/modules/call-arguments";
import { ModuleCatalog } from "#ansible/modules/catalog";
import type { ModuleRef } from "#ansible/modules/model/call";
import { beginCall } from "#ansible/modules/run-call";
import { checkTemplate, findTemplates } from "#ansible/templating/check";
import { HostwaveError, UsageError } from "#core/errors";
import type { PayloadSource } from "#core/files/payload";
import { isTemplate, Scope } from "#jinja/environment/scope";
import { maskOutcome } from "#jinja/values/mask";
import type { TaskStart } from "../plan/run-plan.ts";

export interface AdHocCallRequest {
  module: string;
  /** `key=value` words, a command line or JSON; or the arguments themselves. */
  args?: string | Arguments;
  config?: AnsibleConfig;
  modulePaths?: string[];
  /** Where relative paths start, and where `library/` and `files/` are. */
  baseDir: string;
  files: DiskFiles;
  checkMode?: boolean;
  diff?: boolean;
  onWarning?: (message: string) => void;
}

/**
 * These errors in controller files abort the submit instead of failing one host, since the user can simply
 * resubmit.
 */
const FILE_ERROR_CODE =
  /^(file_not_found|not_a_file|payload_too_large|too_many_files|unreadable_file|vault_.*)$/;

export class AdHocCall {
  readonly module: ModuleRef;
  /** Unrendered. */
  readonly args: Arguments;
  /** The start that all hosts share, if it depends on no variable. */
  readonly sharedStart: TaskStart | undefined;
  readonly #request: AdHocCallRequest;
  readonly #catalog: ModuleCatalog;
  readonly #isTemplated: boolean;

  /** Checks all that can be checked without a host's variables. */
  static async prepare(request: AdHocCallRequest): Promise<AdHocCall> {
    const { config = {}, modulePaths = [], baseDir } = request;
    const catalog = new ModuleCatalog({ config, modulePaths, baseDirs: [baseDir] });
    const resolution = await catalog.find(request.module);
    if (resolution.kind === "missing") throw new UsageError(resolution.error.message);
    if (resolution.kind !== "found") throw new UsageError(resolution.message);
    if (resolution.warning) request.onWarning?.(resolution.warning);
    try {
      const { args: unrendered = {} } = request;
      const args =
        typeof unrendered === "string" ? parseArguments(unrendered, resolution.module) : unrendered;
      const module = await catalog.addSelectedModules(
        resolution.module,
        listSelectedModules(resolution.module, args),
      );
      return new AdHocCall(request, catalog, module, args);
    } catch (error) {
      throw toUsageError(error);
    }
  }

  private constructor(request: AdHocCallRequest, catalog: ModuleCatalog, module: ModuleRef, args: Arguments) {
    const { files, baseDir } = request;
    this.#request = request;
    this.#catalog = catalog;
    this.module = module;
    this.args = args;
    const templates = findTemplates(this.args);
    this.#isTemplated = templates.length > 0;
    checkTemplates(templates);
    checkArguments(module, this.args);
    for (const { path, kind } of listFileUses(module, this.args)) {
      if (!isTemplate(path) && !isTemplate(String(this.args.remote_src))) {
        findSource(path, kind, { files, searchPath: [baseDir] });
      }
    }
    const isShared = getBuiltinAction(module).isHostIndependent && !this.#isTemplated;
    this.sharedStart = isShared ? this.#buildStart("", new Scope([]), false) : undefined;
  }

  /** Returns `error` if only this host fails. Throws an error that should abort the submit, or `Pending`. */
  getHostStart(host: string, scope: Scope, isLocal: boolean): TaskStart | { error: HostwaveError } {
    try {
      return this.#buildStart(host, scope, isLocal);
    } catch (error) {
      if (!(error instanceof HostwaveError) || FILE_ERROR_CODE.test(error.code)) throw error;
      if (error.code === "bad_arguments" && !this.#isTemplated) throw toUsageError(error);
      return { error };
    }
  }

  /** Returns the module's code and the files that have been read so far. */
  listPayloads(): PayloadSource[] {
    const all = [...this.#catalog.listPayloads(), ...this.#request.files.getPayloadSources()];
    return [...new Map(all.map((source) => [source.id, source])).values()];
  }

  #buildStart(host: string, scope: Scope, isLocal: boolean): TaskStart {
    const { files, baseDir, checkMode = false, diff = false } = this.#request;
    const next = beginCall(this.module, renderArguments(this.module, this.args, scope), {
      ...{ scope, files, host, isLocal, checkMode, diff },
      searchPath: [baseDir],
      noLog: false,
      verbosity: 0,
      now: Date.now(),
      getModuleDefaults: () => ({}),
    });
    if (next.kind === "done") return { outcome: maskOutcome(next.outcome, scope.decryptedSecrets) };
    const { kind: _, action, ...job } = next;
    if (job.state.actionState === undefined) return { action };
    return { action, job };
  }
}

function checkTemplates(templates: string[]): void {
  const errors = new Set(templates.flatMap((template) => checkTemplate(template)));
  if (errors.size === 0) return;
  throw new UsageError(
    `bad template in the arguments: ${[...errors].join("; ")} (put literal braces inside {% raw %}...{% endraw %})`,
  );
}

function toUsageError(error: unknown): unknown {
  return error instanceof HostwaveError && error.code === "bad_arguments"
    ? new UsageError(error.message)
    : error;
}
