import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { Fleet } from "#controller/api/fleet";
import type { RunEvent } from "#controller/api/reports";
import { flag, hostPath, runPath, text } from "../http/request-schemas.ts";
import { createCloseSignal, sendChunks, sendEvents, startStream } from "../http/stream.ts";
import type { Routes } from "./validation.ts";

/** How long to wait for a followed job's first output before the response headers are sent. */
const FIRST_OUTPUT_MILLIS = 1000;

const STREAM = { config: { streams: true }, exposeHeadRoute: false };

function buildResponseSchema(type: string, description: string): object {
  return { 200: { description, content: { [type]: { schema: z.string() } } } };
}

export function registerStreamRoutes(routes: Routes, fleet: Fleet): void {
  routes.get(
    "/runs/:run/events",
    {
      ...STREAM,
      schema: {
        operationId: "followEvents",
        summary: "Follow a run's events until it finishes",
        params: runPath,
        headers: z.looseObject({ "last-event-id": z.string().optional().describe("Wins over `cursor`") }),
        querystring: z.strictObject({
          cursor: text.optional().describe("The id of the last event seen, or `now`"),
          brief: flag.describe("Leave out `result` and `steps`"),
        }),
        response: buildResponseSchema(
          "text/event-stream",
          "One JSON event a message; 204 once there can be no more",
        ),
      },
    },
    async ({ params, query, headers }, reply) => {
      const run = await fleet.getRun(params.run);
      const finished = (await run.status()).state === "finished";
      const cursor = headers["last-event-id"] || query.cursor;
      const source = run.events({
        cursor,
        brief: query.brief,
        until: "finished",
        signal: createCloseSignal(reply),
      });
      const events = await startStream(source, finished ? undefined : run.status());
      // An EventSource reconnects whenever a stream ends, unless it receives status 204.
      return events ? sendEvents(reply, addEventIds(events)) : reply.code(204).send();
    },
  );

  routes.get(
    "/runs/:run/hosts/:host/logs",
    {
      ...STREAM,
      schema: {
        operationId: "readLogs",
        summary: "Read one host's output, byte for byte",
        params: hostPath,
        querystring: z.strictObject({
          stream: z.enum(["stdout", "stderr"]).default("stdout"),
          follow: flag.describe("Go on until the job ends"),
          full: flag.describe(
            "Read the complete output from the host, when Redis holds only a head and a tail",
          ),
        }),
        response: buildResponseSchema("text/plain", "The output"),
      },
    },
    async ({ params, query }, reply) => {
      const run = await fleet.getRun(params.run);
      const source = run.logs(params.host, { ...query, signal: createCloseSignal(reply) });
      const chunks = await startStream(source, query.follow ? sleep(FIRST_OUTPUT_MILLIS) : undefined);
      const type = "text/plain; charset=utf-8";
      return chunks ? sendChunks(reply, type, chunks) : reply.type(type).send("");
    },
  );
}

async function* addEventIds(events: AsyncIterable<RunEvent>): AsyncGenerator<{ id: string; json: string }> {
  for await (const event of events) yield { id: event.cursor, json: JSON.stringify(event) };
}
