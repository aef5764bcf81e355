// One daemon owns a stack. The lock is the highest-numbered link `lock.N`, which points at that
// daemon's socket. It is held exactly as long as the socket accepts connections, so the kernel frees it
// when the daemon dies, and no pid is ever trusted. A stale lock is never removed to be taken, which
// would race: a new daemon makes the link N + 1 instead, which only one process can do.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import type { Server, Socket } from "node:net";
import { join } from "node:path";
import { connectSocket } from "./socket.ts";
import { ensureShortPath } from "./state-directory.ts";

export interface Lock {
  /** False once the stack directory has been removed or replaced. */
  isHeld(): boolean;
}

/** Connects to the holder of the lock, if it is alive. */
export async function connectToLockHolder(
  directory: string,
): Promise<{ socket: Socket; pid: number } | undefined> {
  const name = readSocketName(directory, getHighestLockNumber(directory));
  const socket = name && (await connectSocket(join(ensureShortPath(directory), name)));
  return socket ? { socket, pid: Number.parseInt(name, 10) } : undefined;
}

/** Makes `server` listen, and holds the lock for as long as it does. Returns undefined if another daemon holds it. */
export async function acquireLock(directory: string, server: Server): Promise<Lock | undefined> {
  const name = `${process.pid}-${randomBytes(4).toString("hex")}.sock`;
  await once(server.listen(join(ensureShortPath(directory), name)), "listening");
  for (;;) {
    const last = getHighestLockNumber(directory);
    const lastName = readSocketName(directory, last);
    const holder = lastName && (await connectSocket(join(ensureShortPath(directory), lastName)));
    if (holder) {
      holder.destroy();
      return undefined;
    }
    // A slow process can make a link that a later holder has already removed, so it checks again.
    if (tryLink(directory, last + 1, name) && getHighestLockNumber(directory) === last + 1) {
      removeLocksBelow(directory, last + 1);
      return { isHeld: () => readSocketName(directory, last + 1) === name };
    }
  }
}

function tryLink(directory: string, number: number, name: string): boolean {
  try {
    symlinkSync(name, join(directory, `lock.${number}`));
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

function removeLocksBelow(directory: string, limit: number): void {
  for (const number of listLockNumbers(directory).filter((each) => each < limit)) {
    const name = readSocketName(directory, number);
    // A slow process's link can point at a socket that is still in use, ours included.
    if (name && name !== readSocketName(directory, limit)) rmSync(join(directory, name), { force: true });
    rmSync(join(directory, `lock.${number}`), { force: true });
  }
}

function listLockNumbers(directory: string): number[] {
  return readdirSync(directory)
    .filter((name) => /^lock\.\d+$/.test(name))
    .map((name) => Number(name.slice("lock.".length)));
}

function getHighestLockNumber(directory: string): number {
  return Math.max(0, ...listLockNumbers(directory));
}

function readSocketName(directory: string, number: number): string | undefined {
  try {
    return readlinkSync(join(directory, `lock.${number}`));
  } catch {
    return undefined;
  }
}
