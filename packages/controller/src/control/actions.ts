import { HostwaveError, UsageError } from "#core/errors";
import { type FinalState, finalStates, isFinal, liveStates, retriedByDefault } from "#core/model/outcome";
import { isSameUser } from "#core/model/user";
import { createRunFinishedError } from "#store/runs/run-control";
import type { StoredRun } from "#store/runs/stored-run";
import type { IndexedHost } from "#store/schema/records";
import type { Patience, SteerHostsOptions } from "../api/fleet.ts";
import type { RetryOptions } from "../api/options.ts";
import type { CancelReport } from "../api/reports.ts";
import { type Context, getUserName } from "../context/context.ts";
import { retryOnRedisOutage } from "../context/reconnect.ts";
import { sleepUnlessAborted } from "../context/signals.ts";
import type { JobSource } from "../jobs/authorize.ts";
import { selectHosts } from "../run/select.ts";

const DEFAULT_TIMEOUT_SECONDS = 30;
const POLL_MILLIS = 50;

const getIndexes = (hosts: IndexedHost[]): number[] => hosts.map(({ index }) => index);

export async function cancelHosts(
  context: Context,
  run: StoredRun,
  options: SteerHostsOptions & Patience & { pending?: boolean },
): Promise<CancelReport> {
  const { limit, pending, by = getUserName() } = options;
  const action = pending ? "cancel_pending" : "cancel";
  const [{ progress }, requestedAt] = await Promise.all([run.read(), context.store.backend.now()]);
  if (progress.finishedAt) throw createRunFinishedError(run.id);
  if (limit === undefined) {
    const states = liveStates.filter((state) => !pending || state !== "running");
    const hosts = states.reduce((sum, state) => sum + (progress.counts[state] ?? 0), 0);
    await run.control.cancel(pending ? "pending" : "all", { type: "steered", action, by, hosts });
  } else {
    await run.control.applyToHosts(
      action,
      getIndexes(await selectHosts(run, { limit, states: [...liveStates, "unknown"] })),
      by,
    );
  }

  const affectedHosts = await selectHosts(
    run,
    { limit },
    ({ cancel, endedAt = requestedAt }) => cancel === true && endedAt >= requestedAt,
  );
  const report: CancelReport = { cancelled: [], ended: [], unconfirmed: [] };
  for (const { name, state } of await waitForHosts(context, run, affectedHosts, options, ({ state }) =>
    isFinal(state),
  )) {
    report[
      state === "cancelled" ? "cancelled" : isFinal(state) && state !== "unknown" ? "ended" : "unconfirmed"
    ].push(name);
  }
  return report;
}

export async function refreshHosts(
  context: Context,
  run: StoredRun,
  options: SteerHostsOptions & Patience,
): Promise<IndexedHost[]> {
  const { limit, by = getUserName() } = options;
  const unknown = await selectHosts(run, { limit, states: ["unknown"] });
  const before = new Map(unknown.map((host) => [host.index, host]));
  await run.control.applyToHosts("refresh", getIndexes(unknown), by);
  const hasResponded = ({ index, state, pollCount }: IndexedHost): boolean =>
    isFinal(state) ||
    (state === "running" &&
      (before.get(index)?.started !== "yes" || pollCount !== before.get(index)?.pollCount));
  return waitForHosts(context, run, await run.readHosts(getIndexes(unknown)), options, hasResponded);
}

export async function giveUpHosts(
  run: StoredRun,
  { limit, by = getUserName() }: SteerHostsOptions,
): Promise<string[]> {
  const unresponsiveHosts = await selectHosts(
    run,
    { limit },
    ({ state, unresponsiveMillis, locked }) =>
      state === "unknown" || unresponsiveMillis !== undefined || (isFinal(state) && locked === true),
  );
  const changed = new Set(await run.control.applyToHosts("give_up", getIndexes(unresponsiveHosts), by));
  return unresponsiveHosts.filter(({ index }) => changed.has(index)).map(({ name }) => name);
}

/** Returns the id of the new run. `jobs` replaces `options.jobsFile`, for a caller that has the file open. */
export async function retryHosts(
  context: Context,
  run: StoredRun,
  options: SteerHostsOptions & RetryOptions & { states?: FinalState[] },
  jobs?: JobSource,
): Promise<string> {
  const { limit, states = [...retriedByDefault], by = getUserName() } = options;
  if (states.length === 0 || !states.every((state) => finalStates.includes(state))) {
    throw new UsageError(`the states to retry must be among ${finalStates.join(", ")}.`);
  }
  const selected = await selectHosts(run, { limit, states });
  if (selected.length === 0) {
    const advice =
      options.states === undefined
        ? " Hosts that are lost or unknown may have run, and have to be named with --state."
        : "";
    throw new HostwaveError(
      "no_hosts",
      `run ${run.id} has no such host that is ${states.join(" or ")}.${advice}`,
    );
  }
  const [{ authorizeRetry }, { submitDraft }, { readResumeState }] = await Promise.all([
    import("../jobs/authorize.ts"),
    import("../submit/submit.ts"),
    import("../submit/resume.ts"),
  ]);
  const knownRetries = options.resume ? ((await run.read()).retries ?? []) : undefined;
  const { hosts: chosen, runOnceHistory } = options.resume
    ? await readResumeState(context.store, run.id, selected)
    : { hosts: selected, runOnceHistory: [] };
  const draft = await authorizeRetry(run, chosen, { ...options, runOnceHistory }, jobs);
  const id = await submitDraft(context, { ...draft, knownRetries }, { by });
  // Release the locks that these hosts still hold, or the new run would wait for them indefinitely.
  await run.control.applyToHosts("give_up", getIndexes(chosen.filter(({ locked }) => locked)), by);
  await run.appendEvent({ type: "steered", action: "retry", by, hosts: chosen.length });
  return id;
}

/** Waits until `isDone` holds for every host or the timeout passes, and returns the hosts' latest records. */
async function waitForHosts(
  context: Context,
  run: StoredRun,
  hosts: IndexedHost[],
  { timeout = DEFAULT_TIMEOUT_SECONDS, signal }: Patience,
  isDone: (host: IndexedHost) => boolean,
): Promise<IndexedHost[]> {
  const deadline = performance.now() + timeout * 1000;
  const latest = new Map(hosts.map((host) => [host.index, host]));
  for (
    let pendingHosts = hosts.filter((host) => !isDone(host));
    pendingHosts.length > 0 && performance.now() < deadline;
  ) {
    await sleepUnlessAborted(POLL_MILLIS + pendingHosts.length / 10, signal);
    const indexes = getIndexes(pendingHosts);
    pendingHosts = await retryOnRedisOutage(context, signal, () => run.readHosts(indexes));
    for (const host of pendingHosts) latest.set(host.index, host);
    pendingHosts = pendingHosts.filter((host) => !isDone(host));
  }
  return [...latest.values()];
}

/** Approves the stored run. The requester is read from the encrypted spec, and must not be `by`. */
export async function approveRun(run: StoredRun, by: string): Promise<void> {
  const { approvalRequestedBy } = (await run.readSpec()).settings;
  if (approvalRequestedBy !== undefined && isSameUser(approvalRequestedBy, by)) {
    throw new HostwaveError("own_run", `${by} started run ${run.id}, so another person has to approve it.`);
  }
  await run.control.decide("approve", by);
}
