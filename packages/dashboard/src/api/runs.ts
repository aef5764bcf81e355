import { z } from "zod";
import type { InternalFleet } from "#controller/operations";
import { summarizeSteps } from "#controller/run/step-progress";
import { HostwaveError } from "#core/errors";
import { createPageSizeSchema, runPath, text } from "../http/request-schemas.ts";
import { runStatus, stepProgress } from "./response-schemas.ts";
import type { Routes } from "./validation.ts";

export function registerRunRoutes(routes: Routes, fleet: InternalFleet): void {
  // The run list shows the live runs that await approval or a maintenance window, regardless of their age.
  routes.get("/live-runs", { schema: { hide: true } }, async () => {
    const ids = await fleet.operations.listLiveRuns();
    const runs = await Promise.all(ids.map(async (id) => (await fleet.getRun(id)).status()));
    return { runs: runs.sort((a, b) => a.createdAt.localeCompare(b.createdAt)) };
  });

  routes.get(
    "/runs",
    {
      schema: {
        operationId: "listRuns",
        summary: "List runs, newest first",
        querystring: z.strictObject({
          search: text.optional(),
          cursor: text.optional().describe("The `next` of the page before"),
          limit: createPageSizeSchema(50, 200),
        }),
        response: { 200: z.object({ runs: z.array(runStatus), next: z.string().optional() }) },
      },
    },
    async ({ query: { search, cursor, limit } }) => {
      const found = await fleet.runs({ search, before: cursor, limit: limit + 1 }).catch(throwCursorError);
      const runs = found.slice(0, limit);
      return { runs, next: found.length > limit ? runs.at(-1)?.run : undefined };
    },
  );

  routes.get(
    "/runs/:run",
    {
      schema: {
        operationId: "getRun",
        summary: "Read a run's status",
        params: runPath,
        response: { 200: runStatus },
      },
    },
    async ({ params }) => (await fleet.getRun(params.run)).status(),
  );

  routes.get(
    "/runs/:run/parameters",
    {
      schema: {
        operationId: "getParameters",
        summary: "Read the values that a saved job's parameters have in a stored run",
        params: runPath,
        response: { 200: z.object({ parameters: z.record(z.string(), z.unknown()) }) },
      },
    },
    async ({ params }) => ({
      parameters: await fleet.operations.readParameters((await fleet.getRun(params.run)).id),
    }),
  );

  routes.get(
    "/runs/:run/steps",
    {
      schema: {
        operationId: "listSteps",
        summary: "List the steps of a play that at least one host has reached",
        params: runPath,
        response: { 200: z.object({ steps: z.array(stepProgress) }) },
      },
    },
    async ({ params }) => {
      const run = await fleet.getRun(params.run);
      return { steps: (await run.status()).kind === "play" ? await summarizeSteps(run.hosts()) : [] };
    },
  );
}

/**
 * Reports `run_not_found` as `bad_cursor`, because clients treat the cursor, which is a run ID, as opaque.
 */
function throwCursorError(error: unknown): never {
  if (!(error instanceof HostwaveError) || error.code !== "run_not_found") throw error;
  throw new HostwaveError(
    "bad_cursor",
    "The cursor is not valid, or has expired. Start from the first page.",
  );
}
