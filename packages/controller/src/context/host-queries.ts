import { HostwaveError } from "#core/errors";
import type { HostQuery, HostQueryResponses } from "#core/model/host-query";
import type { WorkerInfo } from "#core/model/run";
import { ReadCache } from "#core/read-cache";
import { hasMatchingSecret } from "#core/secrets/seal";
import type { Store } from "#store/store";
import { QueryClient } from "#store/workers/host-queries";
import { listenForAbort } from "./signals.ts";

const WORKER_CHECK_MILLIS = 500;
const DEFAULT_TIMEOUT_MILLIS = 60_000;
const WORKER_GONE = Symbol("worker gone");

export interface QueryOptions {
  zone: string;
  /** The preferred worker, which is used if it is alive. */
  worker?: string;
  timeoutMillis?: number;
  signal?: AbortSignal;
}

/** Sends queries to hosts through workers. If a worker dies meanwhile, another one is asked. */
export class HostQueries {
  readonly #store: Store;
  readonly #client: QueryClient;
  readonly #closed: AbortSignal;
  readonly #workers = new ReadCache<WorkerInfo[]>(WORKER_CHECK_MILLIS);

  constructor(store: Store, closed: AbortSignal) {
    this.#store = store;
    this.#client = new QueryClient(store.backend);
    this.#closed = closed;
    closed.addEventListener("abort", () => this.#client.close());
  }

  async send<Kind extends HostQuery["kind"]>(
    query: HostQuery & { kind: Kind },
    options: QueryOptions,
  ): Promise<HostQueryResponses[Kind]> {
    const { zone, worker: preferred, timeoutMillis = DEFAULT_TIMEOUT_MILLIS, signal } = options;
    const deadline = performance.now() + timeoutMillis;
    for (;;) {
      const inZone = (await this.#listLiveWorkers()).filter((worker) => worker.zone === zone);
      const withSecret = inZone.filter(({ secrets }) =>
        hasMatchingSecret(secrets, this.#store.backend.sealer.fingerprints[0]),
      );
      // If no worker has the secret, query any of them, and its error reports the mismatch.
      const ids = (withSecret.length > 0 ? withSecret : inZone).map(({ id }) => id);
      const worker =
        preferred && ids.includes(preferred) ? preferred : ids[Math.floor(Math.random() * ids.length)];
      if (!worker) {
        throw new HostwaveError(
          "no_worker",
          `no worker of the zone "${zone}" is alive to ask the host. Start one with "hostwave worker".`,
        );
      }
      try {
        return (await this.#queryWorker(worker, query, deadline, signal)) as HostQueryResponses[Kind];
      } catch (error) {
        if (error !== WORKER_GONE) throw error;
      }
    }
  }

  async #queryWorker(
    worker: string,
    query: HostQuery,
    deadline: number,
    signal: AbortSignal | undefined,
  ): Promise<unknown> {
    signal?.throwIfAborted();
    this.#closed.throwIfAborted();
    const abortController = new AbortController();
    using _listeners = listenForAbort([signal, this.#closed], () =>
      abortController.abort(signal?.reason ?? this.#closed.reason),
    );
    using _timeout = setTimeout(
      () =>
        abortController.abort(new HostwaveError("no_answer", "the host did not answer in time. Try again.")),
      Math.max(0, deadline - performance.now()),
    );
    using _workerCheck = setInterval(async () => {
      const workers = await this.#listLiveWorkers().catch((error) => abortController.abort(error));
      if (workers?.every(({ id }) => id !== worker)) abortController.abort(WORKER_GONE);
    }, WORKER_CHECK_MILLIS);
    return await this.#client.sendQuery(worker, query, abortController.signal);
  }

  #listLiveWorkers(): Promise<WorkerInfo[]> {
    return this.#workers.get("alive", () => this.#store.workerRegistry.listLive());
  }
}
