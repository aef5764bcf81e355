import { addAbortListener } from "node:events";
import type { Duplex } from "node:stream";
import ssh2 from "ssh2";
import type { ConnectAttempt } from "../connector/connector.ts";
import type { NameResolver } from "../dns/name-resolver.ts";
import { readKnownHostsFiles } from "../host-keys/policy.ts";
import { parsePublicKey } from "../host-keys/public-key.ts";
import { selectAlgorithms } from "./algorithms.ts";
import { Ssh2Connection } from "./connection.ts";
import { Handshake, type HostKeyRejection } from "./handshake.ts";
import { openProxySocket, openTcpSocket } from "./sockets.ts";

export async function connectWithSsh2(
  attempt: ConnectAttempt<Ssh2Connection>,
  resolver: NameResolver,
): Promise<Ssh2Connection> {
  const { hostKeys } = attempt.endpoint;
  const likelyTypes = readKnownHostsFiles(hostKeys).flatMap((file) => file.getLikelyKeyTypes(hostKeys.name));
  let outcome = await runHandshake(attempt, resolver, likelyTypes);
  // A host has keys of several types, and known_hosts may list a different type than the one that was
  // negotiated.
  if (!(outcome instanceof Ssh2Connection) && outcome.knownTypes.length > 0) {
    outcome = await runHandshake(attempt, resolver, outcome.knownTypes);
  }
  if (outcome instanceof Ssh2Connection) return outcome;
  throw outcome.error;
}

async function runHandshake(
  attempt: ConnectAttempt<Ssh2Connection>,
  resolver: NameResolver,
  keyTypes: string[],
): Promise<Ssh2Connection | HostKeyRejection> {
  const { endpoint, signal } = attempt;
  const socket = await openSocket(attempt, resolver);
  const client = new ssh2.Client();
  const handshake = new Handshake(attempt);
  let connection: Ssh2Connection | undefined;
  try {
    socket.on("error", () => {});
    signal.throwIfAborted();
    using _listener = addAbortListener(signal, () => handshake.fail(signal.reason));
    client
      .on("error", (error) => handshake.onError(error))
      .on("close", () => handshake.onClose())
      .on("banner", (text) => handshake.onBanner(text))
      .on("change password", () => handshake.onPasswordExpired())
      .on("ready", () => {
        disableHostKeyProofs(client);
        connection = new Ssh2Connection(client, socket, handshake.fingerprint, endpoint);
        handshake.succeed(connection);
      });
    client.connect({
      sock: socket,
      username: endpoint.user,
      algorithms: selectAlgorithms(endpoint.settings, keyTypes),
      hostVerifier: (blob: Buffer) => handshake.verify(parsePublicKey(blob)),
      authHandler: handshake.authenticate,
      agent: endpoint.forwardAgent,
      readyTimeout: 0,
      keepaliveInterval: endpoint.keepalive.interval * 1000,
      keepaliveCountMax: endpoint.keepalive.count,
    });
    // Only now that ssh2 has paused the stream can we listen without taking its first bytes.
    socket.once("data", (bytes) => handshake.onResponse(bytes));
    return await handshake.outcome;
  } finally {
    if (!connection) socket.destroy();
  }
}

/**
 * After a login, ssh2 has OpenSSH sign with each of its host keys, and checks the signatures. That costs both
 * sides milliseconds, and we update no known_hosts file with the keys. ssh2 has no option for it, but asks
 * this only of a server that it takes for OpenSSH.
 */
function disableHostKeyProofs(client: ssh2.Client): void {
  Object.assign(client, { _remoteVer: "" });
}

function openSocket(
  attempt: ConnectAttempt<Ssh2Connection>,
  resolver: NameResolver,
): Duplex | Promise<Duplex> {
  const { endpoint, jump, signal } = attempt;
  if (jump) return jump.openTunnel(endpoint, signal);
  return endpoint.proxyCommand
    ? openProxySocket(endpoint.proxyCommand, endpoint)
    : openTcpSocket(attempt, resolver);
}
