import { getErrorMessage, HostwaveError } from "#core/errors";
import { buildMissedAlert } from "#core/model/alert";
import { deriveScheduledRunId, MAX_START_DELAY_MILLIS } from "#core/model/scheduled-run";
import { type MissedSchedule, SavedJobStore } from "#store/fleet/saved-jobs";
import type { Store } from "#store/store";
import type { JobLog } from "../api/jobs.ts";
import { readRunStatuses } from "../run/list.ts";
import type { Job } from "./file.ts";

const MAX_MISSED_PER_TICK = 1000;
const RECENT_RUN_COUNT = 50;
/** The user that the audit log records for scheduled starts. It is not a valid token name. */
const SCHEDULER_USER = "(schedule)";

type StartJob = (job: Job, id: string, by: string) => Promise<unknown>;

/** Starts scheduled jobs. Redis stores the last handled time of each schedule, so several servers can run at once. */
export class Scheduler {
  readonly #store: Store;
  readonly #jobStore: SavedJobStore;
  readonly #log: JobLog;
  readonly #start: StartJob;
  readonly #pendingTasks = new Map<string, Promise<void>>();
  #knownKeys = new Set<string>();
  #lastErrorMessage: string | undefined;

  constructor(store: Store, log: JobLog, start: StartJob) {
    this.#store = store;
    this.#jobStore = new SavedJobStore(store.backend);
    this.#log = log;
    this.#start = start;
  }

  /** Processes the jobs concurrently, so that one slow inventory does not delay the others. */
  tick(jobs: Job[]): void {
    const scheduled = new Map(
      jobs.filter(({ schedule }) => schedule).map((job) => [getScheduleKey(job), job]),
    );
    // Delete the state of removed schedules, so that restoring one does not report the gap as missed starts.
    for (const key of this.#knownKeys)
      if (!scheduled.has(key)) this.#runExclusively(key, () => this.#jobStore.removeSchedule(key));
    this.#knownKeys = new Set(scheduled.keys());
    for (const [key, job] of scheduled) this.#runExclusively(key, () => this.#processSchedule(key, job));
  }

  async waitForIdle(): Promise<void> {
    await Promise.all(this.#pendingTasks.values());
  }

  #runExclusively(key: string, work: () => Promise<void>): void {
    if (this.#pendingTasks.has(key)) return;
    const task = work().then(
      () => {
        this.#lastErrorMessage = undefined;
      },
      (error) => {
        if (getErrorMessage(error) !== this.#lastErrorMessage)
          this.#log.error(`Cannot process schedules, and will retry: ${getErrorMessage(error)}`);
        this.#lastErrorMessage = getErrorMessage(error);
      },
    );
    this.#pendingTasks.set(
      key,
      task.finally(() => this.#pendingTasks.delete(key)),
    );
  }

  async #processSchedule(key: string, job: Job): Promise<void> {
    const { now, handledTo } = await this.#jobStore.readSchedulePosition(key);
    const due = job.schedule?.listTimes(handledTo, now, MAX_MISSED_PER_TICK) ?? [];
    const [first, latest] = [due[0], due.at(-1)];
    if (first === undefined || latest === undefined || !(await this.#jobStore.tryLockSchedule(key, first)))
      return;

    const { name } = job.definition;
    // A server may have crashed after storing the run and before recording the outcome.
    if (await this.#jobStore.wasStarted(deriveScheduledRunId(name, first)))
      return this.#recordOutcome(key, job, first);
    const isOnTime = now - latest <= MAX_START_DELAY_MILLIS && due.length < MAX_MISSED_PER_TICK;
    const late = isOnTime ? due.slice(0, -1) : due;
    const lastLate = late.at(-1);
    if (lastLate !== undefined)
      await this.#recordOutcome(key, job, lastLate, {
        count: late.length,
        reason: "no server could start it in time",
      });
    if (!isOnTime) return;
    const reason = await this.#startRun(job, deriveScheduledRunId(name, latest));
    await this.#recordOutcome(key, job, latest, reason === undefined ? undefined : { count: 1, reason });
  }

  /** Starts the scheduled run `id`. Returns undefined on success, or else the reason that it did not start. */
  async #startRun(job: Job, id: string): Promise<string | undefined> {
    const { name, check } = job.definition;
    const runs = await readRunStatuses(this.#store, await this.#jobStore.listRunIds(name, RECENT_RUN_COUNT));
    if (runs.some(({ run }) => run === id)) return undefined;
    // An active run blocks the scheduled one, unless it awaits approval or is a check-mode run of a normal job.
    const activeRun = runs.find(
      (run) => run.state !== "finished" && run.pause?.code !== "approval" && (check || !run.check),
    );
    if (activeRun) return `its run ${activeRun.run} was still in progress`;
    try {
      await this.#start(job, id, SCHEDULER_USER);
      this.#log.info(`Started job ${name} as run ${id}.`);
      return undefined;
    } catch (error) {
      if (error instanceof HostwaveError && /^(redis_|submit_interrupted|closed)/.test(error.code))
        throw error;
      return `it could not be started: ${getErrorMessage(error)}`;
    }
  }

  async #recordOutcome(
    key: string,
    job: Job,
    at: number,
    missReason?: Omit<MissedSchedule, "at">,
  ): Promise<void> {
    const { name } = job.definition;
    const { notify, notifyOn } = job.options;
    const missed = missReason && { at, ...missReason };
    // A missed start counts as a failure. Otherwise a drift check could stop running without an alert.
    const isAlerted = notifyOn?.some((reason) => reason === "missed" || reason === "failure") ?? true;
    const alert =
      missed && notify && isAlerted ? { url: notify, body: buildMissedAlert(name, missed) } : undefined;
    const isFirstRecord = await this.#jobStore.markHandled({
      key,
      job: name,
      at,
      by: SCHEDULER_USER,
      missed,
      alert,
    });
    if (isFirstRecord && missed)
      this.#log.error(`Job ${name} missed ${new Date(at).toISOString()}: ${missed.reason}`);
  }
}

function getScheduleKey({ definition: { name, schedule, timezone } }: Job): string {
  return `${name} ${timezone} ${schedule}`;
}
