import { hostFilter, runPath, text } from "../http/request-schemas.ts";
import { createCloseSignal, sendEvents } from "../http/stream.ts";
import { encodeCells } from "../live/cells.ts";
import type { FeedRegistry } from "../live/feed-registry.ts";
import type { Snapshot } from "../live/snapshot.ts";
import type { Routes } from "./validation.ts";

/** Routes for the run page. They change with the page, so they are not in the OpenAPI document. */
export function registerOverviewRoutes(routes: Routes, feeds: FeedRegistry): void {
  const runSchema = { hide: true, params: runPath };
  const filterSchema = { ...runSchema, querystring: hostFilter };

  routes.get(
    "/runs/:run/live",
    { schema: runSchema, config: { streams: true }, exposeHeadRoute: false },
    ({ params }, reply) =>
      feeds.use(params.run, (feed) =>
        sendEvents(reply, encodeFrames(feed.streamSnapshots(createCloseSignal(reply)))),
      ),
  );
  routes.get("/runs/:run/names", { schema: runSchema }, ({ params }) =>
    feeds.use(params.run, async (feed) => ({ names: await feed.readHostNames() })),
  );
  routes.get("/runs/:run/matches", { schema: filterSchema }, ({ params, query }) =>
    feeds.use(params.run, async (feed) => {
      const { cells, unsearched } = await (await feed.readOutcomes()).findMatches(query);
      return { cells: encodeCells(cells), unsearched };
    }),
  );
  const stepSchema = { ...runSchema, querystring: hostFilter.extend({ step: text.optional() }) };
  routes.get("/runs/:run/outputs", { schema: stepSchema }, ({ params, query: { step, ...filter } }) =>
    feeds.use(params.run, async (feed) => (await feed.readOutcomes()).getOutputs(filter, step)),
  );
}

/**
 * A slow client skips snapshots, so each frame has the changes since the last snapshot sent to that client.
 */
async function* encodeFrames(snapshots: AsyncIterable<Snapshot>): AsyncGenerator<{ json: string }> {
  let sent: Snapshot | undefined;
  for await (const snapshot of snapshots) {
    yield { json: snapshot.encodeFrameSince(sent) };
    sent = snapshot;
  }
}
