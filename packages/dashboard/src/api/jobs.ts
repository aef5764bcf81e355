import { z } from "zod";
import type { SavedJobs } from "#controller/api/fleet";
import { HttpError } from "../http/errors.ts";
import { getActor, parameterValues, pattern, text } from "../http/request-schemas.ts";
import { runStatus, startedRun } from "./response-schemas.ts";
import type { Routes } from "./validation.ts";

const time = z.iso.datetime();
const value = z.union([z.string(), z.number(), z.boolean()]);
const jobPath = z.object({ job: text.describe("The job's name in the jobs file") });

const parameter = z.object({
  type: z.enum(["string", "boolean", "integer", "number"]),
  description: z.string().optional(),
  default: value.optional(),
  pattern: z.string().optional(),
  choices: z.array(value).optional(),
  min: z.number().optional(),
  max: z.number().optional(),
});

const job = z
  .object({
    name: z.string(),
    description: z.string().optional(),
    kind: z.enum(["task", "play"]),
    target: z.string(),
    limit: z.string().optional(),
    check: z.boolean(),
    diff: z.boolean().optional(),
    schedule: z.string().optional(),
    timezone: z.string().optional(),
    window: z.array(z.string()).optional(),
    parameters: z.record(z.string(), parameter),
    starters: z.array(z.string()),
    approvers: z.array(z.string()).optional(),
    nextStart: time.optional(),
    lastRuns: z.array(runStatus),
    lastSuccess: z.object({ at: time, changed: z.int() }).optional(),
    lastMissed: z.object({ at: time, count: z.int(), reason: z.string() }).optional(),
  })
  .meta({ id: "Job", description: "A saved job" });

/** The overrides that a request may set. They can only restrict a job. */
const jobOverrides = z.strictObject({
  parameters: parameterValues,
  limit: pattern.optional().describe("Keeps those of the job's hosts that also match this"),
  check: z.boolean().optional().describe("Turns check mode on; it cannot turn it off"),
  diff: z.boolean().optional().describe("True is refused if the job has `diff: false`"),
});

const preview = z.object({
  hosts: z.array(z.object({ host: z.string(), batch: z.int() })),
  batches: z.array(z.int()).describe("The number of hosts in each batch"),
  nextStartAt: time.optional().describe("When the first host may start, if the job has a window"),
  needsApproval: z.boolean().describe("Whether the run would await approval"),
  previewToken: z.string().describe("Binds a start request to this preview"),
});

export function registerJobRoutes(routes: Routes, jobs: SavedJobs | undefined): void {
  const requireJobs = (): SavedJobs => {
    if (jobs) return jobs;
    throw new HttpError(404, "job_not_found", "This server has no saved jobs. Start it with --jobs FILE.");
  };

  routes.get(
    "/jobs",
    {
      schema: {
        operationId: "listJobs",
        summary: "List the saved jobs",
        response: { 200: z.object({ jobs: z.array(job) }) },
      },
    },
    async () => ({ jobs: (await jobs?.list()) ?? [] }),
  );

  routes.get(
    "/jobs/:job",
    {
      schema: { operationId: "getJob", summary: "Read a saved job", params: jobPath, response: { 200: job } },
    },
    ({ params }) => requireJobs().status(params.job),
  );

  routes.post(
    "/jobs/:job/preview",
    {
      config: { right: "starters" },
      schema: {
        operationId: "previewJob",
        summary: "List the hosts and batches that a start would have",
        params: jobPath,
        body: jobOverrides,
        response: { 200: preview },
      },
    },
    async ({ params, body }) => {
      const { hosts, batches, nextStartAt, needsApproval, previewToken } = await requireJobs().preview(
        params.job,
        body,
      );
      return {
        hosts: hosts.map(({ host, batch }) => ({ host, batch })),
        batches,
        nextStartAt,
        needsApproval,
        previewToken,
      };
    },
  );

  routes.post(
    "/jobs/:job/runs",
    {
      config: { right: "starters" },
      schema: {
        operationId: "startJob",
        summary: "Start a saved job. If it has approvers, the run awaits approval",
        params: jobPath,
        body: jobOverrides.extend({
          idempotencyKey: text.optional().describe("A repeat with the same key gives the first run"),
          previewToken: text
            .optional()
            .describe("From this request's preview. If the start would now differ, it is refused"),
        }),
        response: { 201: startedRun },
      },
    },
    async (request, reply) => {
      const run = await requireJobs().start(request.params.job, { ...request.body, by: getActor(request) });
      reply.code(201).header("location", `${routes.prefix}/runs/${run.id}`);
      return { ...(await run.status()), repeated: run.repeated };
    },
  );
}
