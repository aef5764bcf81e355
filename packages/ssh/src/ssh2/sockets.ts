import { spawn } from "node:child_process";
import type { LookupAddress } from "node:dns";
import { once } from "node:events";
import { connect, isIP, type LookupFunction } from "node:net";
import { Duplex } from "node:stream";
import { classifyNetworkError, createLookupTimeoutError } from "../connect-errors.ts";
import type { ConnectAttempt } from "../connector/connector.ts";
import type { NameResolver } from "../dns/name-resolver.ts";
import type { Endpoint } from "../endpoint/endpoint.ts";
import { getSpawnOptions } from "../local-environment.ts";
import { createProxyError } from "../login-errors.ts";

const MAX_STDERR_LENGTH = 1000;

/** A socket that is still connecting. */
export async function openTcpSocket(
  attempt: ConnectAttempt<unknown>,
  resolver: NameResolver,
): Promise<Duplex> {
  const { host, port, hostPort, settings, timeout } = attempt.endpoint;
  const family = settings.getChoice("addressfamily", { any: 0, inet: 4, inet6: 6 }) ?? 0;
  const options = { host, port, family, localAddress: settings.getString("bindaddress"), noDelay: true };
  if (isIP(host)) return connect(options);

  const resolving = resolver.resolveName({ host, family, timeoutMillis: timeout * 1000 }, attempt.signal);
  const addresses = await attempt.suspendTimeout(resolving).catch((error) => {
    attempt.signal.throwIfAborted();
    throw error.name === "TimeoutError"
      ? createLookupTimeoutError(hostPort, timeout)
      : classifyNetworkError(error, hostPort);
  });
  const [first] = addresses as [LookupAddress];
  // Defer the callback, so that the caller can add an error listener to the socket first.
  const lookup: LookupFunction = (_host, { all }, callback) =>
    void setImmediate(callback, null, all ? addresses : first.address, first.family);
  return connect({ ...options, lookup });
}

/**
 * Returns the stdin and stdout of a ProxyCommand as one stream. If the command exits, the stream fails with
 * its stderr.
 */
export async function openProxySocket(command: string, { hostPort, config }: Endpoint): Promise<Duplex> {
  const child = spawn("/bin/sh", ["-c", command], getSpawnOptions(config.local));
  await once(child, "spawn").catch((error) => Promise.reject(classifyNetworkError(error, hostPort)));
  let stderrText = "";
  let hasExited = false;
  const socket = new Duplex({
    read: () => void child.stdout.resume(),
    write: (chunk, _encoding, done) => void child.stdin.write(chunk, () => done()),
    destroy(error, done) {
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
      // The process group ID cannot be reused while the shell is alive.
      if (!hasExited && child.pid) killProcessGroup(child.pid);
      done(error);
    },
  });
  const fail = (): void => void socket.destroy(createProxyError(hostPort, stderrText));
  child.stdin.on("error", () => {});
  child.stdout.on("data", (chunk) => socket.push(chunk) || child.stdout.pause());
  child.stderr.on("data", (chunk) => {
    stderrText = (stderrText + chunk).slice(-MAX_STDERR_LENGTH);
  });
  child.once("exit", () => {
    hasExited = true;
  });
  child.once("close", fail);
  // A daemon that the command started, such as a ControlPersist master, may keep stderr open.
  child.stdout.once("end", () => setTimeout(fail, 200).unref());
  return socket;
}

function killProcessGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGTERM");
  } catch {
    // The group has already exited.
  }
}
