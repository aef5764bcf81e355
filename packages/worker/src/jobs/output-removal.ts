import pLimit from "p-limit";
import type { StoredOutput } from "#playbook/plan/program";
import type { WaitListener } from "#ssh/pool/pool";
import { ConnectError } from "#ssh/transport";
import { toHostError } from "./job-decision.ts";
import type { LoadedRun } from "./run-cache.ts";
import type { WorkerContext } from "./worker-context.ts";

/** Limits the shells that one host opens at once, for its become users and delegates. */
const MAX_CONCURRENT_DESTINATIONS = 4;

export interface OutputRemoval {
  run: LoadedRun;
  outputs: StoredOutput[];
  waitListener: WaitListener;
}

/** Removes the output files of ended jobs and keeps their claims. A failure adds a note to the run. */
export async function removeOutputs(context: WorkerContext, removal: OutputRemoval): Promise<void> {
  const { run } = removal;
  const groups = Map.groupBy(removal.outputs, ({ destination }) => JSON.stringify(destination));
  await pLimit(MAX_CONCURRENT_DESTINATIONS).map(groups.values(), async (outputs) => {
    try {
      await removeAtDestination(context, { ...removal, outputs });
    } catch (error) {
      if (context.signal.aborted) throw error;
      const { code } = toHostError(error);
      context.log.warn({ run: run.id, jid: outputs[0]?.jid, code }, "cannot remove no_log output");
      run.addNote(
        `The output of a no_log step could not be removed from a host (${code}). Run "hostwave cleanup ${run.id}".`,
      );
    }
  });
}

/** All of `outputs` have the same destination. */
async function removeAtDestination(
  { pool }: WorkerContext,
  { run, outputs, waitListener }: OutputRemoval,
): Promise<void> {
  const { destination } = outputs[0] as StoredOutput;
  const request = { destination, origin: run.settings.origin, waitListener };
  const remove = (): Promise<unknown> =>
    pool.use(request, ({ session }) => Promise.all(outputs.map((output) => session.clean(output))));
  try {
    await remove();
  } catch (error) {
    // A pooled connection may have died while it was idle.
    if (!(error instanceof ConnectError) || error.retry === "never") throw error;
    await remove();
  }
}
