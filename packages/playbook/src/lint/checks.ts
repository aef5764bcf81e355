// What can be told to be wrong only once a whole playbook has been read.
import { quoteForMessage } from "#core/files/file-error";
import { isTemplate } from "#jinja/environment/scope";
import type { PlaybookLoader, PlayDraft } from "../compiler/loader.ts";
import type { ParsedPlay } from "../compiler/plays.ts";
import { getInnermostRole, listQualifiedNames, mergeInheritedKeywords } from "../plan/nesting.ts";
import type { Task } from "../plan/playbook-plan.ts";
import { findUnknownTags } from "../plan/tags.ts";
import type { Explorer } from "./explorer.ts";
import { reportError, reportMissing, type Site } from "./site.ts";
import { describeUnsetVariable } from "./unset-variables.ts";

export function checkPlaybook(plays: ParsedPlay[], { sites, needs }: Explorer, loader: PlaybookLoader): void {
  for (const read of plays) {
    const own = [...sites].filter(([, site]) => site.play === read.play);
    if (loader.config.errorOnMissingHandler ?? true)
      checkNotifications(own, listHandlerTopics(read.play, loader));
    if (read.play.strategy === "free") checkFreeStrategy(read, own);
  }
  const known = [...sites.values()].flatMap(({ nesting }) => mergeInheritedKeywords(nesting).tags);
  for (const tag of findUnknownTags(known, loader.options))
    loader.warn(`No task has the tag ${quoteForMessage(tag)}.`);

  // A module of the user's own may return any fact.
  if (
    loader.inputs.ansible ||
    [...sites.keys()].some(({ call }) => call.kind === "module" && call.module.program)
  )
    return;
  for (const name of needs.listFacts().filter((it) => !loader.runtimeVariables.has(it))) {
    const [problem, site] = [describeUnsetVariable(name), needs.getFirstReader(name)];
    if (problem && site) reportError(site, problem);
  }
}

function listHandlerTopics({ handlers }: PlayDraft, loader: PlaybookLoader): string[] {
  return handlers.flatMap(({ task, within }) => {
    const { name, listen = [] } = loader.nodes[task] as Task;
    const role = getInnermostRole(loader.getNesting(within), loader.roles);
    return [...listQualifiedNames(name, role), ...listen];
  });
}

function checkNotifications(tasks: [Task, Site][], topics: string[]): void {
  if (topics.some(isTemplate)) return;
  for (const [task, site] of tasks) {
    const at = site.loader.getFields(task)?.getPosition("notify");
    for (const topic of (mergeInheritedKeywords(site.nesting).notify ?? []).filter(
      (it) => !isTemplate(it) && !topics.includes(it),
    )) {
      // A role may count on a handler that only some of the plays which use it have.
      const note = getInnermostRole(site.nesting, site.loader.roles) ? reportMissing : reportError;
      note(site, `no handler of this play is named ${quoteForMessage(topic)}, or listens for it`, at);
    }
  }
}

/** Ansible warns of these and goes on without them, which is no way to treat a safeguard. */
function checkFreeStrategy({ play, fields }: ParsedPlay, tasks: [Task, Site][]): void {
  const formatMessage = (keyword: string): string =>
    `${keyword} requires hosts to run in lockstep, so it needs strategy: linear`;
  if (play.maxFailPercentage !== undefined)
    fields.reportError("max_fail_percentage", formatMessage("max_fail_percentage"));
  for (const [, site] of tasks) {
    for (const [property, keyword] of [
      ["runOnce", "run_once"],
      ["anyErrorsFatal", "any_errors_fatal"],
    ] as const) {
      const holder = site.nesting.findLast(({ node }) => node.keywords[property] !== undefined)?.node;
      if (holder?.keywords[property] && !site.isGuess)
        site.loader.diagnostics.add(
          site.loader.getFields(holder)?.getPosition(keyword) ?? site.at,
          formatMessage(keyword),
        );
    }
  }
}
