import { useEffect, useState } from "preact/hooks";
import type { Me } from "../../src/api/response-schemas.ts";
import { Signal } from "../state/signal.ts";
import { appendQuery, fetchApi, HttpError } from "./request.ts";

const RETRY_MILLIS = 1500;
const REQUEST_TIMEOUT_MILLIS = 30_000;

/** The current error of each failing feed. The outage banner is visible while there is one. */
export const outages = new Signal<ReadonlyMap<symbol, Error>>(new Map());

/** A browser allows six connections per server across all tabs, so a hidden tab closes its connections. */
const visible = new Signal(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

export interface Feed<Value> {
  value?: Value;
  /** A permanent error, such as an unknown run, which a retry would not fix. */
  error?: HttpError;
}

type Source<Value> = (signal: AbortSignal) => AsyncIterable<Value>;

/**
 * Returns the latest value from `source`, which is restarted whenever it fails. `key` identifies the
 * resource, and undefined disables the feed. A new `version` also restarts it, but keeps the previous value
 * until the next arrives.
 */
export function useFeed<Value>(
  key: string | undefined,
  source: Source<Value>,
  version?: unknown,
): Feed<Value> {
  const [latest, setLatest] = useState<Feed<Value> & { key?: string }>({});
  const watching = visible.use();
  useEffect(() => {
    if (key === undefined || !watching) return;
    const stop = new AbortController();
    void followSource(source, stop.signal, (feed) => setLatest({ ...feed, key }));
    return () => stop.abort();
  }, [key, watching, version]);
  return latest.key === key ? latest : {};
}

/** Fetches an API path, and polls it every `seconds` if that is set. */
export function useApiQuery<Value>(
  path: string | undefined,
  seconds?: number,
  version?: unknown,
  timeoutMillis = REQUEST_TIMEOUT_MILLIS,
): Feed<Value> {
  async function* pollPath(signal: AbortSignal): AsyncGenerator<Value> {
    // The first response is fresh. Later ones may come from the server's shared cache.
    for (
      let headers = {};
      path !== undefined && !signal.aborted;
      headers = { "cache-control": "max-stale" }
    ) {
      const limited = AbortSignal.any([signal, AbortSignal.timeout(timeoutMillis)]);
      yield await (await fetchApi(path, { signal: limited, headers })).json();
      if (seconds === undefined) return;
      await sleep(seconds * 1000);
    }
  }
  return useFeed(path, pollPath, `${seconds} ${version}`);
}

async function followSource<Value>(
  source: Source<Value>,
  signal: AbortSignal,
  onUpdate: (feed: Feed<Value>) => void,
): Promise<void> {
  const feed = Symbol();
  signal.addEventListener("abort", () => reportOutage(feed, undefined));
  while (!signal.aborted) {
    try {
      for await (const value of source(signal)) {
        if (signal.aborted) return;
        reportOutage(feed, undefined);
        onUpdate({ value });
      }
      return;
    } catch (error) {
      if (signal.aborted) return;
      if (isPermanentError(error)) {
        reportOutage(feed, undefined);
        return onUpdate({ error });
      }
      reportOutage(feed, error as Error);
      await sleep(RETRY_MILLIS);
    }
  }
}

function isPermanentError(error: unknown): error is HttpError {
  return error instanceof HttpError && error.status < 500 && error.status !== 401 && error.status !== 429;
}

function reportOutage(feed: symbol, error: Error | undefined): void {
  if (error === undefined && !outages.value.has(feed)) return;
  const others = [...outages.value].filter(([other]) => other !== feed);
  outages.set(new Map(error === undefined ? others : [...others, [feed, error]]));
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Returns the signed-in user and their permissions for `job`. Without `job`, only an admin has permissions.
 */
export function useMe(job?: string): Me | undefined {
  return useApiQuery<Me>(appendQuery("/me", { job })).value;
}
