/** Runs tasks at intervals. A task never overlaps itself, and its failure does not affect later executions. */
export class PeriodicTasks {
  readonly #onError: (error: unknown) => void;
  readonly #timers: NodeJS.Timeout[] = [];

  constructor(onError: (error: unknown) => void) {
    this.#onError = onError;
  }

  schedule(millis: number, task: () => unknown): void {
    let isRunning = false;
    const tick = async (): Promise<void> => {
      if (isRunning) return;
      isRunning = true;
      try {
        await task();
      } catch (error) {
        this.#onError(error);
      }
      isRunning = false;
    };
    this.#timers.push(setInterval(tick, millis));
  }

  stop(): void {
    for (const timer of this.#timers.splice(0)) clearInterval(timer);
  }
}
