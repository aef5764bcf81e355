import { join } from "node:path";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance } from "fastify";

const VIEWS = [
  "/",
  "/runs",
  "/runs/:run",
  "/runs/:run/hosts/:host",
  "/workers",
  "/jobs",
  "/jobs/:job",
  "/hosts/:host",
  "/audit",
];

export async function registerPageRoutes(app: FastifyInstance, directory: string): Promise<void> {
  await app.register(fastifyStatic, {
    root: join(directory, "assets"),
    prefix: "/assets/",
    cacheControl: false,
    setHeaders(reply, path) {
      // An asset's name holds a hash of its content.
      if (!path.endsWith(".html")) reply.header("cache-control", "private, max-age=31536000, immutable");
    },
  });
  for (const view of VIEWS) app.get(view, (_, reply) => reply.sendFile("index.html", directory));
}
