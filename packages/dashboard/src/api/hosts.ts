import { z } from "zod";
import type { Fleet, Run } from "#controller/api/fleet";
import type { NamedHostResult } from "#controller/api/reports";
import { createNameMatcher } from "#core/host-list/parse";
import { HttpError } from "../http/errors.ts";
import {
  compileGrep,
  createPageSizeSchema,
  flag,
  hostFilter,
  hostPath,
  runPath,
} from "../http/request-schemas.ts";
import { hostResult } from "./response-schemas.ts";
import type { Routes } from "./validation.ts";

const pageQuery = hostFilter.extend({
  cursor: z.string().optional().describe("The `next` of the page before"),
  limit: createPageSizeSchema(100, 1000),
  brief: flag.describe("Leave out `result` and `steps`"),
});

const page = z.object({
  hosts: z.array(hostResult),
  next: z.string().optional(),
  unsearched: z
    .int()
    .optional()
    .describe(
      "With `grep`: the number of hosts in this page's range that did not match but had truncated output",
    ),
});

export function registerHostRoutes(routes: Routes, fleet: Fleet): void {
  routes.get(
    "/runs/:run/hosts",
    {
      schema: {
        operationId: "listHosts",
        summary: "List a run's hosts with their results, in order",
        params: runPath,
        querystring: pageQuery,
        response: { 200: page },
      },
    },
    async ({ params, query }) => readHostPage(await fleet.getRun(params.run), query),
  );

  routes.get(
    "/runs/:run/hosts/:host",
    {
      schema: {
        operationId: "getHost",
        summary: "Read one host",
        params: hostPath,
        response: { 200: hostResult },
      },
    },
    async ({ params }) => (await fleet.getRun(params.run)).host(params.host),
  );
}

async function readHostPage(
  run: Run,
  query: z.output<typeof pageQuery>,
): Promise<{ hosts: NamedHostResult[]; next?: string; unsearched?: number }> {
  const { state: states, name, limit, brief, cursor = "0" } = query;
  const grep = compileGrep(query);
  const matchesName = createNameMatcher(name);
  if (!/^\d{1,9}$/.test(cursor)) {
    throw new HttpError(400, "bad_cursor", "The cursor is not valid. Pass the `next` of the page before.");
  }
  // A search by name may scan every host of the run, so results are read only for the hosts that match.
  const briefFirst = name !== undefined && !brief;
  const hosts: NamedHostResult[] = [];
  let next: string | undefined;
  let unsearched = 0;
  const onUnsearched = (host: string): void => {
    if (matchesName(host)) unsearched++;
  };
  const filter = { states, grep, onUnsearched, from: Number(cursor), brief: brief || briefFirst };
  for await (const host of run.hosts(filter)) {
    if (!matchesName(host.host)) continue;
    if (hosts.length === limit) {
      next = String(host.index);
      break;
    }
    hosts.push(host);
  }
  return {
    hosts: briefFirst ? await Promise.all(hosts.map(({ host }) => run.host(host))) : hosts,
    next,
    unsearched: grep && unsearched,
  };
}
