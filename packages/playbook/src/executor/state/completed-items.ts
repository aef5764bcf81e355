// The loop items that have succeeded in a run or in the runs that it resumes.
import type { ModuleResult } from "#core/model/outcome";
import { hasFailed } from "../../evaluation/conditions.ts";
import type { HostVariables } from "../../plan/host-variables.ts";
import type { CompletedItem } from "../../plan/playbook-plan.ts";
import { packSecrets } from "../../plan/serialization.ts";

const LOOP_LIST_NAME = /^((items|results|completed) |resumed$)/;

/** Whether `name` is a key of `HostVariables.lists` that holds the progress of a loop. */
export function isLoopList(name: string): boolean {
  return LOOP_LIST_NAME.test(name);
}

/**
 * Returns the items of the loop at `path` that have succeeded. `reusedResults` supplies results by item
 * index, for runs that were stored without a `completed` list.
 */
export function getCompletedItems(
  { lists }: HostVariables,
  path: string,
  reusedResults: unknown[] = [],
): CompletedItem[] {
  const results = lists[`results ${path}`] ?? [];
  const current = (lists[`items ${path}`] ?? []).flatMap((item, index) => {
    const result = ([results[index], reusedResults[index]] as ModuleResult[]).find(hasSucceeded);
    return result ? [{ item, result }] : [];
  });
  return mergeCompletedItems([(lists[`completed ${path}`] ?? []) as CompletedItem[], current]);
}

/** Returns the multiset union of `lists`: an item occurs as often as in the list that has it most often. */
export function mergeCompletedItems(lists: CompletedItem[][]): CompletedItem[] {
  const merged = new Map<string, CompletedItem[]>();
  for (const [key, group] of lists.flatMap((list) => [...groupByItem(list)])) {
    if (group.length > (merged.get(key)?.length ?? 0)) merged.set(key, group);
  }
  return [...merged.values()].flat();
}

/** Returns the earlier result of each of `items`, or null. Items match by value, since a list may be reordered. */
export function matchCompletedItems(items: unknown[], completed: CompletedItem[]): (ModuleResult | null)[] {
  if (completed.length === 0) return [];
  const groups = groupByItem(completed);
  return items.map((item) => groups.get(serializeItem(item))?.shift()?.result ?? null);
}

function hasSucceeded(result: ModuleResult | null | undefined): boolean {
  return Boolean(result && !hasFailed(result) && !result.skipped && !result.unreachable);
}

function groupByItem(completed: CompletedItem[]): Map<string, CompletedItem[]> {
  return Map.groupBy(completed, ({ item }) => serializeItem(item));
}

function serializeItem(item: unknown): string {
  return JSON.stringify(packSecrets(item ?? null));
}
