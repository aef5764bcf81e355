import { randomUUID } from "node:crypto";
import type { Backend } from "../backend/backend.ts";

const PERMIT_LIFETIME_MILLIS = 30_000;

/** Limits the concurrent handshakes of all workers through one jump host. */
export class JumpHostLimiter {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Acquires one of `limit` permits and returns a function that releases it, or undefined if none is free. */
  async tryAcquirePermit(name: string, limit: number): Promise<(() => Promise<void>) | undefined> {
    const { connection, keys } = this.#backend;
    const permit = randomUUID();
    if (
      !(await this.#backend.transition("fleet/acquire-permit", {
        name,
        limit,
        permit,
        lifetime: PERMIT_LIFETIME_MILLIS,
      }))
    )
      return undefined;
    return async () => {
      await connection.use((client) => client.zrem(keys.of(`permits:${name}`), permit));
    };
  }
}
