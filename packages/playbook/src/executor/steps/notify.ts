import { isTemplate } from "#jinja/environment/scope";
import { renderDisplayName } from "../../evaluation/keywords.ts";
import { getInnermostRole, listQualifiedNames } from "../../plan/nesting.ts";
import type { Handler, Task } from "../../plan/playbook-plan.ts";
import type { HostContext } from "../state/host-context.ts";
import { getHandlerNesting } from "../state/traversal.ts";
import { createLoginScope, isAvailable } from "../variables/scope.ts";

/** Returns the indexes of the handlers for `topic`: the last handler with that name, and all that `listen` for it. */
export function findNotifiedHandlers(host: HostContext, topic: string): number[] {
  const all = [...host.play.handlers.entries()];
  const matchTopic = (handlers: [number, Handler][]): number[] => matchHandlers(host, handlers, topic);
  // A role's handlers are available to every host, once any host has included the role.
  const found = matchTopic(all.filter(([, handler]) => isAvailable(host, handler)));
  return found.length > 0 ? found : matchTopic(all);
}

function matchHandlers(host: HostContext, handlers: [number, Handler][], topic: string): number[] {
  const getHandlerTask = ({ task }: Handler): Task => host.run.plan.nodes[task] as Task;
  const named = handlers.findLast(([, handler]) =>
    getHandlerNames(host, handler, getHandlerTask(handler)).includes(topic),
  );
  // Of several listeners with one name, as when a role is used twice, only the last counts.
  const listening = handlers.filter(([, handler]) => getHandlerTask(handler).listen?.includes(topic));
  const byName = new Map(listening.map(([index, handler]) => [getHandlerTask(handler).name ?? index, index]));
  return [...(named ? [named[0]] : []), ...byName.values()];
}

function getHandlerNames(host: HostContext, handler: Handler, task: Task): string[] {
  if (task.name === undefined) return [];
  const nesting = [...getHandlerNesting(host, handler), { node: task }];
  const name = isTemplate(task.name)
    ? renderDisplayName(task.name, createLoginScope(host, host.name, nesting, {}))
    : task.name;
  return listQualifiedNames(name, getInnermostRole(nesting, host.run.plan.roles));
}
