// Every run of a saved job is drafted here: a start, a scheduled start, a retry and a resume.

import { HostwaveError } from "#core/errors";
import { compressHostRanges } from "#core/host-list/compress";
import type { JobReference } from "#core/model/plan";
import { Secret, type Variables } from "#jinja/values/variables";
import type { StoredRun } from "#store/runs/stored-run";
import type { IndexedHost } from "#store/schema/records";
import type { JobDefaults, JobRequest } from "../api/jobs.ts";
import type { RunDraft } from "../draft/draft.ts";
import { loadInputs } from "../draft/inputs.ts";
import { draftRetry, type RetryDraftOptions } from "../submit/retry.ts";
import { type Job, JobsFile } from "./file.ts";
import { toExtraVariables, withDefaults } from "./parameters.ts";
import { buildJobOptions, draftJob, type JobDraft } from "./request.ts";
import { readParameters, unwrapParameters } from "./stored-parameters.ts";

export interface JobSource {
  file: JobsFile;
  defaults: JobDefaults;
}

export interface AuthorizedStart extends JobDraft {
  draft: JobDraft["draft"] & { savedJob: JobReference };
}

/** Drafts a run of `job`. Throws if `request` would widen the job. */
export async function authorizeStart(
  { file, defaults }: JobSource,
  job: Job,
  request: JobRequest,
  shuffleSeed?: string,
): Promise<AuthorizedStart> {
  const { name, approvers, parameters: declared } = job.definition;
  const jobDraft = await draftJob(await buildJobOptions(job, defaults, request), shuffleSeed);
  const parameters = withDefaults(declared, request.parameters ?? {});
  const savedJob = { name, approvers, parameters, file: file.path };
  return { ...jobDraft, draft: { ...jobDraft.draft, savedJob } };
}

/** Drafts a retry of any run. For a saved job's run, the job's current definition must allow the retry. */
export async function authorizeRetry(
  run: StoredRun,
  hosts: IndexedHost[],
  options: RetryDraftOptions,
  loadedSource?: JobSource,
): Promise<RunDraft> {
  const { savedJob } = await run.readSpec();
  if (!savedJob) return draftRetry(run, hosts, options);
  const { extraVars, vaultPassword, vaultPasswordFile, jobsFile = process.env.HOSTWAVE_JOBS } = options;
  const vault = { vaultPassword, vaultPasswordFile };
  const source = loadedSource ?? {
    file: new JobsFile(jobsFile || savedJob.file || "jobs.yml"),
    defaults: vault,
  };
  const job = source.file.getJob(savedJob.name);
  const providedVariables = (await loadInputs({ inventory: "localhost,", extraVars, ...vault })).inventory
    .extraVars;
  const variables = {
    ...toExtraVariables(job.definition.parameters, revealParameters(providedVariables)),
    ...Object.fromEntries(Object.entries(providedVariables).filter(([, value]) => value instanceof Secret)),
  };
  const retry = await draftRetry(run, hosts, {
    ...options,
    extraVars: Object.keys(variables).length > 0 ? variables : undefined,
  });
  const { draft: current } = await authorizeStart(source, job, {
    parameters: revealParameters({ ...(await readParameters(run)), ...providedVariables }),
    check: retry.metadata.check ?? false,
    diff: retry.metadata.diff,
  });
  checkSameTask(run.id, retry, current);
  checkHostsInJob(hosts, retry, current);
  return { ...retry, savedJob: current.savedJob };
}

function revealParameters(values: Variables): Variables {
  return unwrapParameters(values, (secret) => secret.reveal());
}

/** A retry reuses its run's stored plan and policy, so it cannot follow a change to any of these. */
function describeTask({ metadata, policy }: RunDraft): Record<string, string | undefined> {
  return {
    "command or playbook": metadata.kind === "play" ? metadata.target : `${metadata.module} ${metadata.task}`,
    window: metadata.windows?.[0]?.join() || undefined,
    lock: policy.lock,
  };
}

function checkSameTask(runId: string, retry: RunDraft, current: AuthorizedStart["draft"]): void {
  const stored = describeTask(retry);
  for (const [setting, value] of Object.entries(describeTask(current))) {
    if (value === undefined || value === stored[setting]) continue;
    throw new HostwaveError(
      "job_changed",
      `the ${setting} of the job ${current.savedJob.name} has changed since run ${runId}, and a retry would use the old one. Start the job again, with a limit.`,
    );
  }
}

function checkHostsInJob(hosts: IndexedHost[], { plan }: RunDraft, current: AuthorizedStart["draft"]): void {
  const removed = new Set(hosts.map(({ name }) => name));
  for (const { target } of current.hosts) removed.delete(target.name);
  // A host that `add_host` created is in no inventory, and belongs to the job while its playbook can add hosts.
  if (plan.kind === "playbook" && current.plan.kind === "playbook" && current.plan.limitsPerValue) {
    const listed = new Set(plan.inventories.flatMap((inventory) => inventory.hosts.map(([name]) => name)));
    for (const name of removed.difference(listed)) removed.delete(name);
  }
  if (removed.size === 0) return;
  throw new HostwaveError(
    "job_changed",
    `the job ${current.savedJob.name} no longer has the hosts ${compressHostRanges(removed)}. Retry with a limit that excludes them.`,
  );
}
