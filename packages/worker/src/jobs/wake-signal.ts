/** A flag that is set when a job exits or its connection is lost, and reset when the job is next polled. */
export class WakeSignal {
  #isSet = false;
  #listener: (() => void) | undefined;

  readonly notify = (): void => {
    this.#isSet = true;
    this.#listener?.();
  };

  /** Call this before sending a request, so that a notification during the request is not lost. */
  reset(): void {
    this.#isSet = false;
    this.#listener = undefined;
  }

  /** Calls `listener` immediately if the signal is already set. */
  setListener(listener: (() => void) | undefined): void {
    this.#listener = listener;
    if (this.#isSet) listener?.();
  }

  /** Returns whether the signal was set within `millis`. */
  wait(millis: number): Promise<boolean> {
    if (this.#isSet) return Promise.resolve(true);
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, millis, false);
      this.setListener(() => {
        clearTimeout(timer);
        resolve(true);
      });
    });
  }
}
