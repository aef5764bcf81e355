import { createHash } from "node:crypto";
import { chmodSync, lstatSync, mkdirSync, rmSync, statfsSync, symlinkSync, writeFileSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import envPaths from "env-paths";
import { getErrorMessage, HostwaveError } from "#core/errors";

/** A socket path is limited to 103 bytes on macOS and 107 on Linux. The remainder fits the longest socket name. */
const MAX_SOCKET_DIRECTORY_BYTES = 75;

const MIN_FREE_BYTES = 256 * 1024;

/** NFS, SMB2, CIFS, Lustre, GPFS and Ceph, as Linux's statfs numbers them. */
const networkFileSystems = new Set([0x6969, 0xfe534d42, 0xff534d42, 0x0bd00bd0, 0x47504653, 0x00c36400]);

/** Returns the directory for the sockets, secret, logs and data of the stack for `prefix`. It may not exist yet. */
export function getStackDirectory(prefix: string, env: NodeJS.ProcessEnv): string {
  const home = resolve(env.HOSTWAVE_HOME || envPaths("hostwave", { suffix: "" }).data);
  // Machines that share a home cannot see each other's sockets, and would write to one append-only file.
  const machine = isOnNetworkFileSystem(home) ? `@${hostname()}` : "";
  return join(home, `stack-${encodeURIComponent(prefix)}${machine}`);
}

function isOnNetworkFileSystem(path: string): boolean {
  try {
    return networkFileSystems.has(statfsSync(path).type);
  } catch {
    return path !== "/" && isOnNetworkFileSystem(resolve(path, ".."));
  }
}

/** Creates `directory` with mode 0700, because access to its sockets allows running commands as this user. */
export function ensurePrivateDirectory(directory: string): void {
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const stats = lstatSync(directory);
    if (!stats.isDirectory()) throw new Error("it is a symbolic link");
    if (stats.uid !== process.getuid?.()) throw new Error("it belongs to another user");
    if (stats.mode & 0o077) chmodSync(directory, 0o700);
  } catch (cause) {
    throw new HostwaveError(
      "local_stack_folder",
      `The local stack cannot use ${directory}: ${getErrorMessage(cause)}. Set HOSTWAVE_HOME to a directory that you own.`,
      { cause },
    );
  }
}

/** Throws if the disk is full, since Redis exits on its first failed write. A test write also detects quotas. */
export function checkFreeSpace(directory: string): void {
  const probe = join(directory, "probe");
  try {
    writeFileSync(probe, Buffer.alloc(MIN_FREE_BYTES));
  } catch (cause) {
    throw new HostwaveError(
      "local_stack_full",
      `The local stack cannot write to ${directory}: ${getErrorMessage(cause)}. Free some space there, and its runs will continue.`,
      { cause },
    );
  } finally {
    rmSync(probe, { force: true });
  }
}

/**
 * Returns a path to `directory` that is short enough for the sockets in it. A long path gets a symbolic link in the
 * temporary directory. The sockets do not move, so a deleted link is simply recreated.
 */
export function ensureShortPath(directory: string): string {
  if (isShortEnough(directory)) return directory;
  const digest = createHash("sha256").update(directory).digest("base64url").slice(0, 11);
  const name = join(`hostwave-${process.getuid?.()}`, digest);
  const link = [join(tmpdir(), name)].find(isShortEnough) ?? join("/tmp", name);
  ensurePrivateDirectory(resolve(link, ".."));
  try {
    symlinkSync(directory, link);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  return link;
}

function isShortEnough(directory: string): boolean {
  return Buffer.byteLength(directory) <= MAX_SOCKET_DIRECTORY_BYTES;
}
