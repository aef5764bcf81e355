import { ConnectError } from "#ssh/transport";

const createCapture = (text = "") => ({ head: Buffer.from(text), tail: Buffer.alloc(0), size: text.length });

/** A host as the design describes it: one claim for each jid, and a directory that a reboot may empty. */
export class ModelHost {
  up = true;
  /**
   * Every start and its outcome. `mark` is the text between @ signs in the script, which the job prints. Never
   * erased.
   */
  readonly starts: {
    jid: string;
    mark?: string;
    rc?: number;
    stopped?: "cancel";
    killed?: true;
    wiped?: true;
  }[] = [];
  /** Launch requests that are still in transit. */
  readonly delayedRequests: (() => unknown)[] = [];
  #claims = new Map();
  #generation = 0;
  #boots = 0;

  get running() {
    return this.starts.filter(({ rc, killed }) => rc === undefined && !killed);
  }

  reboot() {
    for (const job of this.running) job.killed = true;
    this.#boots++;
    this.wipe();
  }

  /** Empties the job directory, and leaves the jobs running. */
  wipe() {
    for (const job of this.running) job.wiped = true;
    this.#claims = new Map();
    this.#generation++;
  }

  /** `step` yields to the rest of the simulation, and `shouldDrop` decides whether a message is lost. */
  session(step, shouldDrop) {
    const sendRequest = async (work, late = false) => {
      await step();
      if (!this.up || shouldDrop()) {
        if (late) this.delayedRequests.push(work);
        throw new ConnectError("connection_lost", "no request", "later");
      }
      const response = work();
      await step();
      if (shouldDrop()) throw new ConnectError("connection_lost", "no reply", "later");
      return response;
    };
    return {
      inspect: () =>
        sendRequest(() => ({
          user: "ana",
          dir: "/jobs",
          dirId: this.#dirId,
          boot: `b${this.#boots}`,
          clock: 0,
        })),
      poll: (job) => sendRequest(() => this.#status(job)),
      withdraw: (job) => sendRequest(() => this.#withdraw(job)),
      cancel: (job) =>
        sendRequest(() => {
          const running = this.running.find((start) => start === this.#claims.get(job.jid));
          if (running) Object.assign(running, { rc: -15, stopped: "cancel" });
          return this.#withdraw(job);
        }),
      launch: async (job, script, beforeSend) =>
        (await beforeSend()) ? sendRequest(() => this.#launch(job, script), true) : undefined,
    };
  }

  get #dirId() {
    return `d${this.#generation}`;
  }

  #launch(job, script) {
    if (job.dirId !== this.#dirId) return { kind: "refused", code: "job_dir_changed", message: "emptied" };
    if (!this.#claims.has(job.jid)) {
      this.starts.push({ jid: job.jid, mark: /@([\w/-]+)@/.exec(script.text)?.[1] });
      this.#claims.set(job.jid, this.starts.at(-1));
    }
    return this.#status(job);
  }

  #withdraw(job) {
    if (job.dirId === this.#dirId && !this.#claims.has(job.jid)) this.#claims.set(job.jid, "withdrawn");
    return this.#status(job);
  }

  #status({ jid }) {
    const claim = this.#claims.get(jid);
    if (typeof claim !== "object") return { kind: claim ?? "absent" };
    if (claim.rc === undefined) return { kind: "running" };
    const exit = { rc: claim.rc, stopped: claim.stopped, notes: [], seconds: 1, outputLost: false };
    return { kind: "exited", exit, output: { stdout: createCapture(claim.mark), stderr: createCapture() } };
  }
}
