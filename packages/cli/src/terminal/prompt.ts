import { openSync } from "node:fs";
import { createInterface } from "node:readline/promises";
import { ReadStream } from "node:tty";
import { HostwaveError, UsageError } from "#core/errors";
import type { Prompt } from "#core/model/run";
import { convertPasswordToString } from "#core/secrets/password";
import { sanitizeLine } from "./sanitize.ts";

/** Prompts the user. With no terminal, passwords are read from stdin, one per line. */
export class Prompter implements Disposable {
  /** Whether stdin carries something else, such as the inventory. */
  readonly #stdinTaken: boolean;
  #terminal: ReadStream | undefined;
  #lines: { next(): Promise<IteratorResult<string>>; close(): void } | undefined;

  constructor({ stdinTaken }: { stdinTaken: boolean }) {
    this.#stdinTaken = stdinTaken;
  }

  async readPassword(label: string): Promise<string> {
    const input = this.#openTerminal();
    if (!input) return this.readStdinLine(label);
    const { default: password } = await import("@inquirer/password");
    const theme = { prefix: "", style: { message: (text: string) => text } };
    return password({ message: `${label}:`, theme }, { input, output: process.stderr }).catch(() => {
      throw createInterruptError();
    });
  }

  /** The next line of stdin. */
  async readStdinLine(label: string): Promise<string> {
    if (this.#hasStdin() && !this.#lines) {
      // `latin1` gives one character for each byte, so a password that is not UTF-8 is not altered.
      const input = process.stdin.setEncoding("latin1");
      const reader = createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY });
      const lines = reader[Symbol.asyncIterator]();
      this.#lines = { next: () => lines.next(), close: () => reader.close() };
    }
    const line = await this.#lines?.next();
    if (line && !line.done) return convertPasswordToString(Buffer.from(line.value, "latin1"));
    throw new UsageError(`${label}: there is no terminal to ask on, and no line for it on stdin.`);
  }

  /** Prompts for one `vars_prompt` variable. Returns undefined if there is no terminal. */
  async promptForVariable({
    prompt,
    private: isPrivate,
    confirm,
    default: defaultValue,
  }: Prompt): Promise<string | undefined> {
    const input = this.#openTerminal();
    if (!input) return undefined;
    const text = sanitizeLine(defaultValue === undefined ? prompt : `${prompt} [${defaultValue}]`);
    const readResponse = (question: string): Promise<string> =>
      isPrivate ? this.readPassword(question) : readLine(input, `${question}: `);
    for (;;) {
      const answer = await readResponse(text);
      if (!confirm || answer === (await readResponse(`confirm ${text}`))) return answer;
      process.stderr.write("The two answers differ.\n");
    }
  }

  /** Returns undefined if there is no terminal. */
  async confirm(question: string): Promise<boolean | undefined> {
    const input = process.stderr.isTTY && this.#openTerminal();
    if (!input) return undefined;
    return /^y(es)?$/i.test((await readLine(input, `${question} [y/N] `)).trim());
  }

  [Symbol.dispose](): void {
    this.#lines?.close();
    this.#terminal?.destroy();
  }

  /** `-l @-` has read stdin to its end before anything is asked. */
  #hasStdin(): boolean {
    return !this.#stdinTaken && !process.stdin.readableEnded;
  }

  #openTerminal(): ReadStream | undefined {
    if (process.stdin.isTTY) return process.stdin;
    if (this.#hasStdin() || this.#lines) return undefined;
    try {
      this.#terminal ??= new ReadStream(openSync("/dev/tty", "r"));
    } catch {
      // Under cron or CI there is no terminal.
    }
    return this.#terminal;
  }
}

function readLine(input: ReadStream, question: string): Promise<string> {
  const reader = createInterface({ input, output: process.stderr });
  return new Promise<string>((resolve, reject) => {
    reader.on("SIGINT", () => reject(createInterruptError())).on("close", () => resolve(""));
    reader.question(question).then(resolve, () => resolve(""));
  }).finally(() => reader.close());
}

function createInterruptError(): HostwaveError {
  return new HostwaveError("interrupted", "Interrupted. Nothing was started.");
}
