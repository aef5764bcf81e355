import { once } from "node:events";
import { type AddressInfo, connect } from "node:net";
import Fastify, { type FastifyReply } from "fastify";
import { expect, onTestFinished, test } from "vitest";
import { sendChunks, sendEvents } from "./stream.ts";

async function startServer(respond: (reply: FastifyReply) => Promise<void>): Promise<number> {
  const app = Fastify({ forceCloseConnections: true }).get("/", (_, reply) => respond(reply));
  onTestFinished(() => app.close());
  await app.listen({ host: "127.0.0.1", port: 0 });
  return (app.server.address() as AddressInfo).port;
}

test("a client that stops reading is dropped, and its source is not read ahead", async () => {
  const megabyte = "x".repeat(2 ** 20);
  let megabytes = 0;
  let released = (): void => {};
  const release = new Promise<void>((resolve) => (released = resolve));
  async function* generateForever(): AsyncGenerator<{ json: string }> {
    try {
      for (; ; megabytes++) yield { json: megabyte };
    } finally {
      released();
    }
  }
  const client = connect(await startServer((reply) => sendEvents(reply, generateForever())), "127.0.0.1");
  client.write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");

  await release;

  // The kernel's socket buffers hold this much.
  expect(megabytes).toBeLessThan(50);
  await once(client.resume(), "close");
});

test("a source that fails midway does not look complete", async () => {
  async function* generateThenFail(): AsyncGenerator<Uint8Array> {
    yield Buffer.from("half");
    throw new Error("broken");
  }
  const port = await startServer((reply) => sendChunks(reply, "text/plain", generateThenFail()));
  await expect(fetch(`http://127.0.0.1:${port}`).then((response) => response.text())).rejects.toThrow();
});
