import type { AuthHandlerMiddleware, ClientErrorExtensions } from "ssh2";
import {
  classifyNetworkError,
  createHandshakeDroppedError,
  createHandshakeFailedError,
  createNoCommonAlgorithmError,
} from "../connect-errors.ts";
import type { ConnectAttempt } from "../connector/connector.ts";
import { type HostKeyCheckResult, pinHostKey, verifyHostKey } from "../host-keys/policy.ts";
import { computeFingerprint, type PublicKey } from "../host-keys/public-key.ts";
import { ConnectError } from "../transport.ts";
import { Authentication } from "./authentication.ts";
import type { Ssh2Connection } from "./connection.ts";
import { LoginProgress } from "./login-progress.ts";

export type HostKeyRejection = Extract<HostKeyCheckResult, { kind: "refused" }>;

/**
 * Drives a connection through key exchange and authentication. Events after `outcome` has settled are
 * ignored.
 */
export class Handshake {
  readonly #result = Promise.withResolvers<Ssh2Connection | HostKeyRejection>();
  readonly outcome: Promise<Ssh2Connection | HostKeyRejection> = this.#result.promise;
  fingerprint = "";
  readonly #attempt: ConnectAttempt<Ssh2Connection>;
  readonly #progress: LoginProgress;
  readonly #authentication: Authentication;
  #key: PublicKey | undefined;
  #needsPin = false;
  #isExchanged = false;
  #isSettled = false;
  /** What the host sent in place of its version, as sshd does when it drops a connection. */
  #greeting = "";

  constructor(attempt: ConnectAttempt<Ssh2Connection>) {
    this.#attempt = attempt;
    this.#progress = new LoginProgress(attempt.endpoint);
    this.#authentication = new Authentication(attempt.endpoint, this.#progress, (error) => this.fail(error));
  }

  succeed(connection: Ssh2Connection): void {
    if (this.#isSettled) connection.close();
    this.#settle(connection);
  }

  fail(reason: unknown): void {
    this.#isSettled = true;
    this.#result.reject(reason);
  }

  onBanner(text: string): void {
    this.#progress.banner = text;
  }

  onResponse(firstBytes: Buffer): void {
    if (!firstBytes.includes("SSH-")) this.#greeting = firstBytes.toString();
    if (!this.#isSettled) this.#attempt.onResponse();
  }

  verify(key: PublicKey): boolean {
    // Keys are exchanged again during a long connection.
    if (this.#key) return key === this.#key;
    const checkResult = verifyHostKey(key, this.#attempt.endpoint.hostKeys);
    if (checkResult.kind === "refused") this.#settle(checkResult);
    this.#key = key;
    this.#needsPin = checkResult.kind === "new";
    this.fingerprint = computeFingerprint(key);
    return checkResult.kind !== "refused";
  }

  readonly authenticate: AuthHandlerMiddleware = (offered, isPartlyAccepted, proceed) => {
    this.#handleKeyExchange()
      .then(() => {
        if (this.#isSettled) return;
        const step = this.#authentication.next({ offered, isPartlyAccepted });
        if (step) proceed(step);
        else this.fail(this.#progress.createRejectionError());
      })
      .catch((error) => this.fail(error));
  };

  onPasswordExpired(): void {
    this.fail(this.#progress.createRejectionError("The password has expired."));
  }

  onError(error: Error & ClientErrorExtensions): void {
    const { hostPort } = this.#attempt.endpoint;
    // When the agent will not sign, ssh2 goes on to the next key.
    if (error.level === "agent") return;
    const { code } = error as { code?: unknown };
    const isDisconnect = typeof code === "number";
    // Through a proxy or a load balancer, a disconnect by the host is reported with one of these codes.
    if (this.#isExchanged && (code === "proxy_failed" || code === "ECONNRESET")) this.onClose();
    else if (error instanceof ConnectError) this.fail(error);
    else if (/too many authentication failures/i.test(error.message)) {
      this.fail(
        this.#progress.createRejectionError(
          "The host disconnected after too many authentication failures: pass --private-key, or set IdentitiesOnly.",
        ),
      );
    } else if (error.level === "client-socket") this.fail(classifyNetworkError(error, hostPort));
    else if (/before handshake/.test(error.message)) this.onClose();
    else if (/no matching/.test(error.message))
      this.fail(createNoCommonAlgorithmError(hostPort, error.message));
    else if (this.#isExchanged && isDisconnect)
      this.fail(this.#progress.createDisconnectError(error.message));
    else this.fail(createHandshakeFailedError(hostPort, error.message));
  }

  onClose(): void {
    if (this.#isExchanged) this.fail(this.#progress.createDisconnectError());
    else this.fail(createHandshakeDroppedError(this.#attempt.endpoint.hostPort, this.#greeting));
  }

  /** At this point the host has proved possession of its key, and no credentials have been sent. */
  async #handleKeyExchange(): Promise<void> {
    if (this.#isExchanged || this.#isSettled) return;
    this.#isExchanged = true;
    this.#attempt.onKeyExchanged((seconds) => this.#progress.createTimeoutError(seconds));
    if (!this.#needsPin || !this.#key) return;
    const checkResult = await pinHostKey(this.#key, this.#attempt.endpoint.hostKeys, this.#attempt.peers);
    if (checkResult.kind === "refused") this.#settle(checkResult);
  }

  #settle(outcome: Ssh2Connection | HostKeyRejection): void {
    this.#isSettled = true;
    this.#result.resolve(outcome);
  }
}
