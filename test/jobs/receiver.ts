import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { waitUntil } from "../fleet/wait-until.ts";

/** A webhook on loopback. `env` lets workers post to it. */
export async function startReceiver() {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(await json(request));
    response.end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  return {
    bodies,
    url: `${origin}/hook`,
    env: { HOSTWAVE_NOTIFY_ORIGINS: origin, HOSTWAVE_NOTIFY_SECRET: "a secret that signs alerts" },
    next: (predicate) => waitUntil(() => bodies.find(predicate)),
    close: () => server.close(),
  };
}
