import swagger from "@fastify/swagger";
import type { FastifyInstance } from "fastify";
import { jsonSchemaTransform, jsonSchemaTransformObject } from "fastify-type-provider-zod";
import { VERSION } from "#core/version";
import type { Authorizer } from "../access/authorizer.ts";
import { FeedRegistry } from "../live/feed-registry.ts";
import type { CheckRedis } from "../operations/health.ts";
import { registerHistoryRoutes, registerReportRoutes } from "./history.ts";
import { registerHostRoutes } from "./hosts.ts";
import { registerJobRoutes } from "./jobs.ts";
import type { DashboardOptions } from "./options.ts";
import { registerOverviewRoutes } from "./overview.ts";
import { registerResponseCache } from "./response-cache.ts";
import { registerControlRoutes } from "./run-control.ts";
import { registerRunRoutes } from "./runs.ts";
import { registerStreamRoutes } from "./streams.ts";
import { registerSubmitRoutes } from "./submit.ts";
import { registerUserRoutes } from "./user.ts";
import { enableValidation } from "./validation.ts";
import { registerWorkerRoutes } from "./workers.ts";

export async function registerApi(
  app: FastifyInstance,
  options: DashboardOptions & { checkRedis: CheckRedis; authorizer: Authorizer },
): Promise<void> {
  const { fleet, checkRedis, authorizer } = options;
  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "hostwave", version: VERSION },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
    transform: jsonSchemaTransform,
    transformObject: jsonSchemaTransformObject,
  });
  app.get("/openapi.json", { schema: { hide: true } }, async () => app.swagger());
  app.get("/session", { schema: { hide: true } }, async ({ person }) => ({
    role: person.role === "admin" ? "operator" : "reader",
  }));

  const feeds = new FeedRegistry(fleet, checkRedis, app.log);
  app.addHook("onClose", async () => feeds.close());

  const routes = enableValidation(app);
  // These responses differ by user, so they are registered before the shared response cache.
  registerUserRoutes(routes, authorizer);
  registerReportRoutes(routes, fleet);
  registerResponseCache(app, checkRedis);
  registerSubmitRoutes(routes, options);
  registerRunRoutes(routes, fleet);
  registerControlRoutes(routes, options);
  registerJobRoutes(routes, options.jobs);
  registerHostRoutes(routes, fleet);
  registerHistoryRoutes(routes, fleet);
  registerStreamRoutes(routes, fleet);
  registerWorkerRoutes(routes, fleet);
  registerOverviewRoutes(routes, feeds);
}
