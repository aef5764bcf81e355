import { z } from "zod";
import type { InternalFleet } from "#controller/operations";
import { getActor, text } from "../http/request-schemas.ts";
import { worker } from "./response-schemas.ts";
import type { Routes } from "./validation.ts";

const workerPath = z.object({ worker: text.describe("A worker's id, or a unique prefix of one") });
const accepted = z.object({}).describe("The worker has been asked");

const deadWorker = worker.pick({ id: true, machine: true, zone: true, lastHeartbeat: true });
/** A worker is reported as unresponsive after this time, which spans several heartbeats. */
const UNRESPONSIVE_MILLIS = 5000;

export function registerWorkerRoutes(routes: Routes, fleet: InternalFleet): void {
  routes.get(
    "/workers",
    {
      schema: {
        operationId: "listWorkers",
        summary: "List live workers, and those that died in the last day",
        response: { 200: z.object({ workers: z.array(worker), dead: z.array(deadWorker) }) },
      },
    },
    async () => {
      const { operations } = fleet;
      const [alive, dead, now] = await Promise.all([
        fleet.workers(),
        operations.listDeadWorkers(),
        operations.now(),
      ]);
      // Omit the secrets' fingerprints, which would allow offline guessing.
      const workers = alive.map(({ secrets: _, ...publicFields }) => ({
        ...publicFields,
        silent: now - Date.parse(publicFields.lastHeartbeat) > UNRESPONSIVE_MILLIS || undefined,
      }));
      return { workers, dead };
    },
  );

  routes.post(
    "/workers/:worker/drain",
    {
      schema: {
        operationId: "drainWorker",
        summary: "Ask a worker to hand its hosts to the others and exit",
        params: workerPath,
        response: { 202: accepted },
      },
    },
    async (request, reply) => {
      await fleet.drainWorker(request.params.worker);
      await fleet.operations.audit({
        action: "worker_drain",
        by: getActor(request),
        detail: request.params.worker,
      });
      return reply.code(202).send({});
    },
  );

  routes.post(
    "/workers/:worker/resize",
    {
      schema: {
        operationId: "resizeWorker",
        summary: "Change a worker's number of slots",
        params: workerPath,
        body: z.strictObject({ concurrency: z.int().min(1) }),
        response: { 202: accepted },
      },
    },
    async (request, reply) => {
      await fleet.resizeWorker(request.params.worker, request.body.concurrency);
      const detail = `${request.params.worker} to ${request.body.concurrency} slots`;
      await fleet.operations.audit({ action: "worker_resize", by: getActor(request), detail });
      return reply.code(202).send({});
    },
  );
}
