// Describes what a playbook would do, without Redis or any host.

import { describeAction } from "#ansible/modules/model/action";
import { beginCall } from "#ansible/modules/run-call";
import { HostwaveError } from "#core/errors";
import { Pending } from "#jinja/environment/pending";
import type { Scope } from "#jinja/environment/scope";
import type { PlayDraft } from "./compiler/loader.ts";
import { renderArguments } from "./evaluation/arguments.ts";
import { areConditionsTrue, renderBoolean } from "./evaluation/keywords.ts";
import { buildLoopVariables, renderLoopItems, renderLoopNames } from "./evaluation/loop.ts";
import { createDataLayer } from "./evaluation/precedence.ts";
import { isMeta } from "./executor/actions/meta.ts";
import type { Site } from "./lint/site.ts";
import type { LoadedPlaybook } from "./load-playbook.ts";
import {
  buildSearchPath,
  getFullRoleName,
  getInnermostRole,
  mergeInheritedKeywords,
} from "./plan/nesting.ts";
import type { Task } from "./plan/playbook-plan.ts";
import { matchesTagFilter } from "./plan/tags.ts";

export interface TaskOutline {
  name: string;
  tags: string[];
  /** By host, the commands that the task would run, as far as they are known. Set only in a dry run. */
  commands?: Record<string, string[]>;
}

const DEPENDS_ON_RUN = "(depends on earlier steps)";

/** Lists a play's tasks and handlers. With `batches`, it also lists included tasks and each host's commands. */
export function buildPlayOutline(
  { explorer, loader }: LoadedPlaybook,
  play: PlayDraft,
  batches?: string[][],
): { tasks: TaskOutline[]; handlers: TaskOutline[] } {
  const handlers = new Set(play.handlers.map(({ task }) => task));
  const isListed = (task: Task, { nesting, isGuess }: Site): boolean => {
    const isIncluded = nesting.slice(0, -1).some(({ node }) => node.kind === "task");
    return (
      !task.implicit &&
      !task.skipped &&
      !(batches && isMeta(task)) &&
      !isGuess &&
      (!isIncluded || batches !== undefined)
    );
  };
  const listed = [...explorer.sites].filter(([task, site]) => site.play === play && isListed(task, site));
  const isHandler = ([, { within }]: [Task, Site]): boolean => within.some((id) => handlers.has(id));
  const buildTaskOutline = ([task, site]: [Task, Site]): TaskOutline => {
    const { tags, runOnce } = mergeInheritedKeywords(site.nesting);
    const role = getInnermostRole(site.nesting, loader.roles);
    const hosts = batches?.flatMap((batch) => (runOnce ? batch.slice(0, 1) : batch));
    return {
      name: `${role ? `${getFullRoleName(role)} : ` : ""}${task.name ?? task.action}`,
      tags: [...new Set(tags)].sort(),
      ...(hosts && {
        commands: Object.fromEntries(hosts.map((host) => [host, describeCommands(task, site, host)])),
      }),
    };
  };
  return {
    tasks: listed
      .filter(
        (it) =>
          !isHandler(it) && matchesTagFilter(mergeInheritedKeywords(it[1].nesting).tags, loader.options),
      )
      .map(buildTaskOutline),
    handlers: listed.filter(isHandler).map(buildTaskOutline),
  };
}

function describeCommands(task: Task, site: Site, host: string): string[] {
  const { loader, play, nesting } = site;
  const texts = nesting.flatMap(({ node }) => loader.getFields(node)?.templates ?? []);
  const referencedVariables = loader.graph.findReachable(
    texts.flatMap(({ text, dialect }) => loader.graph.getUses(text, dialect).variables),
  );
  if ([...referencedVariables].some((name) => name !== task.register && loader.runtimeVariables.has(name)))
    return [DEPENDS_ON_RUN];
  try {
    const scope = loader.createScope(play, nesting, host);
    const loop = task.loop && renderLoopNames(task.loop, () => scope);
    if (!loop) return [describeTask(task, site, host, scope)];
    const items = renderLoopItems({ ...task, loop }, scope);
    return items.map((_, itemIndex) =>
      describeTask(task, site, host, scope.with(createDataLayer(buildLoopVariables(loop, items, itemIndex)))),
    );
  } catch (error) {
    if (error instanceof Pending) return [DEPENDS_ON_RUN];
    if (!(error instanceof HostwaveError)) throw error;
    return [`${DEPENDS_ON_RUN.slice(0, -1)}, or would fail: ${error.message})`];
  }
}

function describeTask(task: Task, { loader, play, nesting }: Site, host: string, scope: Scope): string {
  const { when, noLog } = mergeInheritedKeywords(nesting);
  if (!areConditionsTrue(when, scope)) return "(skipped)";
  if (renderBoolean("no_log", noLog, scope)) return "(hidden by no_log)";
  if (task.call.kind !== "module") return task.action;
  const { module } = task.call;
  const args = renderArguments(task, scope, module);
  const searchPath = buildSearchPath(nesting, loader.roles, play.directory);
  const context = {
    scope,
    files: loader.snapshot,
    searchPath,
    host,
    checkMode: false,
    diff: false,
    noLog: false,
    verbosity: 0,
    now: 0,
    isLocal: false,
  };
  const next = beginCall(module, args, { ...context, getModuleDefaults: () => ({}) });
  return next.kind === "job" && next.key === "" ? describeAction(next.action) : module.name;
}
