import { once } from "node:events";
import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { FastifyReply } from "fastify";
import { HostwaveError } from "#core/errors";

/** How long a write may wait for the client to read before the connection is closed. */
const STALL_MILLIS = 10_000;
/** Keeps proxies from closing a quiet stream, and lets a client tell it from a dead one. */
const HEARTBEAT_MILLIS = 5000;
/** Each write must drain within `STALL_MILLIS`, so large ones are split for slow networks. */
const CHUNK_BYTES = 64 * 1024;

interface ServerEvent {
  id?: string;
  json: string;
}

/** Returns a signal that aborts when the response is complete or the client has disconnected. */
export function createCloseSignal({ raw }: FastifyReply): AbortSignal {
  if (raw.destroyed) return AbortSignal.abort();
  const closed = new AbortController();
  raw.once("close", () => closed.abort());
  return closed.signal;
}

/**
 * Streams `chunks` with backpressure, and disconnects a client that stalls. If the source fails, the
 * connection is destroyed, so that a partial response does not look complete.
 */
export async function sendChunks(
  reply: FastifyReply,
  type: string,
  chunks: AsyncIterable<Uint8Array>,
): Promise<void> {
  const { raw } = reply.header("content-type", type).header("x-accel-buffering", "no").hijack();
  raw.writeHead(200, reply.getHeaders() as OutgoingHttpHeaders).flushHeaders();
  try {
    for await (const chunk of chunks) await writeWithBackpressure(raw, chunk);
    raw.end();
  } catch (error) {
    const expected = raw.destroyed || error instanceof HostwaveError;
    if (!expected) reply.log.error({ err: error }, "stream failed");
    raw.destroy();
  }
}

export async function sendEvents(reply: FastifyReply, events: AsyncIterable<ServerEvent>): Promise<void> {
  let betweenEvents = true;
  async function* encodeEvents(): AsyncGenerator<Uint8Array> {
    for await (const { id, json } of events) {
      betweenEvents = false;
      yield Buffer.from(`${id === undefined ? "" : `id: ${id}\n`}data: ${json}\n\n`);
      betweenEvents = true;
    }
  }
  using _heartbeat = setInterval(() => betweenEvents && reply.raw.write(":\n\n"), HEARTBEAT_MILLIS);
  await sendChunks(reply, "text/event-stream", encodeEvents());
}

async function writeWithBackpressure(response: ServerResponse, bytes: Uint8Array): Promise<void> {
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    if (response.destroyed) throw new Error("The client has gone.");
    if (response.write(bytes.subarray(start, start + CHUNK_BYTES))) continue;
    await once(response, "drain", { signal: AbortSignal.timeout(STALL_MILLIS) }).catch(() =>
      response.destroy(),
    );
  }
}

/**
 * Starts `source`, and waits for its first item or until `deadline` settles. An invalid request therefore
 * throws before the response status has been sent. Returns undefined if the source is empty.
 */
export async function startStream<Item>(
  source: AsyncIterable<Item>,
  deadline?: Promise<unknown>,
): Promise<AsyncIterable<Item> | undefined> {
  const iterator = source[Symbol.asyncIterator]();
  const first = iterator.next();
  const early = await (deadline ? Promise.race([first, deadline.then(() => undefined)]) : first);
  if (early?.done) return undefined;
  return (async function* () {
    try {
      for (let next = await first; !next.done; next = await iterator.next()) yield next.value;
    } finally {
      await iterator.return?.();
    }
  })();
}
