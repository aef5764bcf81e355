// Applies the stack operations to one host, and describes the host's current step.
import type { Variables } from "#jinja/values/variables";
import {
  type InheritedKeywords,
  mergeInheritedKeywords,
  type Nesting,
  type NestingLevel,
} from "../../plan/nesting.ts";
import type { Handler, Node, NodeId, Task } from "../../plan/playbook-plan.ts";
import { matchesTagFilter } from "../../plan/tags.ts";
import type { HostContext } from "./host-context.ts";
import { formatPath } from "./position.ts";
import {
  type Failure,
  findNextTask,
  getCurrentTask,
  type PlanTraversal,
  type Stack,
  type TraversalResult,
  unwindStack,
} from "./stack.ts";

/** One item of an include's loop: the included block and the loop variables. Null if the item was skipped. */
export type IncludedItem = { block: NodeId; variables: Variables } | null;

export interface StepPosition {
  id: NodeId;
  task: Task;
  stack: Stack;
  path: string;
  nesting: Nesting;
  keywords: InheritedKeywords;
  /** Set on a handler, and on what a handler includes. */
  handler?: { index: number; flush: Task };
}

/** Returns the journal list name for an include's items. It contains `depth` because includes can be recursive. */
export function getIncludeListName(depth: number, include: NodeId): string {
  return `include ${depth} ${include}`;
}

export function getStepPosition(host: HostContext): StepPosition {
  const { stack } = host.playProgress;
  const { id, task } = getCurrentTask(createTraversal(host), stack);
  const nesting = [...getNesting(host, stack), { node: task }];
  const flush = stack.findLast(({ kind }) => kind === "handlers");
  const handler = flush && { index: flush.index, flush: host.run.plan.nodes[flush.node] as Task };
  return {
    id,
    task,
    stack,
    path: formatPath(stack),
    nesting,
    keywords: mergeInheritedKeywords(nesting),
    handler,
  };
}

/** Moves the host to the first task at or after `stack`. */
export function seekTask(host: HostContext, stack: Stack): undefined {
  return applyTraversalResult(host, findNextTask(createTraversal(host), stack));
}

/** Moves the host to the `rescue` or `always` section that handles `failure`, or removes it from the play. */
export function propagateFailure(host: HostContext, failure: Failure): undefined {
  const unwound = unwindStack(host.run.plan.nodes, host.playProgress.stack, failure);
  return applyTraversalResult(
    host,
    unwound.failure ? unwound : findNextTask(createTraversal(host), unwound.stack),
  );
}

/** Returns the handler's enclosing blocks and role, not those of the task that flushes it. */
export function getHandlerNesting({ run }: HostContext, { within }: Handler): NestingLevel[] {
  return within.map((id) => ({ node: run.plan.nodes[id] as Node }));
}

function applyTraversalResult(host: HostContext, { stack, failure }: TraversalResult): undefined {
  Object.assign(host.playProgress, { step: undefined, awaiting: undefined });
  if (failure) return host.removeFromPlay(failure.cause, failure.outcome, failure.fatal);
  host.playProgress.stack = stack;
  return undefined;
}

function getIncludedItems(host: HostContext, depth: number, include: NodeId): IncludedItem[] {
  return (host.variables.lists[getIncludeListName(depth, include)] ?? []) as IncludedItem[];
}

function getNesting(host: HostContext, stack: Stack): NestingLevel[] {
  let levels: NestingLevel[] = [];
  for (const [depth, frame] of stack.entries()) {
    const node = host.run.plan.nodes[frame.node] as Node;
    if (frame.kind === "handlers")
      levels = getHandlerNesting(host, host.play.handlers[frame.index] as Handler);
    else if (frame.kind === "block") levels.push({ node });
    else
      levels.push({ node, loopVariables: getIncludedItems(host, depth, frame.node)[frame.index]?.variables });
  }
  return levels;
}

function createTraversal(host: HostContext): PlanTraversal {
  const { playProgress, play } = host;
  return {
    nodes: host.run.plan.nodes,
    play,
    getIncludedBlock(depth, include, item) {
      const found = getIncludedItems(host, depth, include)[item];
      return found === null ? null : found?.block;
    },
    shouldSkipNode: (stack, node) => shouldSkipNode(host, stack, node),
    onEnter(id, { role }) {
      if (role && !playProgress.enteredRoles.includes(id))
        playProgress.enteredRoles = [...playProgress.enteredRoles, id];
    },
    onLeave({ hasRun }, { once }) {
      if (once && hasRun) playProgress.completedRoles = [...playProgress.completedRoles, once];
    },
  };
}

function shouldSkipNode(host: HostContext, stack: Stack, node: Node): boolean {
  const { settings } = host.run.plan;
  const top = stack.at(-1);
  if (top?.kind === "handlers") return !host.playProgress.notified.includes(top.index);
  if (node.kind === "block")
    return node.once !== undefined && host.playProgress.completedRoles.includes(node.once);
  if (node.skipped) return true;
  // A notified handler runs regardless of tags.
  if (stack.some(({ kind }) => kind === "handlers")) return false;
  if (node.implicit && node.action === "meta") return host.playProgress.notified.length === 0;
  if (node.implicit && settings.smartGathering && host.variables.facts.module_setup) return true;
  return !matchesTagFilter(mergeInheritedKeywords([...getNesting(host, stack), { node }]).tags, settings);
}
