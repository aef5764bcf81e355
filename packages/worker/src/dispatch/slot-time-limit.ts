import type { WaitListener } from "#ssh/pool/pool";

const RESPONSE_TIMEOUT_MILLIS = 500;
const MAX_SLOT_MILLIS = 5000;

/**
 * Releases a concurrency slot after `RESPONSE_TIMEOUT_MILLIS` without a response, or `MAX_SLOT_MILLIS` in total.
 * Processing continues without the slot, so that dead hosts, slow hosts and large uploads do not block other
 * hosts.
 */
export class SlotTimeLimit implements WaitListener {
  readonly released: Promise<void>;
  #resolve = (): void => {};
  readonly #slotTimer = setTimeout(() => this.release(), MAX_SLOT_MILLIS);
  #responseTimer: NodeJS.Timeout | undefined;

  constructor() {
    this.released = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  onWaiting(): void {
    clearTimeout(this.#responseTimer);
    this.#responseTimer = setTimeout(() => this.release(), RESPONSE_TIMEOUT_MILLIS);
  }

  onResponse(): void {
    clearTimeout(this.#responseTimer);
  }

  release(): void {
    clearTimeout(this.#slotTimer);
    clearTimeout(this.#responseTimer);
    this.#resolve();
  }
}
