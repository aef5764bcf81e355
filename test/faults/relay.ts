import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { waitUntil } from "../fleet/wait-until.ts";

type Direction = "up" | "down";

interface RelayedConnection {
  clientSocket: Socket;
  serverSocket: Socket;
  /** What was sent while that direction was held. */
  held: Partial<Record<Direction, Buffer[]>>;
}

/** A loopback TCP proxy, with which a test can delay or drop traffic at a chosen point. */
export class Relay implements AsyncDisposable {
  port = 0;
  readonly #target: number;
  readonly #connections = new Set<RelayedConnection>();
  readonly #server = createServer({ noDelay: true }, (clientSocket) => this.#accept(clientSocket));
  #breakpoint: { text: string; direction: Direction; onHit(): void } | undefined;

  private constructor(target: number) {
    this.#target = target;
  }

  static async to(target: number): Promise<Relay> {
    const relay = new Relay(target);
    await relay.listen();
    return relay;
  }

  /** Buffers the traffic of the open connections in `directions`. New connections are unaffected. */
  hold(...directions: Direction[]): void {
    for (const { held } of this.#connections) for (const direction of directions) held[direction] ??= [];
  }

  /** Holds a connection from the first chunk that contains `text`, and resolves when that chunk arrives. */
  holdAt(text: string, direction: Direction = "up"): Promise<void> {
    return new Promise((onHit) => {
      this.#breakpoint = { text, direction, onHit };
    });
  }

  /** Delivers the buffered traffic, and stops holding it. */
  release(...directions: Direction[]): void {
    for (const connection of this.#connections) {
      for (const direction of directions) {
        const chunks = connection.held[direction] ?? [];
        connection.held[direction] = undefined;
        for (const chunk of chunks) this.#forward(connection, direction, chunk);
      }
    }
  }

  /** Delivers the held requests, and resolves when the server has responded to them. */
  async deliverLate(): Promise<void> {
    const late = [...this.#connections].filter(({ held }) => held.up?.length);
    if (late.length === 0) throw new Error("no request is being held");
    for (const { held } of late) held.down = [];
    this.release("up");
    await waitUntil(() => late.every(({ held }) => held.down?.length));
  }

  /** Whether any bytes are buffered in `direction`. */
  holds(direction: Direction): boolean {
    return [...this.#connections].some(({ held }) => held[direction]?.length);
  }

  /** Ends every connection. What was held is lost. */
  cut(): void {
    for (const connection of this.#connections) this.#closeConnection(connection);
  }

  /** Ends every connection, and refuses new ones until `listen`. */
  async refuse(): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.cut();
    await closed;
  }

  async listen(): Promise<void> {
    await once(this.#server.listen(this.port, "127.0.0.1"), "listening");
    this.port = (this.#server.address() as AddressInfo).port;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.refuse();
  }

  #accept(clientSocket: Socket): void {
    const serverSocket = connect({ port: this.#target, host: "127.0.0.1", noDelay: true });
    const connection: RelayedConnection = { clientSocket, serverSocket, held: {} };
    this.#connections.add(connection);
    clientSocket.on("data", (chunk: Buffer) => this.#forward(connection, "up", chunk));
    serverSocket.on("data", (chunk: Buffer) => this.#forward(connection, "down", chunk));
    // A held direction does not propagate the end of the connection either.
    clientSocket
      .on("error", () => {})
      .on("close", () => connection.held.up || this.#closeConnection(connection));
    serverSocket
      .on("error", () => {})
      .on("close", () => connection.held.down || this.#closeConnection(connection));
  }

  #forward(connection: RelayedConnection, direction: Direction, chunk: Buffer): void {
    if (this.#breakpoint?.direction === direction && chunk.includes(this.#breakpoint.text)) {
      connection.held[direction] ??= [];
      this.#breakpoint.onHit();
      this.#breakpoint = undefined;
    }
    const held = connection.held[direction];
    if (held) held.push(chunk);
    else (direction === "up" ? connection.serverSocket : connection.clientSocket).write(chunk);
  }

  #closeConnection(connection: RelayedConnection): void {
    this.#connections.delete(connection);
    connection.clientSocket.destroy();
    connection.serverSocket.destroy();
  }
}
