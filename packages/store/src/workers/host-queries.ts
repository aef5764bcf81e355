import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { getErrorMessage, HostwaveError } from "#core/errors";
import type { Backend } from "../backend/backend.ts";
import type { Connection } from "../redis/connection.ts";

// A host query is a request that a worker sends to a host on behalf of a controller, such as for a range of
// output. Queries use Redis lists, which unlike channels need no separate ACL rule.

const QUERY_FORMAT = 1;
const LIFETIME_SECONDS = 60;
const BLOCK_SECONDS = 5;
const RETRY_MILLIS = 500;

interface Envelope {
  v: number;
  replyTo: string;
  id: number;
  sealed: string;
}

type Reply = { id: number; answer?: unknown; error?: { code: string; message: string } };

/** Calls `onItem` for each item of the list at `key` as it arrives, until `isOpen` returns false. */
async function consumeList(
  connection: Connection,
  key: string,
  isOpen: () => boolean,
  onItem: (item: string) => void,
): Promise<void> {
  while (isOpen()) {
    try {
      const popped = await connection.use((client) => client.blpop(key, BLOCK_SECONDS));
      if (popped) onItem(popped[1]);
    } catch {
      if (isOpen()) await sleep(RETRY_MILLIS, undefined, { ref: false });
    }
  }
}

async function pushMessage({ connection }: Backend, key: string, message: Envelope | Reply): Promise<void> {
  await connection.use((client) =>
    client.multi().rpush(key, JSON.stringify(message)).expire(key, LIFETIME_SECONDS).exec(),
  );
}

/** The controller's side, which sends queries and waits for their responses. */
export class QueryClient {
  readonly #backend: Backend;
  readonly #address = randomUUID();
  readonly #pendingQueries = new Map<number, (reply: Reply) => void>();
  #replyConnection: Connection | undefined;
  #nextId = 0;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** A dead worker never responds, so `signal` must provide a timeout. */
  async sendQuery(worker: string, query: unknown, signal: AbortSignal): Promise<unknown> {
    signal.throwIfAborted();
    this.#listen();
    const { keys, codec } = this.#backend;
    const id = this.#nextId++;
    const sealed = codec.hostQuery.encrypt(query, worker, this.#address);
    let onAbort = (): void => {};
    try {
      const { answer, error } = await new Promise<Reply>((resolve, reject) => {
        onAbort = () => reject(signal.reason);
        signal.addEventListener("abort", onAbort);
        this.#pendingQueries.set(id, resolve);
        pushMessage(this.#backend, keys.worker(worker, "host-queries"), {
          v: QUERY_FORMAT,
          replyTo: this.#address,
          id,
          sealed,
        }).catch(reject);
      });
      if (error) throw new HostwaveError(error.code, error.message);
      return answer;
    } finally {
      signal.removeEventListener("abort", onAbort);
      this.#pendingQueries.delete(id);
    }
  }

  close(): void {
    this.#replyConnection?.close();
    this.#replyConnection = undefined;
  }

  #listen(): void {
    if (this.#replyConnection) return;
    const connection = this.#backend.connection.fork();
    this.#replyConnection = connection;
    void consumeList(
      connection,
      this.#backend.keys.of(`replies:${this.#address}`),
      () => this.#replyConnection === connection,
      (item) => {
        const reply: Reply = JSON.parse(item);
        this.#pendingQueries.get(reply.id)?.(reply);
      },
    );
  }
}

/** The worker's side, which answers queries. Returns a function that stops it. */
export function serveHostQueries(
  backend: Backend,
  worker: string,
  handle: (query: unknown) => Promise<unknown>,
): () => void {
  const { keys, codec } = backend;
  const connection = backend.connection.fork();
  let isOpen = true;

  async function handleItem(item: string): Promise<void> {
    const { v, replyTo, id, sealed }: Envelope = JSON.parse(item);
    const reply: Reply = { id };
    try {
      if (v !== QUERY_FORMAT)
        throw new HostwaveError("version_mismatch", "the worker is of another version. Upgrade it.");
      reply.answer = await handle(codec.hostQuery.decrypt(sealed, worker, replyTo));
    } catch (error) {
      reply.error = {
        code: error instanceof HostwaveError ? error.code : "internal_error",
        message: getErrorMessage(error),
      };
    }
    // A controller that gets no response retries with another worker.
    if (isOpen) await pushMessage(backend, keys.of(`replies:${replyTo}`), reply);
  }

  void consumeList(
    connection,
    keys.worker(worker, "host-queries"),
    () => isOpen,
    (item) => void handleItem(item).catch(() => {}),
  );
  return () => {
    isOpen = false;
    connection.close();
  };
}
