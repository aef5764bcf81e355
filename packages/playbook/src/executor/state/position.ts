// The two encodings of a position in a play: its sortable path, and the job key at the end of its jid.
import { createHash } from "node:crypto";
import type { NodeId } from "../../plan/playbook-plan.ts";
import type { Stack } from "./stack.ts";

const SECTIONS = { block: 0, rescue: 1, always: 2 };
const JOB_KEY_LENGTH = 16;

/** Sorts after every path. */
export const END_OF_BATCH = "~";

/**
 * Returns a path that sorts lexicographically in execution order. Hosts that include different files run them in
 * the order of the files' node ids, and synchronize again after the include.
 */
export function formatPath(stack: Stack): string {
  const parts = stack.map((frame, depth) => {
    if (frame.kind !== "block") return formatSortableNumber(frame.index);
    const file = stack[depth - 1]?.kind === "include" ? formatSortableNumber(frame.node) : "";
    return `${file}${SECTIONS[frame.section]}${formatSortableNumber(frame.index)}`;
  });
  return parts.join(".");
}

/** Sorts after the step at `path`, and before whatever follows it or is included by it. */
export function getPathAfter(path: string): string {
  return `${path}+`;
}

export interface JobPosition {
  stack: Stack;
  task: NodeId;
  /** The index of the loop item. `attempt` counts the tries under `until`. */
  itemIndex: number;
  attempt: number;
  /** Distinguishes the jobs of an action that needs several. */
  part: string;
}

/**
 * The key depends only on the position, not on a counter or on rendered text. If Redis loses writes and a step is
 * replayed, it gets the same jid, finds its claim on the host and does not start again.
 */
export function computeJobKey({ stack, task, itemIndex, attempt, part }: JobPosition): string {
  const serializedPosition = JSON.stringify([formatPath(stack), task, itemIndex, attempt, part]);
  const digest = BigInt(`0x${createHash("sha256").update(serializedPosition).digest("hex")}`);
  return digest.toString(36).slice(-JOB_KEY_LENGTH);
}

/** The number of digits comes first, so that a longer number sorts after a shorter one. */
function formatSortableNumber(number: number): string {
  const digits = number.toString(36);
  return `${digits.length}${digits}`;
}
