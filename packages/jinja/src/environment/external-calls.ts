import { throwTemplateError } from "../values/types.ts";
import { Pending } from "./pending.ts";

/** How long a lookup may wait for a program. */
export const PROGRAM_TIME_LIMIT_SECONDS = 60;

/**
 * Stops a step that makes a new request in every evaluation, such as a URL that contains the time, from
 * looping forever.
 */
const MAX_ASYNC_CALLS = 1000;

export interface ExternalCallOptions {
  /** Whether lookups may run programs and write files here, and a run's own plugins may be loaded. */
  allowLocal: boolean;
  /** Returns the first value that any worker proposed for `key` in this run. */
  shareValue?: (key: string, proposal: string) => Promise<string>;
}

/**
 * Memoizes calls to programs, the network and Python plugins, so that re-evaluating a step repeats no side
 * effect. Create one for each step of each host.
 */
export class ExternalCalls {
  readonly options: ExternalCallOptions;
  readonly #results = new Map<string, () => unknown>();
  #asyncCallCount = 0;

  constructor(options: ExternalCallOptions) {
    this.options = options;
  }

  callOnce<Result>(request: unknown[], execute: () => Result): Result {
    const key = JSON.stringify(request);
    if (!this.#results.has(key)) {
      const result = execute();
      this.#results.set(key, () => result);
    }
    return this.#results.get(key)?.() as Result;
  }

  /** Starts `execute` once for each distinct `request`, and throws `Pending` until it has settled. */
  callAsync<Result>(request: unknown[], execute: () => Promise<Result>): Result {
    const key = JSON.stringify(request);
    const cached = this.#results.get(key);
    if (cached) return cached() as Result;
    if (++this.#asyncCallCount > MAX_ASYNC_CALLS)
      throwTemplateError(`one step's lookups made more than ${MAX_ASYNC_CALLS} different requests`);
    const settled = execute().then(
      (result) => this.#results.set(key, () => result),
      (error) =>
        this.#results.set(key, () => {
          throw error;
        }),
    );
    throw new Pending(settled);
  }

  /**
   * Returns the value of `key`, which is the same on every worker. `propose` supplies it if none is stored
   * yet.
   */
  getSharedValue(key: string, propose: () => string): string {
    const { shareValue } = this.options;
    if (!shareValue) return this.callOnce(["agree", key], propose);
    // A Redis failure is not a template error, so it rejects `Pending.ready` instead of being memoized.
    const cached = this.#results.get(key);
    if (cached) return cached() as string;
    throw new Pending(shareValue(key, propose()).then((value) => this.#results.set(key, () => value)));
  }
}
