// `include_tasks` and `include_role`. The possible targets were compiled at submit, and one is selected here.

import { findFile } from "#ansible/files/search";
import { type Arguments, throwBadArguments } from "#ansible/modules/arguments/parse";
import { ArgumentReader } from "#ansible/modules/arguments/reader";
import { HostwaveError } from "#core/errors";
import type { ModuleResult } from "#core/model/outcome";
import { listTaskDirectories } from "../../plan/nesting.ts";
import type { Include } from "../../plan/playbook-plan.ts";
import { getIncludeListName, type IncludedItem } from "../state/traversal.ts";
import type { TaskCall } from "./task-call.ts";

/** A deeper stack is treated as infinite include recursion. */
const MAX_FRAMES = 1000;

/** The arguments of `include_role` that select which of a role's files to load. */
export const ROLE_FILE_PARAMETERS = ["tasks_from", "vars_from", "defaults_from", "handlers_from"] as const;

/** Returns the key of a role in `Include.targets`. The key of a task file is its absolute path. */
export function formatRoleTarget(name: string, files: readonly (string | undefined)[]): string {
  return JSON.stringify([name, ...files.map((file) => file ?? "")]);
}

export function runInclude(include: Include, args: Arguments, call: TaskCall): ModuleResult {
  const { host, position, current, stepScope } = call;
  if (position.stack.length > MAX_FRAMES)
    throwBadArguments("includes are nested too deeply. Does one include itself without a when?");
  const options = new ArgumentReader(args);
  const name =
    options.getString(include.of === "role" ? "name" : "file") ||
    throwBadArguments(`${position.task.action} needs a ${include.of === "role" ? "name" : "file"}`);
  const key =
    include.of === "role"
      ? formatRoleTarget(
          name,
          ROLE_FILE_PARAMETERS.map((it) => options.getString(it)),
        )
      : resolveIncludeFile(name, call);
  const target = Object.hasOwn(include.targets, key) ? include.targets[key] : undefined;
  if (target === undefined) {
    throw new HostwaveError(
      "include_not_stored",
      `cannot include ${name}: it was not found among the ${include.of === "role" ? "roles" : "files"} that were stored for this include at submit`,
    );
  }
  if (typeof target !== "number") throw new HostwaveError(target.code, target.message);

  // Skipped items are stored as null, so that item indexes are the same on every host.
  const list = getIncludeListName(position.stack.length, position.id);
  const includedCount = current.included ?? 0;
  const item: IncludedItem = { block: target, variables: stepScope.getLoopVariables() };
  const items = [...new Array(current.itemIndex - includedCount).fill(null), item];
  host.recordChange(includedCount === 0 ? { lists: { [list]: items } } : { appended: { [list]: items } });
  current.included = current.itemIndex + 1;
  return { include: include.of === "role" ? name : key };
}

function resolveIncludeFile(name: string, { host, position }: TaskCall): string {
  const directories = listTaskDirectories(position.nesting, host.run.plan.roles, host.play.directory);
  const file = findFile(name, { directories, subdirectory: ".", files: host.environment.files });
  if (file !== undefined) return file;
  throw new HostwaveError(
    "file_not_found",
    `cannot find ${name} to include; looked in ${directories.join(" and ")}`,
  );
}
