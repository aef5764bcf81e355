/**
 * Thrown when a template needs data that must be fetched first, such as a stored file, another host's
 * variables or a URL. Templates are evaluated synchronously, so `evaluateWhenReady` awaits `ready` and
 * evaluates again. This is not an `Error`, and any other code that catches it must rethrow it.
 */
export class Pending {
  readonly ready: Promise<unknown>;

  constructor(ready: Promise<unknown>) {
    this.ready = ready;
  }
}

/** Calls `evaluate` until it no longer has to wait for data. It must be safe to call more than once. */
export async function evaluateWhenReady<Result>(evaluate: () => Result): Promise<Result> {
  for (;;) {
    try {
      return evaluate();
    } catch (error) {
      if (!(error instanceof Pending)) throw error;
      await error.ready;
    }
  }
}
