// getaddrinfo blocks a thread of libuv's pool, and by default only two calls run at once, so a few names whose
// queries time out would delay all others. The pool's size is fixed at startup, and so lookups run in a child
// process. Unlike `dns.Resolver`, that still honours /etc/hosts, search domains and nsswitch.conf.
import { type ChildProcess, fork } from "node:child_process";
import type { LookupAddress } from "node:dns";
import { getDistPath } from "#core/dist";
import { raceWithSignal } from "../abortable.ts";
import { KeyedSemaphore } from "../keyed-semaphore.ts";
import type { LookupRequest, LookupResponse } from "./protocol.ts";

export const MAX_CONCURRENT_LOOKUPS = 128;
/** libuv gives getaddrinfo half of its threads. */
const THREAD_POOL_SIZE = 2 * MAX_CONCURRENT_LOOKUPS;
const IDLE_MILLIS = 30_000;

export interface NameQuery extends Omit<LookupRequest, "id"> {
  /** Counts from the start of the lookup, and so excludes the wait for a free thread. */
  timeoutMillis: number;
}

export class NameResolver {
  readonly #permits = new KeyedSemaphore(MAX_CONCURRENT_LOOKUPS);
  /** By family and name. getaddrinfo cannot be cancelled, so a retry joins the call that is still running. */
  readonly #lookups = new Map<string, Promise<LookupAddress[]>>();
  readonly #requests = new Map<number, PromiseWithResolvers<LookupAddress[]>>();
  #child: ChildProcess | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #lastRequestId = 0;

  /** Rejects with the error of getaddrinfo, with a `TimeoutError`, or with the reason of `signal`. */
  async resolveName(
    { host, family, timeoutMillis }: NameQuery,
    signal: AbortSignal,
  ): Promise<LookupAddress[]> {
    const key = `${family} ${host}`;
    const releasePermit = this.#lookups.has(key)
      ? undefined
      : await this.#permits.acquirePermit("lookup", signal);
    const lookup = this.#lookups
      .getOrInsertComputed(key, () =>
        this.#sendRequest(host, family).finally(() => this.#lookups.delete(key)),
      )
      .finally(releasePermit);
    return raceWithSignal(raceWithSignal(lookup, AbortSignal.timeout(timeoutMillis)), signal);
  }

  close(): void {
    this.#stopChild(new Error("the name resolver was closed"));
  }

  async #sendRequest(host: string, family: number): Promise<LookupAddress[]> {
    clearTimeout(this.#idleTimer);
    this.#child ??= this.#startChild();
    const request: LookupRequest = { id: ++this.#lastRequestId, host, family };
    const response = Promise.withResolvers<LookupAddress[]>();
    this.#requests.set(request.id, response);
    // A process that could not be spawned has no channel, and is about to emit its error.
    if (this.#child.connected) this.#child.send(request);
    return response.promise;
  }

  #startChild(): ChildProcess {
    const child = fork(getDistPath("resolver.process.js"), {
      env: { ...process.env, UV_THREADPOOL_SIZE: String(THREAD_POOL_SIZE) },
      execArgv: [],
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      // A Ctrl-C that drains the worker must not fail its lookups.
      detached: true,
    });
    const onFailure = (error: Error): void => void (this.#child === child && this.#stopChild(error));
    return child
      .on("message", (response: LookupResponse) => this.#handleResponse(response))
      .on("error", onFailure)
      .on("exit", (code, signal) =>
        onFailure(new Error(`the name resolver process exited with ${signal ?? code}`)),
      );
  }

  #handleResponse(response: LookupResponse): void {
    const request = this.#requests.get(response.id);
    if (!request) return;
    this.#requests.delete(response.id);
    if ("addresses" in response) request.resolve(response.addresses);
    else request.reject(Object.assign(new Error(response.message), { code: response.code }));
    if (this.#requests.size === 0) this.#idleTimer = setTimeout(() => this.close(), IDLE_MILLIS);
  }

  /** Rejects every open request with `reason`. The next lookup starts a new process. */
  #stopChild(reason: Error): void {
    clearTimeout(this.#idleTimer);
    this.#child?.kill("SIGKILL");
    this.#child = undefined;
    for (const request of this.#requests.values()) request.reject(reason);
    this.#requests.clear();
  }
}
