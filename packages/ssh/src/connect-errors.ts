import { getErrorMessage } from "#core/errors";
import { quoteRemoteText } from "./login-errors.ts";
import { ConnectError } from "./transport.ts";

// Constructors of connection errors. Authentication errors are in login-errors.ts.
// `hostPort` is an address with its port.

export function createSettingError(location: string, reason: string): ConnectError {
  return new ConnectError("bad_ssh_setting", `${location}: ${reason}`, "never");
}

export function createUnreadableFileError(path: string, reason: string): ConnectError {
  return new ConnectError("file_unreadable", `The worker cannot read ${path}: ${reason}.`, "never");
}

export function createLocalNotAllowedError(feature: string): ConnectError {
  const message = `${feature} could run something on the worker's own machine. Start the worker with --allow-local to permit that.`;
  return new ConnectError("local_not_allowed", message, "never");
}

export function createNeedsOpensshError(feature: string): ConnectError {
  const message = `The ssh2 transport does not support ${feature}. Use -c openssh, or omit -c to select the transport automatically.`;
  return new ConnectError("needs_openssh", message, "never");
}

export function createOpensshMissingError(program: string): ConnectError {
  const message = `The worker cannot run ${program}. Install the OpenSSH client there, or correct ansible_ssh_executable.`;
  return new ConnectError("openssh_missing", message, "never");
}

export function createKeyFileError(
  path: string,
  reason: "missing" | "invalid" | "locked" | "wrong-passphrase",
): ConnectError {
  const unlock = "Add it to the agent with ssh-add, or set ansible_ssh_private_key_passphrase.";
  const [code, text] = {
    missing: [
      "key_missing",
      "does not exist on the worker, or is in a directory that the worker cannot access. Key files are read on the worker.",
    ],
    invalid: ["key_invalid", "is not a private key, nor the public half of a key in the agent."],
    locked: ["key_encrypted", `is encrypted. ${unlock}`],
    "wrong-passphrase": ["key_encrypted", `does not open with this passphrase. ${unlock}`],
  }[reason] as [string, string];
  return new ConnectError(code, `The key file ${path} ${text}`, "never");
}

export function createAgentUnresponsiveError(socket: string): ConnectError {
  return new ConnectError("auth_failed", `The SSH agent at ${socket} does not answer.`, "never");
}

export function createAgentTimeoutError(login: string): ConnectError {
  const message = `The SSH agent did not sign for ${login} in time. It may be waiting for a touch or a confirmation.`;
  return new ConnectError("auth_failed", message, "never");
}

export function createHostKeyUnknownError(name: string, key: string, files: readonly string[]): ConnectError {
  const message = `The host key of ${name} is not in ${files[0] ?? "any known_hosts file"} (${key}). Add the key, or pass --host-key-checking accept-new.`;
  return new ConnectError("host_key_unknown", message, "never");
}

export function createHostKeyChangedError(name: string, key: string, source: string): ConnectError {
  const message = `The host key of ${name} has changed: it is now ${key}, which is not the key ${source}. Someone may be intercepting the connection. If the host was rebuilt, put its new key in known_hosts in place of the old one.`;
  return new ConnectError("host_key_changed", message, "never");
}

export function createHostKeyRevokedError(name: string, key: string, location: string): ConnectError {
  const message = `The host key of ${name} (${key}) is revoked in ${location}. Give the host a new key.`;
  return new ConnectError("host_key_revoked", message, "never");
}

export function createNoCommonAlgorithmError(hostPort: string, detail: string): ConnectError {
  const message = `No algorithm in common with ${hostPort} (${detail}). Allow one of the host's algorithms in the SSH config. Some need -c openssh, and a recent OpenSSH on the worker.`;
  return new ConnectError("no_common_algorithm", message, "never");
}

export function createConnectTimeoutError(
  hostPort: string,
  seconds: number,
  hasResponded: boolean,
): ConnectError {
  const outcome = hasResponded ? "answered, but did not finish the login" : "did not answer";
  const message = `Connection timed out: ${hostPort} ${outcome} within ${seconds} s. Check that it is up, or wait longer with -T.`;
  return new ConnectError("connect_timeout", message, "later");
}

export function createLookupTimeoutError(hostPort: string, seconds: number): ConnectError {
  const message = `Could not resolve the name of ${hostPort} within ${seconds} s. Check the worker's DNS servers, or set ansible_host.`;
  return new ConnectError("name_not_resolved", message, "later");
}

export function createHandshakeDroppedError(hostPort: string, remoteText = ""): ConnectError {
  const message = [
    `${hostPort} closed the connection before the login.`,
    ...quoteRemoteText(remoteText),
    "Its sshd may be past MaxStartups, or may be blocking the worker (PerSourcePenalties, fail2ban).",
  ];
  return new ConnectError("handshake_dropped", message.join(" "), "busy");
}

/** Key exchange succeeded, so the host is up and its sshd is blocked during authentication. */
export function createLoginTimeoutError(login: string, seconds: number, remoteText: string): ConnectError {
  const message = [
    `Connection timed out: the host did not finish the login of ${login} within ${seconds} s.`,
    ...quoteRemoteText(remoteText),
    "PAM may be waiting for a second factor that nobody answers, or for a slow directory service. To wait longer, raise -T and, under OpenSSH, ServerAliveCountMax.",
  ];
  return new ConnectError("connect_timeout", message.join(" "), "later");
}

export function createHandshakeFailedError(hostPort: string, detail: string): ConnectError {
  const message = `The SSH handshake with ${hostPort} failed: ${detail}. Check that this is the port of its sshd.`;
  return new ConnectError("handshake_failed", message, "later");
}

export function createForwardingRefusedError(hostPort: string): ConnectError {
  const message = `The jump host refuses to forward to ${hostPort}. Check AllowTcpForwarding and PermitOpen in its sshd_config.`;
  return new ConnectError("forwarding_refused", message, "never");
}

export function createTunnelError(jumpHostPort: string, hostPort: string): ConnectError {
  const message = `The jump host ${jumpHostPort} could not connect to ${hostPort}. Check that the host is up, and that the jump host allows forwarding.`;
  return new ConnectError("connection_failed", message, "later");
}

export function wrapJumpHostError(name: string, error: unknown): unknown {
  if (!(error instanceof ConnectError)) return error;
  return new ConnectError(error.code, `At the jump host ${name}: ${error.message}`, error.retry);
}

export function createConnectionLostError(hostPort: string): ConnectError {
  return new ConnectError("connection_lost", `The connection to ${hostPort} was lost.`, "later");
}

export function createSessionRefusedError(hostPort: string, detail: string): ConnectError {
  const message = `${hostPort} accepted the login but opened no session (${detail}). Check MaxSessions and ChrootDirectory in its sshd_config.`;
  return new ConnectError("session_refused", message, "later");
}

/** Classifies `error` by its errno, or by the equivalent text from OpenSSH or a jump host. */
export function classifyNetworkError(error: unknown, hostPort: string): ConnectError {
  // A name with several addresses fails with an AggregateError, which has a code but no message.
  const text = `${(error as NodeJS.ErrnoException).code ?? ""} ${getErrorMessage(error)}`.trim();
  const createRetryableError = (code: string, message: string): ConnectError =>
    new ConnectError(code, message, "later");
  if (/ECONNREFUSED|connection refused/i.test(text)) {
    return createRetryableError(
      "connection_refused",
      `Connection refused by ${hostPort}. Check the port, and that sshd is running.`,
    );
  }
  if (/ENOTFOUND|EAI_|could not resolve|not known|name resolution|no address associated/i.test(text)) {
    return createRetryableError(
      "name_not_resolved",
      `Could not resolve the name of ${hostPort}. Check it, or set ansible_host.`,
    );
  }
  if (/E(HOST|NET)(UNREACH|DOWN)|no route to host|is unreachable/i.test(text)) {
    return createRetryableError(
      "no_route",
      `There is no route to ${hostPort}. Check the address and the worker's network.`,
    );
  }
  if (/ETIMEDOUT|timed out/i.test(text)) {
    return createRetryableError(
      "connect_timeout",
      `Connection timed out: ${hostPort} did not answer. Check that it is up.`,
    );
  }
  if (/E[MN]FILE/.test(text)) {
    return new ConnectError(
      "too_many_files",
      "The worker is out of file descriptors. Raise its ulimit -n.",
      "busy",
    );
  }
  if (/ECONNRESET|EPIPE|connection (reset|closed)|broken pipe/i.test(text))
    return createHandshakeDroppedError(hostPort);
  return createRetryableError("connection_failed", `Could not connect to ${hostPort}: ${text}`);
}
