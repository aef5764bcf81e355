import { HostwaveError, UsageError } from "#core/errors";
import { type HostState, isFinal } from "#core/model/outcome";
import { EVENTS_PER_READ, FIRST_CURSOR } from "#store/runs/events";
import type { StoredRun } from "#store/runs/stored-run";
import type { IndexedHost } from "#store/schema/records";
import type { HostFilter, Run } from "./api/fleet.ts";
import type { HostResult, NamedHostResult, PollResult, RunStatus, RunSummary } from "./api/reports.ts";
import { type Context, getUserName } from "./context/context.ts";
import { listenForAbort } from "./context/signals.ts";
import { approveRun, cancelHosts, giveUpHosts, refreshHosts, retryHosts } from "./control/actions.ts";
import { cleanUpHosts } from "./control/cleanup.ts";
import { streamEventBatches, streamEvents } from "./run/events.ts";
import { HostReader, summarizeHost } from "./run/host-reader.ts";
import { findSlowestHosts, streamHostOutput, streamRunOutput } from "./run/logs.ts";
import { hasTruncatedOutput, iterateHostPages, matchesGrep } from "./run/select.ts";
import { readRunStatus } from "./run/status.ts";

const RUNNING_HOSTS_PAGE_SIZE = 500;
/** Node's timers overflow a little above this. */
const MAX_TIMEOUT_SECONDS = 2_000_000;

/** A host may be named `__proto__`, which `fromEntries` treats like any other name. */
async function indexByHostName(
  hosts: AsyncIterable<NamedHostResult> | NamedHostResult[],
): Promise<Record<string, HostResult>> {
  const entries: [string, HostResult][] = [];
  for await (const { host, index: _, ...result } of hosts) entries.push([host, result]);
  return Object.fromEntries(entries);
}

export function createRunHandle(context: Context, id: string): Run {
  const { store } = context;
  const run = store.getRun(id);
  const displayRun = store.getRunForDisplay(id);
  let pollCursor = FIRST_CURSOR;

  const status = (): Promise<RunStatus> =>
    readRunStatus(displayRun, store.workerRegistry.listLive(), store.backend.now());

  async function* hosts(
    options: HostFilter & { from?: number; brief?: boolean } = {},
  ): AsyncGenerator<NamedHostResult> {
    const { grep, brief } = options;
    const reader = new HostReader(displayRun);
    for await (const page of iterateHostPages(displayRun, options)) {
      if (brief && grep === undefined) {
        yield* page.map((host) => summarizeHost(id, host));
        continue;
      }
      for await (const host of reader.read(page)) {
        if (grep !== undefined && !matchesGrep(host, grep)) {
          if (hasTruncatedOutput(host)) options.onUnsearched?.(host.host);
          continue;
        }
        const { result: _, steps: __, ...rest } = host;
        yield brief ? rest : host;
      }
    }
  }

  async function results(filter: HostFilter = {}): Promise<RunSummary> {
    let unsearched = 0;
    const onUnsearched = (host: string): void => {
      unsearched++;
      filter.onUnsearched?.(host);
    };
    const summary = { ...(await status()), hosts: await indexByHostName(hosts({ ...filter, onUnsearched })) };
    return filter.grep === undefined ? summary : { ...summary, unsearched };
  }

  async function withResults(records: IndexedHost[]): Promise<NamedHostResult[]> {
    const found: NamedHostResult[] = [];
    for await (const host of new HostReader(displayRun).read(records)) found.push(host);
    return found;
  }

  async function poll(): Promise<PollResult> {
    const running = await readAllRunningHosts(run);
    const { indexes, cursor } = await findHostsEndedSince(run, pollCursor);
    const ended = (await withResults(await run.readHosts([...indexes]))).filter(({ endedAt }) => endedAt);
    pollCursor = cursor;
    const isUnreachableOrUnknown = ({ state }: NamedHostResult): boolean =>
      state === "unreachable" || state === "unknown";
    return {
      contacted: await indexByHostName(ended.filter((host) => !isUnreachableOrUnknown(host))),
      dark: await indexByHostName(ended.filter(isUnreachableOrUnknown)),
      polled: await indexByHostName(
        running.filter(({ index }) => !indexes.has(index)).map((host) => summarizeHost(id, host)),
      ),
    };
  }

  async function wait({ timeout, signal, until }: Parameters<Run["wait"]>[0] = {}): Promise<RunSummary> {
    if (timeout !== undefined && !(timeout >= 0))
      throw new UsageError("timeout must be a number of seconds.");
    signal?.throwIfAborted();
    const abortController = new AbortController();
    using _listener = listenForAbort([signal], () => abortController.abort(signal?.reason));
    const abortOnTimeout = (): void =>
      abortController.abort(
        new HostwaveError(
          "wait_timeout",
          `run ${id} has not finished after ${timeout} s. The run continues.`,
        ),
      );
    using _timer =
      timeout === undefined
        ? undefined
        : setTimeout(abortOnTimeout, Math.min(timeout, MAX_TIMEOUT_SECONDS) * 1000);
    for await (const _ of streamEventBatches(context, run, {
      cursor: "now",
      until,
      signal: abortController.signal,
    }));
    return results();
  }

  return {
    id,
    status,
    results,
    hosts,
    poll,
    wait,
    host: async (name) => (await withResults([await requireHost(run, name)]))[0] as NamedHostResult,
    report: async ({ format } = {}) =>
      (await import("./report/run-report.ts")).renderRunReport(
        store,
        (other) => createRunHandle(context, other),
        id,
        format,
      ),
    slowest: (count = 5) => findSlowestHosts(context, run, count),
    events: (options = {}) => streamEvents(context, displayRun, options),
    async *logs(name, options = {}) {
      yield* streamHostOutput(context, displayRun, (await requireHost(run, name)).index, options);
    },
    files: async ({ limit } = {}) =>
      (await import("./run/fetched-files.ts")).listFetchedFiles(store, id, limit),
    follow: (options) => streamRunOutput(context, displayRun, options),
    pause: ({ by = getUserName(), afterBatch } = {}) => run.control.pause(by, { afterBatch }),
    resume: ({ by = getUserName() } = {}) => run.control.resume(by),
    approve: ({ by = getUserName() } = {}) => approveRun(run, by),
    reject: ({ by = getUserName() } = {}) => run.control.decide("reject", by),
    cancel: (options = {}) => cancelHosts(context, run, options),
    refresh: async (options = {}) => withResults(await refreshHosts(context, run, options)),
    giveUp: (options = {}) => giveUpHosts(run, options),
    retry: async (options = {}) => createRunHandle(context, await retryHosts(context, run, options)),
    cleanup: (options = {}) => cleanUpHosts(context, run, options),
  };
}

async function requireHost(run: StoredRun, name: string): Promise<IndexedHost> {
  const host = await run.findHost(name);
  if (host) return host;
  await run.read();
  throw new HostwaveError(
    "host_not_found",
    `run ${run.id} has no host named ${JSON.stringify(name)}. "hostwave results ${run.id}" lists them.`,
  );
}

async function readAllRunningHosts(run: StoredRun): Promise<IndexedHost[]> {
  const hosts: IndexedHost[] = [];
  const { running = 0 } = (await run.read()).progress.counts;
  for (let from = 0; from < running; from += RUNNING_HOSTS_PAGE_SIZE)
    hosts.push(...(await run.readRunningHosts(RUNNING_HOSTS_PAGE_SIZE, from)));
  return hosts;
}

async function findHostsEndedSince(
  run: StoredRun,
  from: string,
): Promise<{ indexes: Set<number>; cursor: string }> {
  const indexes = new Set<number>();
  for (let cursor = from; ;) {
    const events = await run.openEventLog().readAfter(cursor);
    for (const event of events)
      if ("index" in event && isFinal(event.type as HostState)) indexes.add(event.index);
    cursor = events.at(-1)?.cursor ?? cursor;
    if (events.length < EVENTS_PER_READ) return { indexes, cursor };
  }
}
