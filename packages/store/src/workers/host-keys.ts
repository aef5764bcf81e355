import type { Backend } from "../backend/backend.ts";

/** The host keys that `accept-new` has pinned, shared by all workers. */
export class HostKeyStore {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Stores `hostKey` unless `host` already has one, and returns the stored key. */
  async pin(host: string, hostKey: string): Promise<string> {
    const key = this.#backend.keys.of("host-keys");
    const [, pinned] = await this.#backend.connection.use((client) =>
      Promise.all([client.hsetnx(key, host, hostKey), client.hget(key, host)]),
    );
    return pinned ?? hostKey;
  }
}
