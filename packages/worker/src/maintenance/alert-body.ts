import {
  type AlertReason,
  describeFailureCause,
  formatAlertText,
  getAlertReasons,
  type RunUpdate,
} from "#core/model/alert";
import { hasSucceeded, isFinal } from "#core/model/outcome";
import { getCursorTime } from "#store/runs/events";
import { toPauseReason } from "#store/runs/pause-reason";
import type { StoredRun } from "#store/runs/stored-run";
import type { IndexedHost } from "#store/schema/records";

const DEFAULT_REASONS: AlertReason[] = ["pause", "finish"];
/** Results can be large, so beyond this many hosts only a state is given as the cause. */
const MAX_RESULTS_READ = 1000;

/** Returns the request body for the event at `cursor`, or undefined if it matches none of `requestedReasons`. */
export async function buildAlertBody(
  run: StoredRun,
  cursor: string,
  { requestedReasons = DEFAULT_REASONS, dashboard }: { requestedReasons?: AlertReason[]; dashboard?: string },
): Promise<string | undefined> {
  const [{ metadata, progress }, event] = await Promise.all([run.read(), run.openEventLog().readAt(cursor)]);
  if (event?.type !== "run_finished" && event?.type !== "run_paused") return undefined;
  const finished = event.type === "run_finished";
  const update: RunUpdate = {
    run: run.id,
    name: metadata.name,
    target: metadata.target,
    check: metadata.check,
    pause: finished ? undefined : toPauseReason(event.pause),
    counts: finished ? event.counts : progress.counts,
    changed: progress.changed,
  };
  const reasons = getAlertReasons(update).filter((reason) => requestedReasons.includes(reason));
  if (reasons.length === 0) return undefined;
  const changedLabel = metadata.check ? "would change" : reasons.find((reason) => reason === "changed");
  return JSON.stringify({
    id: `${run.id}-${cursor}`,
    event: event.type,
    reasons,
    at: new Date(getCursorTime(cursor)).toISOString(),
    ...update,
    job: metadata.job,
    state: finished ? "finished" : "paused",
    total: progress.total,
    startedBy: metadata.startedBy,
    createdAt: new Date(progress.createdAt).toISOString(),
    text: formatAlertText(update, await groupHostsByCause(run, changedLabel), dashboard),
  });
}

/** Successful hosts are omitted, except that changed ones are grouped under `changedLabel` if it is set. */
async function groupHostsByCause(run: StoredRun, changedLabel?: string): Promise<Map<string, string[]>> {
  const groups = new Map<string, string[]>();
  const add = (cause: string, { name }: IndexedHost): void => {
    if (!groups.get(cause)?.push(name)) groups.set(cause, [name]);
  };
  let readCount = 0;
  for await (const page of run.readHostPages()) {
    for (const host of page.filter(({ state }) => isFinal(state))) {
      if (hasSucceeded(host.state)) {
        if (changedLabel && host.changed) add(changedLabel, host);
      } else if (host.error)
        add(`${host.state}: ${replaceHostName(JSON.parse(host.error).message, host)}`, host);
      else if (!host.entryCount || readCount++ >= MAX_RESULTS_READ) add(host.state, host);
      else add(`${host.state}: ${replaceHostName(await readFailureCause(run, host), host)}`, host);
    }
  }
  return groups;
}

/** Hosts whose messages differ only in their own names have the same cause. */
function replaceHostName(cause: string, { name }: IndexedHost): string {
  return cause.replace(/[\w.-]*\w/g, (word) => (word === name ? "HOST" : word));
}

async function readFailureCause(run: StoredRun, { index, entryCount = 0 }: IndexedHost): Promise<string> {
  const results = run.createResultReader();
  // A play may have continued after the failed step, such as in an `always` section.
  for (let entry = entryCount - 1; entry >= 0; entry--) {
    const [stored] = await results.readEntries([{ index, entry }]);
    if (!stored) break;
    const failed = (await results.readSteps(stored)).findLast(
      ({ state, ignored }) => !hasSucceeded(state) && !ignored,
    );
    if (failed) return `${failed.step.name}: ${describeFailureCause(failed)}`;
    const result = await results.readResult(stored.result, stored.job);
    if (result) return describeFailureCause({ result });
  }
  return describeFailureCause({});
}
