import { ConnectError } from "./transport.ts";

// Constructors of authentication errors. Most are not retried, because sshd and fail2ban ban an address after
// repeated failures. `login` is user@address:port, and `remoteText` is the text that the server or proxy
// printed.

const MAX_QUOTE_LENGTH = 300;

/**
 * systemd and SysV init print these messages when they block logins during boot or shutdown, which is
 * temporary.
 */
const bootOrShutdownPattern = /system (is booting|is going down|bootup in progress)/i;

/** What PAM, sshd and the shells of disabled accounts print in place of running a command. */
const noShellPattern =
  /password has expired|password change required|account is currently not available|sftp connections only|please login as the user/i;

/** Returns the last `MAX_QUOTE_LENGTH` characters of `remoteText` as one line. */
export function toSingleLine(remoteText: string): string {
  return remoteText
    .replace(/[\p{Cc}\s]+/gu, " ")
    .trim()
    .slice(-MAX_QUOTE_LENGTH);
}

/** Returns one sentence that quotes `remoteText`, or none if it is blank. */
export function quoteRemoteText(remoteText: string): string[] {
  return toSingleLine(remoteText) ? [`Server message: "${toSingleLine(remoteText)}"`] : [];
}

/** Whether a prompt is for the account's password, and not for a code or for changing it. */
export function isPasswordPrompt(prompt: string): boolean {
  return /password/i.test(prompt) && !/one.time|(current|new) password/i.test(prompt);
}

export function createAuthFailedError(login: string, details: string[], remoteText = ""): ConnectError {
  if (bootOrShutdownPattern.test(remoteText)) return createHostNotReadyError(login, remoteText);
  const advice = "Check the user (-u), and the key (--private-key), the agent or the password (-k).";
  return createPermanentAuthError([
    `Permission denied: authentication failed for ${login}.`,
    ...details,
    ...quoteRemoteText(remoteText),
    advice,
  ]);
}

/**
 * sshd disconnects without an error when PAM rejects the account. A network failure at that point looks the
 * same.
 */
export function createLoginDisconnectError(login: string, remoteText: string): ConnectError {
  if (bootOrShutdownPattern.test(remoteText)) return createHostNotReadyError(login, remoteText);
  const message = [
    `Permission denied: the host hung up on the login of ${login}.`,
    ...quoteRemoteText(remoteText),
    "Check the account's expiry, /etc/nologin and PAM's access rules. The log of its sshd has the reason.",
  ];
  return new ConnectError("auth_failed", message.join(" "), toSingleLine(remoteText) ? "never" : "unsure");
}

/** `firstFactor` is the credential that the host accepted, and `requested` describes the second factor. */
export function createSecondFactorError(
  login: string,
  firstFactor: string,
  requested: string,
  remoteText = "",
): ConnectError {
  return createPermanentAuthError([
    `Permission denied: ${login} accepted ${firstFactor}, and then required a second factor that was not provided (${requested}).`,
    ...quoteRemoteText(remoteText),
    "Use -k for a password. A worker cannot answer a one-time code or a push notification, so exempt its account or address from the second factor.",
  ]);
}

/**
 * Returns an error for a shell that exited before it ran anything, if the exit appears to be intentional. A
 * status over 128 indicates a signal, except 254, with which sshd rejects a session.
 */
export function detectShellDenial(remoteText: string, exitStatus?: number): ConnectError | undefined {
  const isKnown = noShellPattern.test(remoteText);
  const hasExited = exitStatus !== undefined && (exitStatus <= 128 || exitStatus === 254);
  if (!isKnown && (!hasExited || bootOrShutdownPattern.test(remoteText))) return undefined;
  const message = [
    `The host accepted the login but gave it no shell${hasExited ? ` (exit status ${exitStatus})` : ""}.`,
    ...quoteRemoteText(remoteText),
    "Check the account's password age, shell and start-up files, /etc/nologin, and any ForceCommand.",
  ];
  return new ConnectError(
    "shell_denied",
    message.join(" "),
    isKnown || exitStatus === 254 ? "never" : "unsure",
  );
}

/** A ProxyCommand ended before the login. It is often ssh itself, logging in to a jump host. */
export function createProxyError(hostPort: string, remoteText: string): ConnectError {
  if (isRefusedLogin(remoteText)) {
    return new ConnectError(
      "proxy_failed",
      `The ProxyCommand's own login was refused: ${toSingleLine(remoteText)}`,
      "never",
    );
  }
  const isPermanent = /not found|administratively prohibited|bad configuration/i.test(remoteText);
  const isBusy = /kex_exchange_identification|banner exchange/.test(remoteText);
  const message = `The ProxyCommand for ${hostPort} ended before the login${remoteText ? `: ${toSingleLine(remoteText)}` : "."}`;
  return new ConnectError("proxy_failed", message, isPermanent ? "never" : isBusy ? "busy" : "later");
}

/** Whether this output of `ssh` reports an authentication failure or a host key failure. */
export function isRefusedLogin(remoteText: string): boolean {
  if (/permission denied|host key verification failed|too many authentication failures/i.test(remoteText))
    return true;
  if (
    bootOrShutdownPattern.test(remoteText) ||
    /kex_exchange_identification|banner exchange/.test(remoteText)
  )
    return false;
  // ssh prints a server's own text only after authentication has begun.
  return /\S\s+Connection closed by \S+ port \d+/.test(remoteText);
}

function createHostNotReadyError(login: string, remoteText: string): ConnectError {
  const message = [
    `The host is starting or stopping, and does not let ${login} in.`,
    ...quoteRemoteText(remoteText),
  ];
  return new ConnectError("host_not_ready", message.join(" "), "later");
}

function createPermanentAuthError(sentences: string[]): ConnectError {
  return new ConnectError("auth_failed", sentences.join(" "), "never");
}
