import type { Backend } from "../backend/backend.ts";
import type { JobAlert } from "./notifications.ts";

const SCHEDULE_LOCK_MILLIS = 10_000;

/** `at` is the latest of `count` scheduled times at which nothing was started. */
export interface MissedSchedule {
  at: number;
  count: number;
  reason: string;
}

interface ScheduleOutcome {
  key: string;
  job: string;
  at: number;
  by: string;
  missed?: MissedSchedule;
  alert?: JobAlert;
}

/** The stored state of saved jobs: their runs, and the time up to which each schedule has been handled. */
export class SavedJobStore {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Returns run ids, newest first. Some of the runs may have expired. */
  listRunIds(job: string, count: number): Promise<string[]> {
    const { connection, keys } = this.#backend;
    return connection.use((client) => client.lrange(keys.of(`job-runs:${job}`), 0, count - 1));
  }

  /** A run in check mode counts as a success only for a job that is defined with `check`. */
  async readOutcomes(
    job: string,
    check: boolean,
  ): Promise<{ success?: { at: number; changed: number }; missed?: MissedSchedule }> {
    const { connection, keys } = this.#backend;
    const fields = await connection.use((client) =>
      client.hmget(keys.of(`job:${job}`), check ? "check-success" : "success", "missed"),
    );
    const [success, missed] = fields.map((json) => (json ? JSON.parse(json) : undefined));
    return { success, missed };
  }

  /** An unknown schedule starts at the current time, so neither a new job nor an empty Redis fires for past times. */
  async readSchedulePosition(schedule: string): Promise<{ now: number; handledTo: number }> {
    const { connection, keys } = this.#backend;
    const now = await this.#backend.now();
    const stored = await connection.use((client) => client.hget(keys.of("schedules"), schedule));
    if (stored === null) await connection.use((client) => client.hsetnx(keys.of("schedules"), schedule, now));
    return { now, handledTo: Number(stored ?? now) };
  }

  async removeSchedule(schedule: string): Promise<void> {
    const { connection, keys } = this.#backend;
    await connection.use((client) => client.hdel(keys.of("schedules"), schedule));
  }

  /** Takes a short lock that saves other servers duplicate work. Firing only once does not depend on it. */
  async tryLockSchedule(schedule: string, time: number): Promise<boolean> {
    const { connection, keys } = this.#backend;
    const key = keys.of(`schedule-turn:${time} ${schedule}`);
    return (await connection.use((client) => client.set(key, 1, "PX", SCHEDULE_LOCK_MILLIS, "NX"))) !== null;
  }

  async wasStarted(run: string): Promise<boolean> {
    const { connection, keys } = this.#backend;
    return (await connection.use((client) => client.hexists(keys.of("records"), run))) === 1;
  }

  /** Returns false if that time had been handled already. */
  async markHandled({ alert, ...outcome }: ScheduleOutcome): Promise<boolean> {
    const { at, missed } = outcome;
    const earlier = missed && missed.count > 1 ? ` and ${missed.count - 1} before it` : "";
    const isNewlyHandled = await this.#backend.transition<boolean>("fleet/settle-schedule", {
      ...outcome,
      detail: missed && `${new Date(at).toISOString()}${earlier}: ${missed.reason}`,
      alert: alert && `${await this.#backend.now()} ${this.#backend.codec.jobAlert.encrypt(alert)}`,
    });
    return isNewlyHandled === true;
  }
}
