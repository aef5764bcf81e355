import { dirname } from "node:path";
import { dropUndefined } from "#core/dict";
import { HostwaveError, UsageError } from "#core/errors";
import { compressHostRanges } from "#core/host-list/compress";
import type { JobDefaults, JobRequest } from "../api/jobs.ts";
import type { PlayOptions } from "../api/options.ts";
import type { Preview } from "../api/reports.ts";
import type { RunDraft } from "../draft/draft.ts";
import { loadInputs } from "../draft/inputs.ts";
import { outlinePlaybook } from "../draft/outline.ts";
import { draftPlay } from "../draft/play.ts";
import { previewTask } from "../draft/preview.ts";
import { draftTask } from "../draft/task.ts";
import { isPlay, type Job } from "./file.ts";
import { toExtraVariables, withDefaults } from "./parameters.ts";

/** Returns the launch options for one start of `job`. */
export async function buildJobOptions(
  job: Job,
  defaults: JobDefaults,
  request: JobRequest,
): Promise<Job["options"]> {
  const { parameters: provided = {}, limit, check, diff, idempotencyKey, by, ...unknownFields } = request;
  const { name, parameters } = job.definition;
  const [unknownField] = Object.keys(unknownFields);
  if (unknownField !== undefined)
    throw new UsageError(`a start cannot set ${JSON.stringify(unknownField)} of a saved job.`);
  if (check === false && job.options.check)
    throw new UsageError(`the job ${name} runs in check mode, and a start or retry cannot turn that off.`);
  if (diff && job.options.diff === false)
    throw new UsageError(`the job ${name} has diff: false, and a start or retry cannot turn diffs on.`);
  const options = {
    ...defaults,
    ...job.options,
    ...dropUndefined({ check, diff, idempotencyKey, by }),
    extraVars: [
      job.options.extraVars ?? [],
      toExtraVariables(parameters, withDefaults(parameters, provided)),
    ].flat(),
  };
  return limit === undefined ? options : { ...options, limit: await intersectLimits(options, limit) };
}

/**
 * Returns a limit that matches the hosts in both `options.limit` and `limit`. Concatenating the patterns would be
 * unsafe, since a union in `limit` would add hosts.
 */
async function intersectLimits(options: Job["options"], limit: string): Promise<string> {
  if (options.limit === undefined) return limit;
  const { inventory } = await loadInputs(options, isPlay(options) ? dirname(options.playbook) : undefined);
  const allowed = new Set(inventory.select("all", options.limit));
  const requested = inventory.select("all", limit);
  const names = requested.filter((host) => allowed.has(host));
  if (names.length === 0)
    throw new HostwaveError("no_hosts", `none of the job's hosts matches ${JSON.stringify(limit)}.`);
  const list = compressHostRanges(names);
  // An escaped name is a regular expression, which also matches a group of that name.
  if (inventory.select("all", list).every((host) => allowed.has(host))) return list;
  throw new UsageError(
    "that limit selects a host that has a group's name, so it would widen the job. Rename the host or the group.",
  );
}

export interface JobDraft {
  options: Job["options"];
  draft: RunDraft;
  /** With a `shuffleSeed`: the variables that a task's templates read. A play's are in its plan. */
  variablesRead: Map<string, unknown>;
  buildPreview(): Promise<Preview>;
}

/** With a `shuffleSeed`, equal inputs give a draft with an equal preview token. */
export async function draftJob(options: Job["options"], shuffleSeed?: string): Promise<JobDraft> {
  const variablesRead = new Map<string, unknown>();
  if (isPlay(options)) {
    const seeded = { ...options, shuffleSeed };
    const draft = await draftPlay(seeded);
    return { options, draft, variablesRead, buildPreview: () => previewPlay(seeded, draft) };
  }
  const draft = await draftTask(options, shuffleSeed === undefined ? undefined : variablesRead);
  return { options, draft, variablesRead, buildPreview: async () => previewTask(draft) };
}

async function previewPlay(options: PlayOptions, { hosts, policy }: RunDraft): Promise<Preview> {
  const { plays, snapshot: _, ...times } = await outlinePlaybook(options, "hosts");
  const zones = new Map(Array.from(hosts, ({ target, zone }) => [target.name, zone]));
  const batches = plays.flatMap(({ name, batches }) => batches.map((members) => ({ name, members })));
  return {
    hosts: batches.flatMap(({ name, members }, index) =>
      members.map((host) => ({
        host,
        batch: index + 1,
        zone: zones.get(host) ?? "",
        command: `play: ${name}`,
      })),
    ),
    batches: batches.map(({ members }) => members.length),
    maxRunning: policy.maxRunning,
    maxFail: policy.maxFail,
    ...times,
  };
}
