import { dropUndefined } from "#core/dict";
import { getErrorMessage, HostwaveError } from "#core/errors";
import { formatTimestamp } from "#core/time/timestamp";
import { SavedJobStore } from "#store/fleet/saved-jobs";
import type { Run } from "./api/fleet.ts";
import type { JobDefaults, JobLog, JobRequest, JobStatus } from "./api/jobs.ts";
import type { Context } from "./context/context.ts";
import { sleepUnlessAborted } from "./context/signals.ts";
import { retryHosts } from "./control/actions.ts";
import { authorizeStart } from "./jobs/authorize.ts";
import { type Job, JobsFile } from "./jobs/file.ts";
import { createPreviewToken, getShuffleSeed } from "./jobs/preview-token.ts";
import { Scheduler } from "./jobs/scheduler.ts";
import type { InternalSavedJobs } from "./operations.ts";
import { readRunStatuses } from "./run/list.ts";
import { createRunHandle } from "./run-handle.ts";
import { startDraft } from "./start-run.ts";

const RECENT_RUN_COUNT = 10;
const TICK_MILLIS = 1000;

export function openSavedJobs(context: Context, path: string, defaults: JobDefaults = {}): InternalSavedJobs {
  const { store } = context;
  const { sealer } = store.backend;
  const jobStore = new SavedJobStore(store.backend);
  const file = new JobsFile(path);
  const source = { file, defaults };
  let servingLog: JobLog | undefined;
  let lastErrorMessage: string | undefined;

  function readJob(name: string): Job {
    reloadJobsFile();
    return file.getJob(name);
  }

  async function start(name: string, { previewToken, ...request }: JobRequest = {}): Promise<Run> {
    const job = readJob(name);
    const seed = previewToken === undefined ? undefined : getShuffleSeed(previewToken);
    const authorized = await authorizeStart(source, job, request, seed);
    if (seed !== undefined && previewToken !== createPreviewToken(sealer, job, authorized, seed)) {
      throw new HostwaveError(
        "preview_changed",
        `the job ${name}, its inventory, its files or the request changed after the preview, so this request started nothing. Preview it again.`,
      );
    }
    return startDraft(context, authorized.draft, authorized.options);
  }

  async function startScheduled(job: Job, id: string, by: string): Promise<Run> {
    const { draft, options } = await authorizeStart(source, job, { by });
    return startDraft(context, { ...draft, id, isScheduled: true }, options);
  }

  async function readJobStatus({ definition, schedule }: Job): Promise<JobStatus> {
    const { name, check } = definition;
    const [now, ids, { success, missed }] = await Promise.all([
      store.backend.now(),
      jobStore.listRunIds(name, RECENT_RUN_COUNT),
      jobStore.readOutcomes(name, check),
    ]);
    return dropUndefined({
      ...definition,
      nextStart: formatTimestamp(schedule?.getNextTime(now)),
      lastRuns: await readRunStatuses(store, ids),
      lastSuccess: success && { ...success, at: formatTimestamp(success.at) },
      lastMissed: missed && { ...missed, at: formatTimestamp(missed.at) },
    });
  }

  /** While `serve` runs, an invalid file is logged and the last valid one is used. Otherwise it throws. */
  function reloadJobsFile(): void {
    try {
      if (file.reload()) servingLog?.info(`Reloaded ${path}.`);
      lastErrorMessage = undefined;
    } catch (error) {
      if (!servingLog) throw error;
      if (getErrorMessage(error) !== lastErrorMessage)
        servingLog.error(`The last valid jobs remain in effect: ${getErrorMessage(error)}`);
      lastErrorMessage = getErrorMessage(error);
    }
  }

  return {
    definitions: () => file.jobs.map(({ definition }) => definition),
    list: () => Promise.all(file.jobs.map(readJobStatus)),
    status: async (name) => readJobStatus(file.getJob(name)),
    start,
    async preview(name, { previewToken: _, ...request } = {}) {
      const [job, seed] = [readJob(name), crypto.randomUUID()];
      const authorized = await authorizeStart(source, job, request, seed);
      const needsApproval = job.definition.approvers !== undefined;
      const previewToken = createPreviewToken(sealer, job, authorized, seed);
      return { ...(await authorized.buildPreview()), needsApproval, previewToken };
    },
    async retry(runId, options = {}) {
      reloadJobsFile();
      return createRunHandle(context, await retryHosts(context, store.getRun(runId), options, source));
    },
    async serve({ signal, log }) {
      servingLog = log;
      const scheduler = new Scheduler(store, log, startScheduled);
      while (!signal.aborted && !context.signal.aborted) {
        reloadJobsFile();
        scheduler.tick(file.jobs);
        await sleepUnlessAborted(TICK_MILLIS, signal).catch(() => {});
      }
      await scheduler.waitForIdle();
    },
  };
}
