import { HostwaveError } from "#core/errors";
import type { Backend, Transition } from "../backend/backend.ts";
import { createRunNotFoundError } from "../redis/errors.ts";
import type { AnnotationEvent } from "./events.ts";

const HOSTS_PER_CALL = 200;

export type HostAction = "cancel" | "cancel_pending" | "refresh" | "give_up";

interface ControlReply {
  rejection?: keyof typeof REJECTIONS;
  changed?: number[];
}

/** Stores an operator's commands for one run. Workers carry them out, even if this process dies. */
export class RunControl {
  readonly #backend: Backend;
  readonly #id: string;

  constructor(backend: Backend, id: string) {
    this.#backend = backend;
    this.#id = id;
  }

  async pause(by: string, { afterBatch = false } = {}): Promise<void> {
    await this.#sendCommand("run/pause", { by, afterBatch });
  }

  async resume(by: string): Promise<void> {
    await this.#sendCommand("run/resume", { by });
  }

  async decide(decision: "approve" | "reject", by: string): Promise<void> {
    const approval =
      decision === "approve" ? this.#backend.codec.approval.encrypt({ by }, this.#id) : undefined;
    await this.#sendCommand("run/decide", { by, approval });
  }

  /** With the scope "pending", cancels only the hosts that have not launched. */
  async cancel(scope: "all" | "pending", event: AnnotationEvent): Promise<void> {
    await this.#sendCommand("run/cancel", { scope, event });
  }

  /** Returns the indexes of the hosts that `action` changed. */
  async applyToHosts(action: HostAction, indexes: number[], by: string): Promise<number[]> {
    const changed: number[] = [];
    for (let offset = 0; offset < indexes.length; offset += HOSTS_PER_CALL) {
      const event = offset === 0 ? { type: "steered", action, by, hosts: indexes.length } : undefined;
      const request = { action, indexes: indexes.slice(offset, offset + HOSTS_PER_CALL), event };
      changed.push(...(await this.#sendCommand("run/control-hosts", request)));
    }
    return changed;
  }

  /** Releases the lock that was kept for a job that had lost its files. */
  async endUntrackedJob(index: number, jid: string): Promise<void> {
    await this.#backend.transition("host/end-untracked-job", { run: this.#id, index, jid });
  }

  async #sendCommand(name: Transition, request: object): Promise<number[]> {
    const send = (): Promise<ControlReply | undefined> =>
      this.#backend.transition(name, { run: this.#id, ...request });
    let reply = await send();
    if (reply?.rejection === "missing") {
      // Transitions do not see a run of an older format.
      const { migrateRun } = await import("../migrations/migrate-run.ts");
      await migrateRun(this.#backend, this.#id);
      reply = await send();
    }
    if (reply?.rejection) throw REJECTIONS[reply.rejection](this.#id);
    await this.#backend.connection.waitForReplication();
    await this.#backend.waitForFollowUps();
    return reply?.changed ?? [];
  }
}

const REJECTIONS = {
  missing: createRunNotFoundError,
  finished: createRunFinishedError,
  unapproved: (id: string) =>
    new HostwaveError(
      "needs_approval",
      `run ${id} awaits approval. Another person gives it with "hostwave approve ${id}".`,
    ),
  decided: (id: string) =>
    new HostwaveError("not_awaiting_approval", `run ${id} does not await approval, so nothing was changed.`),
};

export function createRunFinishedError(id: string): HostwaveError {
  return new HostwaveError("run_finished", `run ${id} has finished already, so nothing was changed.`);
}
