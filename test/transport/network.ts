import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/**
 * Starts a loopback server that closes when the test ends. By default it accepts connections and sends
 * nothing.
 */
export async function startTcpServer(serve: (socket: Socket) => void = () => {}) {
  const sockets: Socket[] = [];
  const server = createServer((socket) => {
    sockets.push(socket.on("error", () => {}));
    serve(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { address: "127.0.0.1", port: (server.address() as AddressInfo).port, sockets };
}

/** Passes connections on to a port until it is frozen, after which they stay open and carry nothing. */
export async function startRelay(port: number) {
  let isFrozen = false;
  const server = await startTcpServer((near) => {
    const far = connect(port, "127.0.0.1").on("error", () => {});
    near.on("data", (chunk) => isFrozen || far.write(chunk)).on("close", () => far.destroy());
    far.on("data", (chunk) => isFrozen || near.write(chunk)).on("close", () => isFrozen || near.end());
  });
  function freeze() {
    isFrozen = true;
  }
  return { port: server.port, freeze };
}
