import ssh2, {
  type AnyAuthMethod,
  type BaseAgent,
  type ParsedKey,
  type Prompt,
  type SignCallback,
  type SigningRequestOptions,
} from "ssh2";
import type { Identity } from "../credentials/identities.ts";
import type { Endpoint } from "../endpoint/endpoint.ts";
import { isPasswordPrompt, toSingleLine } from "../login-errors.ts";
import type { ConnectError } from "../transport.ts";
import type { LoginProgress } from "./login-progress.ts";

/**
 * sshd disconnects after six failures, so an agent with many keys must not exhaust them before the password
 * is tried.
 */
const KEYS_BEFORE_PASSWORD = 4;

/** The server's response to an authentication request. */
interface AuthResponse {
  /** The methods that can continue. */
  offered: readonly string[] | null;
  isPartlyAccepted: boolean | null;
}

type AuthSteps = Generator<AnyAuthMethod, void, AuthResponse>;

/** Decides which key or password to try next, from what the host has answered so far. */
export class Authentication {
  readonly #endpoint: Endpoint;
  readonly #onFailure: (error: ConnectError) => void;
  readonly #iterator: AuthSteps;
  readonly #progress: LoginProgress;

  constructor(endpoint: Endpoint, progress: LoginProgress, onFailure: (error: ConnectError) => void) {
    this.#endpoint = endpoint;
    this.#progress = progress;
    this.#onFailure = onFailure;
    this.#iterator = this.#generateSteps();
  }

  next(response: AuthResponse): AnyAuthMethod | undefined {
    return this.#iterator.next(response).value ?? undefined;
  }

  *#generateSteps(): AuthSteps {
    const { methods, password, identities } = this.#endpoint;
    const keys = [...identities.usable];
    // A `none` request counts as a failure unless it is the first. Offering a key file also returns the
    // method list.
    if (password !== undefined || keys[0]?.kind !== "file") yield* this.#requestMethods();
    for (;;) {
      const available = methods.filter((method) => this.#progress.offered?.includes(method) !== false);
      const prompted = available.find((method) => this.#canUseMethod(method));
      const hasKey = keys.length > 0 && available.includes("publickey");
      const keysComeFirst =
        identities.usable.length - keys.length < KEYS_BEFORE_PASSWORD &&
        available.indexOf("publickey") < available.indexOf(prompted ?? "");
      if (hasKey && (!prompted || keysComeFirst)) yield* this.#offerKey(keys.shift() as Identity);
      else if (prompted) yield* this.#tryPasswordMethod(prompted);
      else return;
    }
  }

  #canUseMethod(method: string): boolean {
    if (this.#progress.used.has(method) || !this.#progress.offered) return false;
    // A wrong password is sent once, not once for each method: failures lock accounts.
    const hasPassword = this.#endpoint.password !== undefined && this.#progress.password !== "sent";
    if (method === "password") return hasPassword;
    // PAM accepts an account that is exempt from the second factor without a prompt.
    return (
      method === "keyboard-interactive" &&
      this.#progress.password !== "sent" &&
      (hasPassword || !!this.#progress.accepted)
    );
  }

  *#requestMethods(): AuthSteps {
    this.#progress.offered = (yield { type: "none", username: this.#endpoint.user }).offered ?? undefined;
    this.#progress.banner = "";
  }

  *#offerKey(identity: Identity): AuthSteps {
    const username = this.#endpoint.user;
    if (identity.kind === "file") {
      // A server sends its legal banner before its response to the first request.
      let shouldClearBanner = !this.#progress.offered;
      const key: ParsedKey = Object.create(identity.key);
      key.sign = (data, hash) => {
        this.#progress.banner = "";
        shouldClearBanner = false;
        return identity.key.sign(data, hash);
      };
      this.#progress.tried.add(identity.path);
      this.#recordResponse("the key", yield { type: "publickey", username, key });
      if (shouldClearBanner) this.#progress.banner = "";
      return;
    }
    this.#progress.tried.add("the agent's keys");
    yield { type: "agent", username, agent: this.#createSingleKeyAgent(identity.socket, identity.key) };
    if (this.#progress.agent !== "signed") return;
    // The server accepted the key but authentication is incomplete. ssh2 does not expose that response, so
    // request the methods again.
    this.#progress.agent = "idle";
    yield* this.#requestMethods();
    if (!this.#progress.offered?.includes("publickey")) this.#progress.accepted ??= "the key";
  }

  *#tryPasswordMethod(method: string): AuthSteps {
    const { user: username, password = "" } = this.#endpoint;
    this.#progress.used.add(method);
    if (this.#endpoint.password !== undefined) this.#progress.tried.add("the password");
    if (method === "password") this.#progress.password = "sent";
    const response = yield method === "password"
      ? { type: "password", username, password }
      : {
          type: "keyboard-interactive",
          username,
          prompt: (_name, _text, _language, prompts, reply) => this.#onPrompts(prompts, reply),
        };
    this.#recordResponse("the password", response);
    if (response.isPartlyAccepted && this.#progress.password === "sent") this.#progress.password = "accepted";
  }

  #onPrompts(prompts: Prompt[], reply: (shouldSendPassword: string[]) => void): void {
    const { password } = this.#endpoint;
    const promptText = toSingleLine(prompts.at(-1)?.prompt ?? "");
    const canSendPassword =
      this.#progress.password === "unsent" ||
      (this.#progress.password === "accepted" && isPasswordPrompt(promptText));
    const shouldSendPassword =
      password !== undefined && canSendPassword && prompts.length === 1 && !prompts[0]?.echo;
    if (!shouldSendPassword || !isPasswordPrompt(promptText)) this.#progress.unansweredPrompt = promptText;
    if (shouldSendPassword) {
      this.#progress.password = "sent";
      reply([password]);
    } else this.#onFailure(this.#progress.createRejectionError());
  }

  #recordResponse(credential: string, { offered, isPartlyAccepted }: AuthResponse): void {
    this.#progress.offered = offered ?? undefined;
    if (isPartlyAccepted) this.#progress.accepted ??= credential;
  }

  /** Returns an agent that lists only `key`, so that this class controls the order of keys. */
  #createSingleKeyAgent(socket: string, key: string): BaseAgent<ParsedKey> {
    const agent = new ssh2.OpenSSHAgent(socket);
    const parsed = ssh2.utils.parseKey(key);
    const sign = agent.sign.bind(agent);
    agent.getIdentities = (done) => done(undefined, parsed instanceof Error ? [] : [parsed]);
    agent.sign = ((
      publicKey: ParsedKey,
      data: Buffer,
      options: SigningRequestOptions,
      done: SignCallback,
    ) => {
      this.#progress.agent = "signing";
      sign(publicKey, data, options, (error, signature) => {
        this.#progress.agent = error ? "declined" : "signed";
        done(error, signature);
      });
    }) as typeof agent.sign;
    return agent;
  }
}
