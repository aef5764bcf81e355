import { z } from "zod";
import { splitPattern } from "#ansible/inventory/model/pattern";
import { HttpError } from "../http/errors.ts";
import { getActor, pattern, text } from "../http/request-schemas.ts";
import type { DashboardOptions } from "./options.ts";
import { startedRun } from "./response-schemas.ts";
import type { Routes } from "./validation.ts";

/** The modules that read nothing on this machine. `script`, `copy` and users' own modules read its files. */
const MODULES = ["command", "shell", "raw", "ping", "async_status"];

const seconds = z.number().nonnegative().optional();
const countOrPercent = z
  .union([z.int(), z.string().max(20)])
  .describe('A number of hosts, or a share such as "10%"');

/** Lists what a request may set. Variables are left out, because they can be connection settings. */
const submission = z.strictObject({
  inventory: text
    .optional()
    .describe("One of the names that /inventories lists; optional if there is only one"),
  pattern,
  limit: pattern.optional(),
  command: z.string().min(1).optional().describe("A shell line, in place of module and args"),
  module: z.enum(MODULES.flatMap((name) => [name, `ansible.builtin.${name}`])).optional(),
  args: z.union([z.string(), z.record(z.string(), z.unknown())]).optional(),
  name: text.optional(),
  check: z.boolean().optional().describe("Change nothing, and report what would change"),
  diff: z.boolean().optional(),
  timeLimit: seconds,
  pollInterval: seconds,
  forks: z.int().optional(),
  maxRunning: countOrPercent.optional(),
  maxRunningPer: z.record(text, z.int()).optional(),
  batches: z.array(countOrPercent).optional(),
  batchPer: z.record(text, z.int()).optional(),
  batchPause: seconds,
  maxFail: countOrPercent.optional(),
  lock: text.optional(),
  startWithin: seconds,
  window: z
    .union([text, z.array(text)])
    .optional()
    .describe("Hosts begin only within one of these, such as `Sat,Sun 22:00-04:00 Europe/Berlin`"),
  at: text.optional().describe("No host begins before this time"),
  deadline: text.optional().describe("Hosts that have not begun by this time are cancelled"),
  waitOffline: seconds,
  idempotencyKey: text
    .optional()
    .describe("A repeat with the same key gives the first run, and starts nothing"),
  yes: z.boolean().optional().describe("Needed to start more than 100 hosts with no concurrency limit"),
});

export function registerSubmitRoutes(
  routes: Routes,
  { fleet, inventories, launchDefaults }: DashboardOptions,
): void {
  routes.get(
    "/inventories",
    {
      schema: {
        operationId: "listInventories",
        summary: "List the inventories that a run can name",
        response: { 200: z.object({ inventories: z.array(z.string()) }) },
      },
    },
    async () => ({ inventories: [...inventories.keys()] }),
  );

  routes.post(
    "/runs",
    {
      schema: {
        operationId: "submitRun",
        summary: "Start a run",
        body: submission,
        response: { 201: startedRun },
      },
    },
    async (request, reply) => {
      const { inventory, limit, yes, ...task } = request.body;
      const run = await fleet.launch({
        ...launchDefaults,
        ...task,
        inventory: resolveInventorySource(inventory, inventories),
        limit: limitToInventory(limit),
        lookups: false,
        by: getActor(request),
        confirm: (hosts) => yes || rejectUnboundedRun(hosts),
      });
      reply.code(201).header("location", `${routes.prefix}/runs/${run.id}`);
      return { ...(await run.status()), repeated: run.repeated };
    },
  );
}

function resolveInventorySource(name: string | undefined, inventories: ReadonlyMap<string, string>): string {
  const names = [...inventories.keys()];
  const source = inventories.get(name ?? (names.length === 1 ? names.join() : ""));
  if (source !== undefined) return source;
  const advice =
    names.length === 0
      ? "This server has no inventory. Start it with -i NAME=FILE."
      : `Set inventory to one of: ${names.join(", ")}.`;
  throw new HttpError(400, "unknown_inventory", advice);
}

/**
 * Restricts `limit` to inventory hosts. Otherwise a pattern could name the implicit `localhost`, which runs
 * on a worker.
 */
function limitToInventory(limit = "all"): string {
  const terms = splitPattern(limit);
  if (terms.length === 0)
    throw new HttpError(400, "bad_request", "The limit is empty. Leave it out to mean all.");
  return [...terms, "&all"].join(",");
}

function rejectUnboundedRun(hosts: number): never {
  const advice = 'Set maxRunning or batches, or send "yes": true.';
  throw new HttpError(409, "needs_confirmation", `This would start ${hosts} hosts at once. ${advice}`);
}
