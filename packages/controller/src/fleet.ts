import { HostwaveError } from "#core/errors";
import { checkConcurrency } from "#core/model/run";
import type { Store } from "#store/store";
import { type ContextOptions, getOperatorId, getUserName, openContext } from "./context/context.ts";
import { readAuditEntries, readHostHistory, setRetention } from "./history/history.ts";
import { createOperations, type InternalFleet } from "./operations.ts";
import { listRuns } from "./run/list.ts";
import { createRunHandle } from "./run-handle.ts";

export async function openFleet(options: ContextOptions): Promise<InternalFleet> {
  const context = await openContext(options);
  const { store, close } = context;
  return {
    // The code that submits runs is imported lazily, so that read-only commands start quickly.
    launch: async (options) => (await import("./start-run.ts")).startTask(context, options),
    play: async (options) => (await import("./start-run.ts")).startPlay(context, options),
    jobs: async (file, defaults) => (await import("./saved-jobs.ts")).openSavedJobs(context, file, defaults),
    dryRun: async (options) => (await import("./draft/preview.ts")).previewRun(options),
    getRun: async (reference) => createRunHandle(context, await resolveRunId(store, reference)),
    runs: (options = {}) => listRuns(store, options),
    history: (host, options) => readHostHistory(store, host, options),
    audit: (filter) => readAuditEntries(store, filter),
    setRetention: (seconds, { by = getUserName() } = {}) => setRetention(store, seconds, by),
    workers: async () =>
      (await store.workerRegistry.listLive()).map(
        ({ space: _, format: __, backlog: ___, ...worker }) => worker,
      ),
    drainWorker: (id) => store.workerRegistry.sendCommands(id, { drain: true }),
    resizeWorker: async (id, concurrency) =>
      store.workerRegistry.sendCommands(id, { resize: checkConcurrency(concurrency) }),
    operations: createOperations(store),
    close,
    [Symbol.asyncDispose]: close,
  };
}

async function resolveRunId({ runIndex }: Store, reference: string): Promise<string> {
  if (reference !== "last") return runIndex.resolve(reference);
  const id = await runIndex.readLastRunId(getOperatorId());
  if (id) return runIndex.resolve(id);
  throw new HostwaveError(
    "run_not_found",
    'no run that you started from this machine is still stored. "hostwave runs" lists the runs of all users.',
  );
}
