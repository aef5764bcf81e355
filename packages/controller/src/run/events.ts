import { dropUndefined } from "#core/dict";
import { isFinal } from "#core/model/outcome";
import { formatJid, type StepResult } from "#core/model/run";
import { formatTimestamp } from "#core/time/timestamp";
import {
  checkCursor,
  EVENTS_PER_READ,
  FIRST_CURSOR,
  getCursorTime,
  type StoredEvent,
} from "#store/runs/events";
import { toPauseReason } from "#store/runs/pause-reason";
import type { StoredRun } from "#store/runs/stored-run";
import type { IndexedHost, RunProgress } from "#store/schema/records";
import type { FollowOptions } from "../api/fleet.ts";
import type { NamedHostResult, RunEvent } from "../api/reports.ts";
import type { Context } from "../context/context.ts";
import { retryOnRedisOutage } from "../context/reconnect.ts";
import { sleepUnlessAborted, withAbortSignals } from "../context/signals.ts";
import { HostReader, summarizeHost } from "./host-reader.ts";
import { hasReachedPhase, sortCounts } from "./status.ts";

/** The timeout of a blocking read. A run can settle without an event, as when its last launching host is requeued. */
const WAIT_MILLIS = 250;
const MAX_BATCHING_MILLIS = 100;
const EVENT_CHUNK_SIZE = 100;

/** Yields the run's stored events in batches, until it reaches the phase `until`. A batch may be empty. */
export async function* streamEventBatches(
  context: Context,
  run: StoredRun,
  { cursor: from = FIRST_CURSOR, until, signal }: FollowOptions & { cursor?: string },
): AsyncGenerator<StoredEvent[]> {
  const log = run.openEventLog();
  const read = <Result>(work: () => Promise<Result>): Promise<Result> =>
    withAbortSignals(retryOnRedisOutage(context, signal, work), [signal, context.signal]);
  let cursor = from === "now" ? await log.readLatestCursor() : checkCursor(from);
  await run.read();
  try {
    for (;;) {
      // Read the state before the events, so that the batch includes every event that led to that state.
      const [{ progress }, ready] = await read(() => Promise.all([run.read(), log.readAfter(cursor)]));
      const reached = ready.length < EVENTS_PER_READ && hasReachedPhase(progress, until);
      const batch =
        reached || ready.length > 0 ? ready : await read(() => log.waitForEvents(cursor, WAIT_MILLIS));
      cursor = batch.at(-1)?.cursor ?? cursor;
      yield batch;
      if (reached) return;
      // An empty batch may mean that the local stack's worker has died.
      if (batch.length === 0 && context.ensureLocalStack) await read(context.ensureLocalStack);
      if (batch.length > 0 && batch.length < EVENTS_PER_READ) await waitForBatchToFill(progress, signal);
    }
  } finally {
    log.close();
  }
}

/** While many hosts are launching, a short wait lets each read return a larger batch of events. */
async function waitForBatchToFill({ counts }: RunProgress, signal: AbortSignal | undefined): Promise<void> {
  const pendingHostCount = (counts.queued ?? 0) + (counts.launching ?? 0);
  await sleepUnlessAborted(Math.min(MAX_BATCHING_MILLIS, pendingHostCount / 2), signal);
}

export async function* streamEvents(
  context: Context,
  run: StoredRun,
  options: FollowOptions & { cursor?: string; brief?: boolean },
): AsyncGenerator<RunEvent> {
  const reader = new HostReader(run);
  for await (const batch of streamEventBatches(context, run, options)) {
    for (let from = 0; from < batch.length; from += EVENT_CHUNK_SIZE) {
      const chunk = batch.slice(from, from + EVENT_CHUNK_SIZE);
      for (const event of await retryOnRedisOutage(context, options.signal, () =>
        expandEvents(run, reader, chunk, options.brief),
      )) {
        options.signal?.throwIfAborted();
        yield event;
      }
    }
  }
}

/** Adds the names and results that stored events leave out. */
async function expandEvents(
  run: StoredRun,
  reader: HostReader,
  events: StoredEvent[],
  brief = false,
): Promise<RunEvent[]> {
  const indexes = [...new Set(events.flatMap((event) => ("index" in event ? [event.index] : [])))];
  const hosts = new Map((await run.readHosts(indexes)).map((host) => [host.index, host]));
  const ended = events.flatMap((event) => {
    const host = "index" in event && hosts.get(event.index);
    // If the host was refreshed after this event, its state differs, and a later event has its result.
    return host && host.state === event.type && isFinal(host.state) ? [host] : [];
  });
  const results = new Map<number, NamedHostResult>();
  for await (const host of brief ? ended.map((host) => summarizeHost(run.id, host)) : reader.read(ended))
    results.set(host.index, host);
  const steps = await reader.readSteps(
    events.filter((event) => event.type === "step"),
    brief,
  );

  return events.flatMap((event) => {
    const hostData =
      "index" in event ? { host: hosts.get(event.index), result: results.get(event.index) } : {};
    const details = buildEventDetails(run.id, event, {
      ...hostData,
      step: event.type === "step" ? steps.shift() : undefined,
    });
    const base = {
      type: event.type,
      run: run.id,
      cursor: event.cursor,
      at: formatTimestamp(getCursorTime(event.cursor)),
    };
    return details ? [dropUndefined({ ...base, ...details }) as RunEvent] : [];
  });
}

interface EventData {
  host?: IndexedHost;
  result?: NamedHostResult;
  step?: StepResult;
}

function buildEventDetails(
  run: string,
  event: StoredEvent,
  { host, result, step }: EventData,
): object | undefined {
  if (event.type === "run_paused") return { ...event, pause: toPauseReason(event.pause) };
  if (event.type === "run_finished") return { counts: sortCounts(event.counts) };
  if (!("index" in event)) return event;
  const hostFields = { host: host?.name, index: event.index };
  if (event.type === "step") return step && { ...hostFields, ...step };
  const job = { ...hostFields, jid: formatJid(run, event.index, event.job ?? 0) };
  switch (event.type) {
    case "started":
      return { ...job, worker: event.worker, step: event.step && JSON.parse(event.step) };
    case "polled":
      return { ...job, remaining: event.remaining };
    case "out_of_contact":
      return { ...job, error: JSON.parse(event.error) };
    case "back_in_contact":
      return job;
    default:
      return result?.state === event.type ? result : undefined;
  }
}
