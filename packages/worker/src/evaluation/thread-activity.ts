const FIELDS = [
  "heartbeat",
  "heartbeatCpuMillis",
  "call",
  "waiting",
  "retired",
  "expressionLength",
  "templateLength",
] as const;
const HEADER_BYTES = FIELDS.length * Int32Array.BYTES_PER_ELEMENT;
const TEXT_BYTES = 300;

type Field = (typeof FIELDS)[number];

/**
 * The state of an evaluation thread, in shared memory that the main thread can read while the thread is blocked.
 *
 * - `heartbeat` is incremented whenever the thread runs its timers or starts a call.
 * - `heartbeatCpuMillis` is the thread's CPU time at the latest heartbeat, modulo 2^32.
 * - `call` is the id of the call that evaluated last.
 * - `waiting` is 1 while that call waits for a child process.
 * - `retired` is 1 once the main thread has moved the thread's other calls to a new thread.
 */
export class ThreadActivity {
  readonly sharedBuffer: SharedArrayBuffer;
  readonly #fields: Int32Array;
  readonly #expression: Buffer;
  readonly #template: Buffer;

  constructor(sharedBuffer = new SharedArrayBuffer(HEADER_BYTES + 2 * TEXT_BYTES)) {
    this.sharedBuffer = sharedBuffer;
    this.#fields = new Int32Array(sharedBuffer, 0, FIELDS.length);
    this.#expression = Buffer.from(sharedBuffer, HEADER_BYTES, TEXT_BYTES);
    this.#template = Buffer.from(sharedBuffer, HEADER_BYTES + TEXT_BYTES);
  }

  get(field: Field): number {
    return Atomics.load(this.#fields, FIELDS.indexOf(field));
  }

  set(field: Field, value: number): void {
    Atomics.store(this.#fields, FIELDS.indexOf(field), value);
  }

  get expression(): string {
    return this.#expression.toString("utf8", 0, this.get("expressionLength"));
  }

  set expression(text: string) {
    this.set("expressionLength", this.#expression.write(text));
  }

  /** A prefix of the outermost template's source, which identifies it across hosts. It may contain a secret. */
  get template(): string {
    return this.#template.toString("utf8", 0, this.get("templateLength"));
  }

  set template(text: string) {
    this.set("templateLength", this.#template.write(text));
  }
}
