import { createAgentTimeoutError, createLoginTimeoutError } from "../connect-errors.ts";
import type { Endpoint } from "../endpoint/endpoint.ts";
import {
  createAuthFailedError,
  createLoginDisconnectError,
  createSecondFactorError,
} from "../login-errors.ts";
import type { ConnectError } from "../transport.ts";

/** The state of authentication, from which the error for a rejection, disconnect or timeout is built. */
export class LoginProgress {
  readonly tried = new Set<string>();
  /** The methods with which the password has been used, or that have been begun without one. */
  readonly used = new Set<string>();
  /** The methods that the server accepts, once it has listed them. */
  offered: readonly string[] | undefined;
  password: "unsent" | "sent" | "accepted" = "unsent";
  /** The credential that the host accepted as a first factor. */
  accepted: string | undefined;
  /** A prompt that was not for the password. */
  unansweredPrompt: string | undefined;
  agent: "idle" | "signing" | "signed" | "declined" = "idle";
  /** The latest banner. PAM sends its error messages as banners, after any legal banner. */
  banner = "";
  readonly #endpoint: Endpoint;
  readonly #login: string;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.#login = `${endpoint.user}@${endpoint.hostPort}`;
  }

  createRejectionError(...extraDetails: string[]): ConnectError {
    const { errors } = this.#endpoint.identities;
    const isOutOfKeys = this.offered?.join() === "publickey";
    if (this.accepted && !isOutOfKeys && (this.unansweredPrompt || this.password !== "sent")) {
      return this.#createSecondFactorError(this.accepted);
    }
    if (this.tried.size === 0 && errors[0]?.code.startsWith("key_")) return errors[0];
    const details = [
      this.tried.size > 0 ? `Tried ${[...this.tried].join(", ")}.` : "There was no key or password to try.",
      ...(this.accepted ? [`It accepted ${this.accepted}, and required a second factor.`] : []),
      ...(this.offered ? [`The host accepts ${this.offered.join(", ")}.`] : []),
      ...(this.offered?.includes("gssapi-with-mic") ? ["For Kerberos, use -c openssh."] : []),
      ...(this.unansweredPrompt
        ? [`It asked "${this.unansweredPrompt}", which the password does not answer.`]
        : []),
      ...(this.agent === "declined" ? ["The agent declined to sign with a key that the host accepts."] : []),
      ...extraDetails,
      ...errors.map(({ message }) => message),
    ];
    return createAuthFailedError(this.#login, details, this.banner);
  }

  /**
   * Returns the error for a disconnect during an authentication request, with the server's optional `reason`.
   */
  createDisconnectError(reason = ""): ConnectError {
    return (
      this.#getPendingInteractionError() ??
      createLoginDisconnectError(this.#login, `${this.banner} ${reason}`)
    );
  }

  createTimeoutError(seconds: number): ConnectError {
    return this.#getPendingInteractionError() ?? createLoginTimeoutError(this.#login, seconds, this.banner);
  }

  /**
   * Returns an error if authentication is waiting for user interaction, at the agent or for a second factor.
   */
  #getPendingInteractionError(): ConnectError | undefined {
    if (this.agent === "signing") return createAgentTimeoutError(this.#login);
    const isWaiting = this.used.has("keyboard-interactive") && this.password !== "sent";
    return this.accepted && isWaiting ? this.#createSecondFactorError(this.accepted) : undefined;
  }

  #createSecondFactorError(firstFactor: string): ConnectError {
    const requested = this.unansweredPrompt
      ? `it asked "${this.unansweredPrompt}"`
      : (this.offered?.join(" or ") ?? "");
    return createSecondFactorError(this.#login, firstFactor, requested, this.banner);
  }
}
