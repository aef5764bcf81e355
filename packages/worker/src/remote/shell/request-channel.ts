import { randomUUID } from "node:crypto";
import type { LaunchRejection } from "#core/model/job";
import { toSingleLine } from "#ssh/login-errors";
import type { Shell } from "#ssh/transport";
import { createConnectionLostError, createProtocolError, createResponseTimeoutError } from "./errors.ts";
import { FrameParser } from "./frame-parser.ts";
import { ReplyReader } from "./reply-reader.ts";

/** Extra bytes allowed in each reply, for its small fields and for the output of start-up files. */
export const MAX_EXTRA_BYTES = 1024 * 1024;

/** Fewer bytes do not restart the timeout. Otherwise very slow output could keep a request pending indefinitely. */
const MIN_PROGRESS_BYTES = 1024;

interface PendingRequest {
  frame: FrameParser;
  /** Throws if `fields` are invalid. */
  handleReply(fields: Buffer[]): void;
  reject(error: unknown): void;
}

export interface HostRequest<T> {
  /** A call of one function in `remote/session`. */
  call: string;
  parse(reply: ReplyReader): T;
  /** How much output the reply may carry. */
  bytes?: number;
  /** Shell code to run first. */
  prelude?: string;
}

/** Pipelined requests to one shell. Any error closes the channel, and rejects all pending requests. */
export class RequestChannel {
  readonly #shell: Shell;
  readonly #responseTimeout: number;
  readonly #requests: PendingRequest[] = [];
  readonly #abortController = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #progressBytes = 0;
  #lastReceivedAt = 0;
  /** The bytes received since the last reply on stderr, or on stdout with no pending request. */
  #unsolicitedBytes = 0;
  /** The last output of the login. Undefined once the first reply has shown that the login started a shell. */
  #loginOutput: string | undefined = "";

  constructor(shell: Shell, responseTimeout: number, onStderr: (chunk: Buffer) => void) {
    this.#shell = shell;
    this.#responseTimeout = responseTimeout;
    shell.stdout.on("data", (chunk: Buffer) => this.#receive(chunk));
    shell.stderr.on("data", (chunk: Buffer) => {
      this.#recordLoginOutput(chunk);
      this.#lastReceivedAt = performance.now();
      this.#countUnsolicitedBytes(chunk);
      if (!this.signal.aborted) onStderr(chunk);
    });
    for (const event of ["end", "close", "error"]) shell.stdout.on(event, () => this.close());
  }

  /** Aborts, with the reason, when the channel closes. */
  get signal(): AbortSignal {
    return this.#abortController.signal;
  }

  /** Milliseconds since the host last sent anything. */
  get idleMillis(): number {
    return performance.now() - this.#lastReceivedAt;
  }

  sendRequest<T>({ call, parse, bytes = 0, prelude = "" }: HostRequest<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      const nonce = randomUUID();
      const frame = new FrameParser(nonce, bytes + MAX_EXTRA_BYTES);
      this.#requests.push({
        frame,
        handleReply: (fields) => resolve(parse(new ReplyReader(fields))),
        reject,
      });
      if (this.#requests.length === 1) this.#restartTimer();
      // A shell reads a whole brace group before it runs any of it, so a truncated request has no effect.
      this.#shell.stdin.write(`{ ${prelude}hw_handle_request ${nonce} ${call}; }\n`);
    });
  }

  /** Calls a function whose reply is empty unless it rejects the request. */
  execute(call: string): Promise<LaunchRejection | undefined> {
    return this.sendRequest({ call, parse: (reply) => reply.readRejection() });
  }

  /** Sends a call that ends the shell. It has no reply, so the channel closes when the shell's output ends. */
  sendFinalCall(call: string): void {
    if (!this.signal.aborted) this.#shell.stdin.write(`{ ${call}; }\n`);
  }

  close(reason: unknown = this.#createCloseError()): void {
    if (this.signal.aborted) return;
    this.#abortController.abort(reason);
    clearTimeout(this.#timer);
    for (const request of this.#requests.splice(0)) request.reject(reason);
    this.#shell.close();
  }

  #receive(chunk: Buffer): void {
    this.#recordLoginOutput(chunk);
    this.#lastReceivedAt = performance.now();
    this.#progressBytes += chunk.length;
    let rest = chunk;
    try {
      for (let request = this.#requests[0]; request; request = this.#requests[0]) {
        const parsed = request.frame.parseChunk(rest);
        if (!parsed) {
          if (this.#progressBytes >= MIN_PROGRESS_BYTES) this.#restartTimer();
          return;
        }
        request.handleReply(parsed.fields);
        this.#requests.shift();
        this.#loginOutput = undefined;
        this.#unsolicitedBytes = 0;
        this.#restartTimer();
        rest = parsed.rest;
      }
      this.#countUnsolicitedBytes(rest);
    } catch (error) {
      this.close(error);
    }
  }

  #createCloseError(): Error {
    if (this.#loginOutput === undefined) return createConnectionLostError();
    return createConnectionLostError(toSingleLine(this.#loginOutput), this.#shell.exitStatus);
  }

  #recordLoginOutput(chunk: Buffer): void {
    if (this.#loginOutput !== undefined)
      this.#loginOutput = (this.#loginOutput + chunk.toString()).slice(-1024);
  }

  #countUnsolicitedBytes(chunk: Buffer): void {
    this.#unsolicitedBytes += chunk.length;
    if (this.#unsolicitedBytes > MAX_EXTRA_BYTES)
      this.close(createProtocolError("too much output outside any reply"));
  }

  #restartTimer(): void {
    clearTimeout(this.#timer);
    this.#progressBytes = 0;
    if (this.#requests.length === 0) return;
    this.#timer = setTimeout(
      () => this.close(createResponseTimeoutError(this.#responseTimeout)),
      this.#responseTimeout,
    );
  }
}
