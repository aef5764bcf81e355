import type { FastifyInstance } from "fastify";
import { ReadCache } from "#core/read-cache";
import type { CheckRedis } from "../operations/health.ts";

const STALE_MILLIS = 1000;

/**
 * Adds a Redis health check to each route that is registered after this call. Polling clients, such as the
 * page, send `Cache-Control: max-stale` and share a cached response. All other clients get a fresh one.
 */
export function registerResponseCache(app: FastifyInstance, checkRedis: CheckRedis): void {
  const recent = new ReadCache<unknown>(STALE_MILLIS);
  app.addHook("onRoute", (route) => {
    const { handler, method, config } = route;
    route.handler = async function (request, reply) {
      const runHandler = async (): Promise<unknown> => {
        await checkRedis();
        return handler.call(this, request, reply);
      };
      if (method === "POST") return runHandler().finally(() => recent.clear());
      const shareable = !config?.streams && request.headers["cache-control"]?.includes("max-stale");
      return shareable ? recent.get(request.url, runHandler) : runHandler();
    };
  });
}

declare module "fastify" {
  interface FastifyContextConfig {
    /** The route streams its response. */
    streams?: boolean;
  }
}
