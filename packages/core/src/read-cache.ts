import { LRUCache } from "lru-cache";

type Cache<Value> = LRUCache<string, { value: Value }, () => Promise<Value>>;

/** Shares one read among concurrent callers, and caches a successful result for `ttlMillis`. */
export class ReadCache<Value> {
  readonly #ttlMillis: number;
  #cache: Cache<Value> | undefined;

  constructor(ttlMillis: number) {
    this.#ttlMillis = ttlMillis;
  }

  async get(key: string, read: () => Promise<Value>): Promise<Value> {
    this.#cache ??= createCache(this.#ttlMillis);
    return (await this.#cache.forceFetch(key, { context: read, ttl: 0 })).value;
  }

  /** It drops the whole cache, because the cache's own `clear` would fail the reads that are under way. */
  clear(): void {
    this.#cache = undefined;
  }
}

/** An entry gets its time to live only once it has been read, so that a slow read is not started twice. */
function createCache<Value>(ttl: number): Cache<Value> {
  return new LRUCache({
    ttl,
    ttlAutopurge: true,
    ignoreFetchAbort: true,
    async fetchMethod(_key, _stale, { context: read, options }) {
      const value = await read();
      options.ttl = ttl;
      return { value };
    },
  });
}
