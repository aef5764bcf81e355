import type { FastifyInstance } from "fastify";
import type { InternalFleet } from "#controller/operations";
import { HostwaveError } from "#core/errors";

const TIMEOUT_MILLIS = 2000;

/** Throws `redis_unavailable` unless Redis answers promptly. */
export type CheckRedis = () => Promise<void>;

/**
 * The library retries during a short outage, but a server should report it immediately. All callers share one
 * ping, and they fail without waiting while that ping is overdue.
 */
export function createRedisCheck({ operations }: InternalFleet): CheckRedis {
  let pending: Promise<void> | undefined;
  return () => {
    pending ??= new Promise((resolve, reject) => {
      const rejectUnavailable = (cause?: unknown): void =>
        reject(new HostwaveError("redis_unavailable", "Redis is not answering.", { cause }));
      // After the event loop has been blocked, timers fire before a pending reply is read, so wait for one
      // more I/O phase.
      const timer = setTimeout(() => setImmediate(rejectUnavailable), TIMEOUT_MILLIS).unref();
      void operations
        .ping()
        .then(() => resolve(), rejectUnavailable)
        .finally(() => {
          clearTimeout(timer);
          pending = undefined;
        });
    });
    return pending;
  };
}

export function registerHealthRoutes(app: FastifyInstance, checkRedis: CheckRedis): void {
  app.get("/healthz", { config: { open: true } }, async () => ({ status: "ok" }));
  app.get("/readyz", { config: { open: true }, preHandler: checkRedis }, async () => ({ status: "ready" }));
}
