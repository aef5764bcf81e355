import { dropUndefined } from "#core/dict";
import { isFinal } from "#core/model/outcome";
import { streams as bothStreams, type Stream } from "#core/model/output";
import { DEFAULT_ZONE } from "#core/model/run";
import type { StoredRun } from "#store/runs/stored-run";
import type { IndexedHost } from "#store/schema/records";
import type { LogOptions, Run } from "../api/fleet.ts";
import type { OutputChunk, SlowHost } from "../api/reports.ts";
import type { Context } from "../context/context.ts";
import { retryOnRedisOutage } from "../context/reconnect.ts";
import { sleepUnlessAborted } from "../context/signals.ts";
import { streamEventBatches } from "./events.ts";
import { OutputReader } from "./output-reader.ts";
import { resolveLimit } from "./select.ts";

/** The poll interval of an idle stream doubles from `MIN_POLL_MILLIS` to `MAX_POLL_MILLIS`. */
const MIN_POLL_MILLIS = 100;
const MAX_POLL_MILLIS = 1000;
const STREAM_CONCURRENCY = 32;
const LAST_LINE_BYTES = 1024;
const LAST_LINE_TIMEOUT_MILLIS = 1500;

const getNextPollDelay = (millis: number): number =>
  Math.min(Math.max(millis * 2, MIN_POLL_MILLIS), MAX_POLL_MILLIS);

export async function* streamHostOutput(
  context: Context,
  run: StoredRun,
  index: number,
  options: LogOptions,
): AsyncGenerator<Uint8Array> {
  const { stream = "stdout", full, follow, signal } = options;
  const reader = new OutputReader({
    run,
    results: run.createResultReader(),
    hostQueries: context.hostQueries,
    stream,
    full,
    follow,
    signal,
  });
  const next = async (): ReturnType<OutputReader["next"]> =>
    reader.next((await run.readHosts([index]))[0] as IndexedHost);
  for (let pollDelayMillis = 0; ;) {
    signal?.throwIfAborted();
    const chunk = await (follow ? retryOnRedisOutage(context, signal, next) : next());
    if (chunk === "done") return;
    pollDelayMillis = chunk === "idle" ? getNextPollDelay(pollDelayMillis) : 0;
    if (chunk === "idle") await sleepUnlessAborted(pollDelayMillis, signal);
    else yield chunk;
  }
}

interface FollowedStream {
  index: number;
  stream: Stream;
  reader: OutputReader;
  pollDelayMillis: number;
  dueAt: number;
}

/**
 * Yields every host's output until the run settles. Output is pulled on demand, so it costs nothing unless
 * followed.
 */
export async function* streamRunOutput(
  context: Context,
  run: StoredRun,
  options: Parameters<Run["follow"]>[0] = {},
): AsyncGenerator<OutputChunk> {
  const { streams = bothStreams, limit, signal } = options;
  const names = limit === undefined ? undefined : await resolveLimit(run, limit);
  const shared = {
    run,
    results: run.createResultReader(),
    hostQueries: context.hostQueries,
    follow: true,
    signal,
  };
  const followed = new Set<FollowedStream>();
  const byHost = new Map<number, FollowedStream[]>();

  async function* pollDueStreams(settled: boolean): AsyncGenerator<OutputChunk> {
    const due = [...followed].filter(({ dueAt }) => dueAt <= performance.now());
    for (let from = 0; from < due.length; from += STREAM_CONCURRENCY) {
      const page = due.slice(from, from + STREAM_CONCURRENCY);
      const hosts = await retryOnRedisOutage(context, signal, () =>
        run.readHosts(page.map(({ index }) => index)),
      );
      const chunks = await Promise.all(
        page.map((followedStream, offset) =>
          pollStream(followedStream, hosts[offset] as IndexedHost, settled),
        ),
      );
      for (const chunk of chunks) if (chunk) yield chunk;
    }
  }

  async function pollStream(
    followedStream: FollowedStream,
    host: IndexedHost,
    settled: boolean,
  ): Promise<OutputChunk | undefined> {
    const isSelected = names?.has(host.name) ?? true;
    const chunk = isSelected
      ? await retryOnRedisOutage(context, signal, () => followedStream.reader.next(host))
      : "done";
    if (chunk === "done" || (chunk === "idle" && settled && !isFinal(host.state))) {
      followed.delete(followedStream);
      if (host.state !== "unknown")
        byHost.set(
          followedStream.index,
          byHost.get(followedStream.index)?.filter((other) => other !== followedStream) ?? [],
        );
    }
    followedStream.pollDelayMillis = chunk === "idle" ? getNextPollDelay(followedStream.pollDelayMillis) : 0;
    followedStream.dueAt = performance.now() + followedStream.pollDelayMillis;
    return typeof chunk === "string"
      ? undefined
      : { host: host.name, stream: followedStream.stream, bytes: chunk };
  }

  for await (const batch of streamEventBatches(context, run, { signal })) {
    for (const event of batch) {
      if (!("index" in event) || event.type === "polled") continue;
      const { index } = event;
      const hostStreams =
        byHost.get(index) ??
        streams.map((stream) => ({
          index,
          stream,
          reader: new OutputReader({ ...shared, stream }),
          pollDelayMillis: 0,
          dueAt: 0,
        }));
      byHost.set(index, hostStreams);
      for (const followedStream of hostStreams) followed.add(Object.assign(followedStream, { dueAt: 0 }));
    }
    yield* pollDueStreams(false);
  }
  while (followed.size > 0) {
    yield* pollDueStreams(true);
    if ([...followed].every(({ pollDelayMillis }) => pollDelayMillis > 0) && followed.size > 0)
      await sleepUnlessAborted(MIN_POLL_MILLIS, signal);
  }
}

export async function findSlowestHosts(
  { store, hostQueries }: Context,
  run: StoredRun,
  count: number,
): Promise<SlowHost[]> {
  if (count < 1) return [];
  const [hosts, now] = await Promise.all([run.readRunningHosts(count), store.backend.now()]);

  async function readLastLine(
    { index, job = 0, zone = DEFAULT_ZONE, owner }: IndexedHost,
    stream: Stream,
  ): Promise<string | undefined> {
    const query = {
      kind: "read",
      run: run.id,
      index,
      job,
      stream,
      offset: -LAST_LINE_BYTES,
      length: LAST_LINE_BYTES,
    } as const;
    const response = await hostQueries.send(query, {
      zone,
      worker: owner,
      timeoutMillis: LAST_LINE_TIMEOUT_MILLIS,
    });
    return Buffer.from(response?.base64 ?? "", "base64")
      .toString()
      .split(/[\r\n]/)
      .findLast((line) => line.trim());
  }

  return Promise.all(
    hosts.map(async (host) => {
      const pendingLine =
        host.unresponsiveMillis === undefined &&
        readLastLine(host, "stdout").then((line) => line ?? readLastLine(host, "stderr"));
      const line = pendingLine ? await pendingLine.catch(() => undefined) : undefined;
      return dropUndefined({
        host: host.name,
        seconds: (now - (host.sentAt ?? now)) / 1000,
        lastLine: line,
      });
    }),
  );
}
