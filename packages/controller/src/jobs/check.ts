import { HostwaveError } from "#core/errors";
import type { JobDefaults, JobDefinition } from "../api/jobs.ts";
import { loadInputs } from "../draft/inputs.ts";
import { loadPlaybook } from "../draft/playbook.ts";
import { isPlay, type Job, JobsFile } from "./file.ts";
import { buildJobOptions, draftJob } from "./request.ts";

/** Validates each job, so that a scheduled start does not fail later. Connects to neither Redis nor a host. */
export async function checkJobs(path: string, defaults: JobDefaults): Promise<JobDefinition[]> {
  const { jobs } = new JobsFile(path);
  const errors: string[] = [];
  for (const job of jobs) {
    await checkJob(job, defaults).catch((error) => {
      if (!(error instanceof HostwaveError)) throw error;
      errors.push(`${path}: job ${job.definition.name}: ${error.message}`);
    });
  }
  if (errors.length > 0) throw new HostwaveError("bad_jobs_file", errors.join("\n"));
  return jobs.map(({ definition }) => definition);
}

async function checkJob(job: Job, defaults: JobDefaults): Promise<void> {
  const options = { ...defaults, ...job.options };
  // Without a value for every parameter, no command can be rendered.
  if (Object.values(job.definition.parameters).every((parameter) => parameter.default !== undefined))
    await (await draftJob(await buildJobOptions(job, defaults, {}))).buildPreview();
  else if (isPlay(options)) await loadPlaybook(options, { syntaxOnly: true });
  else (await loadInputs(options)).inventory.select(options.pattern, options.limit);
}
