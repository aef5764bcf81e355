export interface TagFilter {
  tags?: string[];
  skipTags?: string[];
}

/** Whether `--tags` and `--skip-tags` select a task with `taskTags`. */
export function matchesTagFilter(
  taskTags: readonly string[],
  { tags = [], skipTags = [] }: TagFilter,
): boolean {
  const hasTag = (tag: string): boolean =>
    taskTags.includes(tag) || (tag === "untagged" && taskTags.length === 0);
  const isTagged = taskTags.length > 0;
  const requestedTags = tags.length > 0 ? tags : ["all"];
  const matchesSpecialTag = requestedTags.includes("all") || (requestedTags.includes("tagged") && isTagged);
  if (!hasTag("always") && !requestedTags.some(hasTag) && !(matchesSpecialTag && !hasTag("never")))
    return false;
  if (skipTags.includes("all")) return hasTag("always") && !skipTags.includes("always");
  return !skipTags.some(hasTag) && !(skipTags.includes("tagged") && isTagged);
}

const SPECIAL_TAGS = ["all", "always", "never", "tagged", "untagged"];

/**
 * Returns the requested tags that are not in `knownTags`. A mistyped `--skip-tags` would run the tasks that it
 * should skip.
 */
export function findUnknownTags(
  knownTags: readonly string[],
  { tags = [], skipTags = [] }: TagFilter,
): string[] {
  return [...tags, ...skipTags].filter((tag) => !knownTags.includes(tag) && !SPECIAL_TAGS.includes(tag));
}
