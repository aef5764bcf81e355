import { z } from "zod";
import type { Fleet } from "#controller/api/fleet";
import { hostStates } from "#core/model/outcome";
import { createPageSizeSchema, runPath, text } from "../http/request-schemas.ts";
import type { Routes } from "./validation.ts";

const runRecord = z
  .object({
    run: z.string(),
    kind: z.enum(["task", "play"]),
    name: z.string(),
    job: z.string(),
    target: z.string(),
    module: z.string(),
    task: z.string(),
    check: z.boolean(),
    retryOf: z.string(),
    limit: z.string(),
    variables: z.array(z.string()).describe("The names of the extra variables"),
    playbookHash: z.string().describe("SHA-256"),
    gitCommit: z.string(),
    gitDirty: z.boolean(),
  })
  .partial();

const historyEntry = runRecord.extend({
  run: z.string(),
  at: z.string(),
  by: z.string().optional(),
  state: z.enum(hostStates),
  changed: z.boolean(),
});

const auditEntry = runRecord.extend({
  cursor: z.string(),
  at: z.string(),
  by: z.string(),
  action: z.string(),
  hosts: z.number().optional(),
  detail: z.string().optional(),
});

const paging = z.strictObject({
  cursor: text.optional().describe("The `next` of the page before"),
  limit: createPageSizeSchema(50, 1000),
});

const REPORT_FILES = { html: ["text/html", "html"], markdown: ["text/markdown", "md"] };

export function registerHistoryRoutes(routes: Routes, fleet: Fleet): void {
  routes.get(
    "/hosts/:host/history",
    {
      schema: {
        operationId: "getHostHistory",
        summary: "List the runs on a host, newest first",
        params: z.object({ host: text.describe("The host's name in the inventory") }),
        querystring: paging,
        response: { 200: z.object({ history: z.array(historyEntry), next: z.string().optional() }) },
      },
    },
    async ({ params, query: { cursor, limit } }) => {
      const found = await fleet.history(params.host, { before: cursor, limit: limit + 1 });
      const history = found.slice(0, limit);
      return { history, next: found.length > limit ? history.at(-1)?.run : undefined };
    },
  );

  routes.get(
    "/audit",
    {
      schema: {
        operationId: "listAudit",
        summary: "List every start and every control action, newest first",
        querystring: paging.extend({
          since: text.optional().describe("A date or time in ISO 8601"),
          by: text.optional(),
          action: text.optional(),
          run: text.optional(),
          job: text.optional(),
        }),
        response: { 200: z.object({ entries: z.array(auditEntry), next: z.string().optional() }) },
      },
    },
    async ({ query: { cursor, limit, ...filter } }) => {
      const found = await fleet.audit({ ...filter, before: cursor, limit: limit + 1 });
      const entries = found.slice(0, limit);
      return { entries, next: found.length > limit ? entries.at(-1)?.cursor : undefined };
    },
  );
}

export function registerReportRoutes(routes: Routes, fleet: Fleet): void {
  routes.get(
    "/runs/:run/report",
    {
      schema: {
        operationId: "getReport",
        summary: "Download a self-contained report of a run and its retries",
        params: runPath,
        querystring: z.strictObject({ format: z.enum(["html", "markdown"]).default("html") }),
      },
    },
    async ({ params, query: { format } }, reply) => {
      const run = await fleet.getRun(params.run);
      const report = await run.report({ format });
      const [type, extension] = REPORT_FILES[format];
      return reply
        .type(`${type}; charset=utf-8`)
        .header("content-disposition", `attachment; filename="hostwave-${run.id}.${extension}"`)
        .send(report);
    },
  );
}
