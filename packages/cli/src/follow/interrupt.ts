import { ExitCode } from "../terminal/exit-code.ts";

/** Until it is disposed, the first Ctrl-C aborts `signal`, and a second exits the process. */
export class InterruptHandler implements Disposable {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;

  readonly #listener = (): void => {
    if (this.signal.aborted) process.exit(ExitCode.interrupted);
    this.#controller.abort();
  };

  constructor() {
    process.on("SIGINT", this.#listener);
  }

  /** Awaits `work`, which observes `signal`. Returns undefined if it rejects after Ctrl-C. */
  async waitUnlessInterrupted<T>(work: Promise<T>): Promise<T | undefined> {
    try {
      return await work;
    } catch (error) {
      if (!this.signal.aborted) throw error;
      return undefined;
    }
  }

  [Symbol.dispose](): void {
    process.off("SIGINT", this.#listener);
  }
}
