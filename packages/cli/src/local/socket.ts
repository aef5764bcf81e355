import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** Connects to a Unix socket, or returns nothing when no live process listens on it. */
export async function connectSocket(path: string): Promise<Socket | undefined> {
  for (;;) {
    // Errors are ignored, because readers detect a broken connection by its `close` event.
    const socket = connect(path).on("error", () => {});
    try {
      await once(socket, "connect");
      return socket;
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "ENOENT" || code === "ECONNREFUSED") return undefined;
      // The listener's backlog is full, or it closed just now.
      if (code !== "EAGAIN" && code !== "ECONNRESET") throw error;
      await sleep(20);
    }
  }
}

/** Reads until the text so far matches `end`. Returns nothing if the socket closes first. */
export function readUntil(socket: Socket, end: RegExp): Promise<string | undefined> {
  if (socket.destroyed) return Promise.resolve(undefined);
  return new Promise((resolve) => {
    let text = "";
    const finish = (result: string | undefined): void => {
      socket.off("data", onData).off("close", onClose);
      resolve(result);
    };
    const onData = (chunk: string): void => {
      text += chunk;
      if (end.test(text)) finish(text);
    };
    const onClose = (): void => finish(undefined);
    socket.setEncoding("utf8").on("data", onData).on("close", onClose);
  });
}

export async function waitForClose(socket: Socket): Promise<void> {
  if (!socket.destroyed) await new Promise((resolve) => socket.resume().once("close", resolve));
}
