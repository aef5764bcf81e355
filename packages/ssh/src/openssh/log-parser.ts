import {
  classifyNetworkError,
  createHostKeyChangedError,
  createHostKeyRevokedError,
  createHostKeyUnknownError,
  createLoginTimeoutError,
  createNoCommonAlgorithmError,
  createOpensshMissingError,
  createSettingError,
  createTunnelError,
} from "../connect-errors.ts";
import type { Endpoint } from "../endpoint/endpoint.ts";
import {
  createAuthFailedError,
  createLoginDisconnectError,
  createProxyError,
  createSecondFactorError,
} from "../login-errors.ts";
import type { ConnectError } from "../transport.ts";

export type LoginPhase = "answered" | "key-exchanged" | "logged-in";

const MAX_RETAINED_LINES = 40;
const MAX_LINE_LENGTH = 500;

const clientErrorPattern = /^(Load key|ssh_askpass|sign_and_send_pubkey)/;
const disconnectPattern =
  /^(Connection (closed by|reset by|to .* timed out)|Disconnected from)|Permission denied( \(|, please)|Too many authentication/;

/** The lines that ssh logs when its ProxyCommand exits. They would be misread as a MaxStartups drop. */
const closedPipePattern =
  /(kex_exchange_identification: (Connection closed|write).*\n?)?(.*UNKNOWN port.*)?$/;

/** Parses the log of `ssh` during login, because its exit code does not identify the error. */
export class OpensshLogParser {
  fingerprint: string | undefined;
  /** The credential that the host accepted as a first factor. */
  accepted: string | undefined;
  /**
   * The server's messages since authentication began or, once a method has been tried, since the first
   * method.
   */
  remoteText: string | undefined;
  readonly #endpoint: Endpoint;
  readonly #login: string;
  #lines: string[] = [];
  #partial = "";
  #hasResponded = false;
  /** The authentication method in progress. */
  #method: string | undefined;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.#login = `${endpoint.user}@${endpoint.hostPort}`;
  }

  read(chunk: string): LoginPhase[] {
    const lines = (this.#partial + chunk).split(/\r*\n/);
    this.#partial = (lines.pop() ?? "").slice(0, MAX_LINE_LENGTH);
    return lines.flatMap((line) => this.#readLine(line.slice(0, MAX_LINE_LENGTH)) ?? []);
  }

  createTimeoutError(seconds: number): ConnectError {
    return (
      this.#getSecondFactorError() ?? createLoginTimeoutError(this.#login, seconds, this.remoteText ?? "")
    );
  }

  createExitError(program: string, exitCode: number | null): ConnectError {
    const endpoint = this.#endpoint;
    const { hostPort, hostKeys } = endpoint;
    const lines = [...this.#lines, this.#partial].filter(Boolean);
    const text = lines.join("\n");
    const key = this.fingerprint ?? "an unknown key";
    const findLine = (pattern: RegExp): string | undefined => lines.findLast((line) => pattern.test(line));
    if (exitCode === 126 || exitCode === 127) return createOpensshMissingError(program);
    if (endpoint.proxyCommand && !this.#hasResponded && /^kex_exchange|UNKNOWN port/m.test(text)) {
      return createProxyError(hostPort, text.replace(closedPipePattern, ""));
    }
    if (/REVOKED HOST KEY|revoked by file/.test(text))
      return createHostKeyRevokedError(hostKeys.name, key, "known_hosts or RevokedHostKeys");
    if (/IDENTIFICATION HAS CHANGED/.test(text)) {
      return createHostKeyChangedError(
        hostKeys.name,
        key,
        `in ${/^Offending .* in (.*)$/m.exec(text)?.[1] ?? "known_hosts"}`,
      );
    }
    if (/^Host key verification failed/m.test(text))
      return createHostKeyUnknownError(hostKeys.name, key, hostKeys.userFiles);
    const denial = findLine(/Permission denied \(|Too many authentication failures/);
    if (denial) return this.#createDenialError(denial, lines);
    if (this.remoteText !== undefined && findLine(/^(Connection (closed|reset)|Received disconnect)/))
      return this.#getSecondFactorError() ?? createLoginDisconnectError(this.#login, this.remoteText);
    // During login, ssh times out after ServerAliveInterval times ServerAliveCountMax seconds without a
    // response.
    if (this.remoteText !== undefined && findLine(/^Connection to .* timed out/))
      return this.createTimeoutError(endpoint.keepalive.interval * endpoint.keepalive.count);
    const mismatch = findLine(/^Unable to negotiate/);
    if (mismatch) return createNoCommonAlgorithmError(hostPort, mismatch);
    const configError = lines.find((line) => /^(command-line|\S+:? line \d+):|^Bad /.test(line));
    if (configError) return createSettingError("OpenSSH", configError);
    if (endpoint.jump && /Stdio forwarding request failed/.test(text))
      return createTunnelError(endpoint.jump.hostPort, hostPort);
    return classifyNetworkError(lines.slice(-2).join(" ") || `${program} exited with ${exitCode}`, hostPort);
  }

  #createDenialError(denial: string, lines: string[]): ConnectError {
    const offered = /\((.*)\)/.exec(denial)?.[1];
    const hadPassword = this.#endpoint.password !== undefined;
    if (this.accepted && offered && offered !== "publickey" && !hadPassword)
      return createSecondFactorError(this.#login, this.accepted, offered);
    const causes = lines.filter((line) => clientErrorPattern.test(line));
    const details = [
      ...(this.accepted ? [`It accepted ${this.accepted}, and required a second factor.`] : []),
      `ssh reported: ${[...causes, denial].join("; ")}`,
      ...this.#endpoint.identities.errors.map(({ message }) => message),
    ];
    return createAuthFailedError(this.#login, details, this.remoteText);
  }

  #getSecondFactorError(): ConnectError | undefined {
    if (!this.accepted || this.#method !== "keyboard-interactive") return undefined;
    return createSecondFactorError(this.#login, this.accepted, this.#method, this.remoteText);
  }

  #readLine(line: string): LoginPhase | undefined {
    const isPartlyAccepted = /^Authenticated .*with partial success/.test(line);
    const method = /^debug1: Next authentication method: (\S+)/.exec(line)?.[1];
    if (isPartlyAccepted) this.accepted ??= this.#method === "publickey" ? "the key" : "the password";
    else if (!/^(debug\d:|OpenSSH_|Warning: Permanently added|$)/.test(line)) {
      this.#lines = [...this.#lines, line].slice(-MAX_RETAINED_LINES);
      if (this.remoteText !== undefined && !clientErrorPattern.test(line) && !disconnectPattern.test(line))
        this.remoteText = `${this.remoteText.slice(-MAX_LINE_LENGTH)} ${line}`;
    }
    // Text before the first method is a legal banner, not the reason for a failure.
    if (line === "debug1: SSH2_MSG_SERVICE_ACCEPT received" || (method && !this.#method))
      this.remoteText = "";
    this.#method = method ?? this.#method;
    this.fingerprint ??= /^debug1: Server host (?:key|certificate): \S+ (SHA256:[\w+/]+)/.exec(line)?.[1];
    if (line.startsWith("debug1: Remote protocol version")) {
      this.#hasResponded = true;
      return "answered";
    }
    if (line === "debug1: SSH2_MSG_NEWKEYS received") return "key-exchanged";
    // This comes once the control socket is listening.
    return line === "debug1: Entering interactive session." ? "logged-in" : undefined;
  }
}
