import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type {
  AppControllerRoute,
  AppViewRoute,
  BullBoardQueues,
  BullBoardRequest,
  IServerAdapter,
  UIConfig,
} from "@bull-board/api/typings/app";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance } from "fastify";
import { buildContentSecurityPolicy } from "../http/security-headers.ts";

/** Bull Board needs inline styles. Its scripts have the same policy as the dashboard's. */
const POLICY = buildContentSecurityPolicy({
  "style-src": "'self' 'unsafe-inline'",
  "img-src": "'self' data:",
  "base-uri": "'self'",
});

/**
 * Serves Bull Board. Unlike the stock adapter, it has no route that changes anything, and its page
 * asks no other origin for fonts.
 */
export class ReadOnlyAdapter implements IServerAdapter {
  #queues: BullBoardQueues = new Map();
  #uiConfig: UIConfig = {};
  #routes: AppControllerRoute[] = [];
  #entry: AppViewRoute | undefined;
  #views = "";
  #statics = { route: "", directory: "" };

  /** `beforeRead` runs ahead of each request that reads the queues. */
  async mount(app: FastifyInstance, basePath: string, beforeRead: () => Promise<void>): Promise<void> {
    const html = await this.#render(basePath);
    for (const route of ["", this.#entry?.route ?? []].flat()) {
      app.get(basePath + route, (_, reply) =>
        reply.header("content-security-policy", POLICY).type("text/html; charset=utf-8").send(html),
      );
    }

    await app.register(fastifyStatic, {
      root: this.#statics.directory,
      prefix: `${basePath}${this.#statics.route}/`,
      decorateReply: false,
      setHeaders: (reply) => reply.header("cache-control", "private, max-age=3600"),
    });

    for (const { route, handler } of this.#routes.filter(({ method }) => method === "get")) {
      app.get(basePath + route, { preHandler: beforeRead }, async ({ params, query, headers }, reply) => {
        const request = { queues: this.#queues, uiConfig: this.#uiConfig, params, query, headers, body: {} };
        const { status = 200, body } = await handler(request as BullBoardRequest);
        return reply.code(status).send(body);
      });
    }
  }

  /** The template only interpolates values, none of which come from a request. */
  async #render(basePath: string): Promise<string> {
    const view = this.#entry?.handler({ basePath, uiConfig: this.#uiConfig });
    if (!view) throw new Error("Bull Board has set no entry route.");
    const template = await readFile(join(this.#views, view.name), "utf8");
    return template
      .replace("</body>", `<script src="${basePath}/notices.js"></script></body>`)
      .replace(/<link href="https:[^>]*>/g, "")
      .replace(/<%[=-] (\w+) %>/g, (_, name: string) => String(view.params[name]));
  }

  setQueues(queues: BullBoardQueues): this {
    this.#queues = queues;
    return this;
  }

  setUIConfig(config: UIConfig): this {
    this.#uiConfig = config;
    return this;
  }

  setApiRoutes(routes: AppControllerRoute[]): this {
    this.#routes = routes;
    return this;
  }

  setEntryRoute(route: AppViewRoute): this {
    this.#entry = route;
    return this;
  }

  setViewsPath(directory: string): this {
    this.#views = directory;
    return this;
  }

  setStaticPath(route: string, directory: string): this {
    this.#statics = { route, directory: directory };
    return this;
  }

  /** A no-op, because the server's error handler also covers the board's routes. */
  setErrorHandler(): this {
    return this;
  }
}
