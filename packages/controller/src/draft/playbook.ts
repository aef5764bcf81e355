import { dirname, resolve } from "node:path";
import { findAnsible } from "#ansible/installation/installation";
import { UsageError } from "#core/errors";
import { type LoadedPlaybook, loadPlan } from "#playbook/load-playbook";
import type { PlayOptions } from "../api/options.ts";
import { loadInputs } from "./inputs.ts";
import { checkOptions, MODE_RULES, type Rule, TEXT_LIST_RULE } from "./options.ts";

const isText = (value: unknown): boolean => typeof value === "string" && value !== "";
const createListRule = (itemName: string): Rule => [
  `a list of ${itemName}`,
  (value) => Array.isArray(value) && TEXT_LIST_RULE[1](value),
];

const PLAY_RULES: Record<string, Rule> = {
  ...MODE_RULES,
  playbook: ["the path of a file", isText],
  morePlaybooks: createListRule("paths"),
  tags: createListRule("tags"),
  skipTags: createListRule("tags"),
  startAtTask: ["the name of a task", isText],
  shuffleSeed: ["text", (value) => typeof value === "string"],
  forceHandlers: MODE_RULES.check,
  onPrompt: ["a function", (value) => typeof value === "function"],
  modulePath: TEXT_LIST_RULE,
  verbosity: ["an integer", Number.isInteger],
};

export function checkPlayOptions(options: PlayOptions): void {
  checkOptions(options, PLAY_RULES);
  if (options.playbook === undefined)
    throw new UsageError("a playbook is needed. Give the path of its file.");
  if (options.pollInterval === 0) {
    throw new UsageError("-P 0 does not apply to a play. Use -d to detach, or poll: 0 on a task.");
  }
}

/** Loads and validates the playbook. Throws `bad_playbook`, listing every error. */
export async function loadPlaybook(
  options: PlayOptions,
  { syntaxOnly = false } = {},
): Promise<LoadedPlaybook> {
  checkPlayOptions(options);
  const [inputs, ansible] = await Promise.all([
    loadInputs(options, dirname(resolve(options.playbook))),
    findAnsible({ cwd: process.cwd(), env: process.env }),
  ]);
  const { tagsRun = [], tagsSkip = [] } = inputs.config;
  const loadInventoryForDirectory = async (directory: string): Promise<typeof inputs.inventory> =>
    (await loadInputs(options, directory)).inventory;
  return loadPlan(
    { ...inputs, ansible, loadInventoryForDirectory },
    {
      ...options,
      playbooks: [options.playbook, ...(options.morePlaybooks ?? [])],
      tags: [...tagsRun, ...(options.tags ?? [])],
      skipTags: [...tagsSkip, ...(options.skipTags ?? [])],
      inventorySources: [options.inventory ?? []].flat(),
      locked: options.lock !== undefined,
      limitVariables: Object.keys({ ...options.maxRunningPer, ...options.batchPer }),
      syntaxOnly,
    },
  );
}
