// A host's position in a play is a stack of frames in the plan's tree. These pure functions operate on that stack.
import type { Outcome } from "#core/model/outcome";
import type { Block, Node, NodeId, Play, Task } from "../../plan/playbook-plan.ts";

/** A failure that is propagating out of a block. */
export interface Failure {
  /** `stopped`: another host failed at a step whose failure stops all hosts. */
  cause: "failed" | "stopped";
  outcome: Outcome;
  /** Unless it is rescued, it stops the other hosts too. */
  fatal?: boolean;
}

interface BlockFrame {
  kind: "block";
  node: NodeId;
  section: "block" | "rescue" | "always";
  index: number;
  /** Raised again once `always` is done. */
  failure?: Failure;
  /** Some task in it has run, and was not skipped. */
  hasRun?: true;
}

type Frame =
  | BlockFrame
  /** `index` is an item of the include's loop. */
  | { kind: "include"; node: NodeId; index: number }
  /** `index` is an index into the play's handlers. */
  | { kind: "handlers"; node: NodeId; index: number };

/** Outermost first. It is empty once the play is over. */
export type Stack = readonly Frame[];

/** The plan, and what this host's earlier steps have decided about it. */
export interface PlanTraversal {
  nodes: readonly Node[];
  play: Play;
  /**
   * Returns the block that `item` of the include at `depth` selected: null if it was skipped, undefined past the
   * last item.
   */
  getIncludedBlock(depth: number, include: NodeId, item: number): NodeId | null | undefined;
  /** Whether to skip the block or task that `stack` points at. */
  shouldSkipNode(stack: Stack, node: Node): boolean;
  onEnter(node: NodeId, block: Block): void;
  onLeave(frame: BlockFrame, block: Block): void;
}

/** If `stack` is empty, `failure` is the failure that ended the play for the host. */
export interface TraversalResult {
  stack: Stack;
  failure?: Failure;
}

export function enterBlock(stack: Stack, node: NodeId): Stack {
  return [...stack, { kind: "block", node, section: "block", index: 0 }];
}

/** Moves past what the stack points at. */
export function advanceStack(stack: Stack): Stack {
  const top = stack.at(-1);
  return top ? stack.with(-1, { ...top, index: top.index + 1 }) : stack;
}

/** Exits the block at `depth` immediately, skipping `always`. A pending failure is preserved. */
export function skipToEnd(stack: Stack, depth: number): Stack {
  const frame = stack[depth] as BlockFrame;
  const failure = getPendingFailure(stack.slice(depth));
  return [...stack.slice(0, depth), { ...frame, section: "always", index: Number.MAX_SAFE_INTEGER, failure }];
}

/** Returns the first task to run at or after `from`. */
export function findNextTask(traversal: PlanTraversal, from: Stack): TraversalResult {
  let stack = from;
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const id = getCurrentChild(traversal, stack);
    const node = traversal.nodes[id ?? -1];
    if (id === undefined) {
      const result = leaveFrame(traversal, stack, top);
      if (result.failure) return result;
      stack = result.stack;
    } else if (id === null || !node || traversal.shouldSkipNode(stack, node)) stack = advanceStack(stack);
    else if (node.kind === "task") return { stack };
    else {
      traversal.onEnter(id, node);
      stack = enterBlock(stack, id);
    }
  }
  return { stack };
}

/** Unwinds to the nearest `rescue` or `always` that the failure has to pass through. */
export function unwindStack(nodes: readonly Node[], stack: Stack, failure: Failure): TraversalResult {
  for (let depth = stack.length - 1; depth >= 0; depth--) {
    const frame = stack[depth] as Frame;
    if (frame.kind !== "block" || frame.section === "always") continue;
    const outerStack = stack.slice(0, depth);
    if (canRescue(nodes, frame)) return { stack: [...outerStack, { ...frame, section: "rescue", index: 0 }] };
    if ((nodes[frame.node] as Block).always.length > 0) {
      return { stack: [...outerStack, { ...frame, section: "always", index: 0, failure }] };
    }
  }
  return { stack: [], failure };
}

/** Whether a failure at `stack` would reach a `rescue`. */
export function isRescued(nodes: readonly Node[], stack: Stack): boolean {
  return stack.some((frame) => canRescue(nodes, frame));
}

/** Returns the failure that is raised again after the current `always` sections, if any. */
export function getPendingFailure(stack: Stack): Failure | undefined {
  return stack.flatMap((frame) => (frame.kind === "block" && frame.failure) || []).at(0);
}

/** Returns the current task. `stack` must come from `findNextTask`. */
export function getCurrentTask(traversal: PlanTraversal, stack: Stack): { id: NodeId; task: Task } {
  const id = getCurrentChild(traversal, stack) as NodeId;
  return { id, task: traversal.nodes[id] as Task };
}

function canRescue(nodes: readonly Node[], frame: Frame): boolean {
  return (
    frame.kind === "block" && frame.section === "block" && (nodes[frame.node] as Block).rescue.length > 0
  );
}

/** Undefined past the last child, and null for one that this host does not have. */
function getCurrentChild(traversal: PlanTraversal, stack: Stack): NodeId | null | undefined {
  const top = stack.at(-1) as Frame;
  switch (top.kind) {
    case "block":
      return (traversal.nodes[top.node] as Block)[top.section][top.index];
    case "include":
      return traversal.getIncludedBlock(stack.length - 1, top.node, top.index);
    case "handlers":
      return traversal.play.handlers[top.index]?.task;
  }
}

function leaveFrame(traversal: PlanTraversal, stack: Stack, top: Frame): TraversalResult {
  const outerStack = stack.slice(0, -1);
  if (top.kind !== "block") return { stack: advanceStack(outerStack) };
  if (top.section !== "always") return { stack: [...outerStack, { ...top, section: "always", index: 0 }] };
  if (top.failure) return unwindStack(traversal.nodes, outerStack, top.failure);
  traversal.onLeave(top, traversal.nodes[top.node] as Block);
  return { stack: advanceStack(outerStack) };
}
