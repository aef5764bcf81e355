import type { FastifyRequest } from "fastify";
import pLimit from "p-limit";
import { z } from "zod";
import type { Run } from "#controller/api/fleet";
import { UsageError } from "#core/errors";
import { finalStates } from "#core/model/outcome";
import type { Permission } from "../access/authorizer.ts";
import { getActor, parameterValues, pattern, runPath } from "../http/request-schemas.ts";
import type { DashboardOptions } from "./options.ts";
import { hostNames, hostResult, runStatus } from "./response-schemas.ts";
import { retryOnce } from "./retries.ts";
import type { Routes } from "./validation.ts";

const hostSelection = z.strictObject({
  limit: z
    .union([pattern, hostNames.min(1)])
    .optional()
    .describe("A pattern, as for --limit, or a list of exact names"),
});
const timeout = z.number().min(0).max(300).default(30).describe("Seconds to wait for hosts to answer");

/** A list of hosts can be long. */
const LIST_BYTES = 8 * 2 ** 20;

interface Action<Body, ResponseBody> {
  summary: string;
  body: z.ZodType<Body>;
  response: z.ZodType<ResponseBody>;
  status?: number;
  right?: Permission;
  execute(run: Run, options: Body & { by: string }): Promise<ResponseBody>;
}

export function registerControlRoutes(routes: Routes, { fleet, jobs }: DashboardOptions): void {
  // Retries are serialized, so that each sees the earlier ones even if two requests arrive together.
  const serialize = pLimit(1);

  /**
   * Registers a route that changes a run. All such routes go through here, so that each change records its
   * actor.
   */
  function registerAction<Body, ResponseBody>(name: string, definition: Action<Body, ResponseBody>): void {
    const { summary, body, response, status = 200, right = "starters", execute } = definition;
    const operationId = `${name.replace(/-(.)/, (_, letter: string) => letter.toUpperCase())}Run`;
    routes.post(
      `/runs/:run/${name}`,
      {
        config: { right },
        bodyLimit: LIST_BYTES,
        schema: {
          operationId,
          summary,
          params: runPath,
          body: body as z.ZodType,
          response: { [status]: response as z.ZodType },
        },
      },
      async (request, reply) => {
        const run = await fleet.getRun(request.params.run);
        reply.code(status);
        return execute(run, { ...(request.body as Body), by: getActor(request as FastifyRequest) });
      },
    );
  }

  registerAction("pause", {
    summary: "Pause the hosts that have not launched",
    body: z.strictObject({
      afterBatch: z.boolean().optional().describe("Let the batch that is under way finish first"),
    }),
    response: runStatus,
    execute: (run, options) => run.pause(options).then(() => run.status()),
  });
  registerAction("resume", {
    summary: "Let a paused run go on",
    body: z.object({}).strict(),
    response: runStatus,
    execute: (run, options) => run.resume(options).then(() => run.status()),
  });
  registerAction("approve", {
    summary: "Let another person's run start, if it awaits approval",
    right: "approvers",
    body: z.object({}).strict(),
    response: runStatus,
    execute: (run, options) => run.approve(options).then(() => run.status()),
  });
  registerAction("reject", {
    summary: "Cancel a run that awaits approval",
    right: "approvers",
    body: z.object({}).strict(),
    response: runStatus,
    execute: (run, options) => run.reject(options).then(() => run.status()),
  });
  registerAction("cancel", {
    summary: "Stop running jobs, and drop the hosts that have not launched",
    body: hostSelection.extend({
      pending: z.boolean().optional().describe("Leave running jobs alone"),
      timeout,
    }),
    response: z.object({ cancelled: hostNames, ended: hostNames, unconfirmed: hostNames }),
    execute: (run, options) => run.cancel(options),
  });
  registerAction("retry", {
    summary: "Start a linked run on the hosts that failed, timed out, were cancelled or were unreachable",
    body: hostSelection.extend({
      states: z.array(z.enum(finalStates)).min(1).optional(),
      resume: z.boolean().optional().describe("In a play, go on from the step that failed"),
      parameters: parameterValues,
      knownRetries: z.int().min(0).optional().describe("Refuse if the run has more `retries` than this"),
    }),
    response: runStatus,
    status: 201,
    async execute(run, { parameters, ...options }) {
      if (parameters && !(jobs && (await fleet.operations.readSavedJobName(run.id))))
        throw new UsageError("only the run of one of this server's saved jobs takes parameters.");
      const request = { ...options, extraVars: parameters };
      return (await serialize(() => retryOnce({ fleet, jobs }, run, request))).status();
    },
  });
  registerAction("refresh", {
    summary: "Ask unknown hosts again",
    body: hostSelection.extend({ timeout }),
    response: z.object({ hosts: z.array(hostResult) }),
    execute: async (run, options) => ({ hosts: await run.refresh(options) }),
  });
  registerAction("give-up", {
    summary: "Free the slots and locks of hosts that are unknown or out of contact",
    body: hostSelection,
    response: z.object({ givenUp: hostNames }),
    execute: async (run, options) => ({ givenUp: await run.giveUp(options) }),
  });
  registerAction("cleanup", {
    summary: "Remove ended jobs' output from the hosts",
    body: hostSelection,
    response: z.object({ cleaned: hostNames, left: z.record(z.string(), z.unknown()) }),
    execute: (run, options) => run.cleanup(options),
  });
}
