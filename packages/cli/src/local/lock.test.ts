import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { acquireLock, connectToLockHolder } from "./lock.ts";

function createDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "hostwave-lock-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

async function tryAcquireLock(directory) {
  const server = createServer((socket) => socket.destroy());
  const die = () => new Promise((resolve) => server.close(resolve));
  onTestFinished(() => void die());
  const lock = await acquireLock(directory, server);
  if (!lock) await die();
  return lock && { ...lock, die };
}

test("exactly one of many contenders gets the lock, again after each holder dies, and stale locks are cleared", async () => {
  const directory = createDirectory();
  for (let round = 1; round <= 5; round++) {
    const holders = (await Promise.all(Array.from({ length: 12 }, () => tryAcquireLock(directory)))).filter(
      Boolean,
    );
    expect(holders).toHaveLength(1);
    expect(await connectToLockHolder(directory)).toMatchObject({ pid: process.pid });
    await holders[0].die();
    expect(await connectToLockHolder(directory)).toBeUndefined();
  }
  expect(readdirSync(directory)).toEqual(["lock.5"]);
});

test("the holder detects that its directory was removed", async () => {
  const directory = createDirectory();
  const lock = await tryAcquireLock(directory);
  expect(lock.isHeld()).toBe(true);
  rmSync(directory, { recursive: true });
  expect(lock.isHeld()).toBe(false);
});
