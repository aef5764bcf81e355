import type { ServerResponse } from "node:http";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { readCookie } from "./cookie.ts";

/**
 * Tracks open streams, and returns a function that closes those of the request's browser. A tab that
 * shows a stream as plain text runs no script that could close it.
 */
export function trackBrowserStreams(app: FastifyInstance): (request: FastifyRequest) => void {
  const browserIds = new Map<ServerResponse, string>();
  app.addHook("onRequest", async (request, { raw }) => {
    const browserId = request.routeOptions.config.streams && readCookie(request, "-browser");
    if (!browserId || raw.destroyed) return;
    browserIds.set(raw, browserId);
    raw.once("close", () => browserIds.delete(raw));
  });
  return (request) => {
    const browserId = readCookie(request, "-browser");
    for (const [response, id] of browserIds) if (id === browserId) response.destroy();
  };
}
