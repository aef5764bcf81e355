import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "#controller/api/fleet";
import type { RunStatus } from "#controller/api/reports";
import type { CheckRedis } from "../operations/health.ts";
import { computeDurations, computeProgress } from "./charts.ts";
import type { Activity } from "./frame.ts";
import { HostTable } from "./host-table.ts";
import { Outcomes } from "./outcomes.ts";
import { Snapshot } from "./snapshot.ts";
import { StepTable } from "./step-table.ts";

const SNAPSHOT_MILLIS = 500;
/** The slowest hosts' last lines are read from the hosts themselves, so this is not done often. */
const LAST_LINES_MILLIS = 4000;
/** A finished run can still change, when an unknown host is refreshed. */
const FINISHED_POLL_MILLIS = 1500;
const MAX_SLOWEST_HOSTS = 6;
const MAX_ACTIVITY_EVENTS = 100;

/** Follows one run on behalf of every page that shows it. */
export class RunFeed {
  readonly #run: Run;
  readonly #hosts: HostTable;
  readonly #steps: StepTable;
  readonly #activity: Activity[] = [];
  readonly #outcomes: Outcomes;
  readonly #stop = new AbortController();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #loaded: Promise<void>;
  #snapshot: Snapshot | undefined;
  #lastLines = new Map<string, string | undefined>();

  readonly closed: AbortSignal = this.#stop.signal;

  constructor(run: Run, status: RunStatus, checkRedis: CheckRedis) {
    this.#run = run;
    this.#hosts = new HostTable(status);
    this.#steps = new StepTable(status.total);
    this.#outcomes = new Outcomes(run, this.#hosts.names, this.#steps);
    this.#loaded = this.#load();
    this.closed.addEventListener("abort", () => this.#changes.emit("change"));
    Promise.all([this.#follow(), this.#takeSnapshots(checkRedis), this.#readLastLines()]).catch(
      (error: unknown) => this.#stop.abort(error),
    );
  }

  /** Yields the latest snapshot whenever there is a newer one, until the feed closes. A slow caller skips some. */
  async *streamSnapshots(signal: AbortSignal): AsyncGenerator<Snapshot> {
    for (let lastYielded: Snapshot | undefined; !this.closed.aborted;) {
      if (this.#snapshot === undefined || this.#snapshot === lastYielded) {
        await once(this.#changes, "change", { signal });
      } else {
        lastYielded = this.#snapshot;
        yield lastYielded;
      }
    }
  }

  async readHostNames(): Promise<string[]> {
    await this.#loaded;
    return this.#hosts.names;
  }

  async readOutcomes(): Promise<Outcomes> {
    await this.#loaded;
    return this.#outcomes;
  }

  close(): void {
    this.#stop.abort();
  }

  /** Hosts without their results are much quicker to read than the events, so the map comes first. */
  async #load(): Promise<void> {
    for await (const host of this.#run.hosts({ brief: true })) this.#hosts.load(host);
  }

  async #follow(): Promise<void> {
    await this.#loaded;
    for (let cursor: string | undefined; ; await this.#sleep(FINISHED_POLL_MILLIS)) {
      for await (const event of this.#run.events({ cursor, until: "finished", signal: this.closed })) {
        cursor = event.cursor;
        this.#hosts.apply(event);
        this.#steps.apply(event);
        if (!("host" in event) && this.#activity.push(event) > MAX_ACTIVITY_EVENTS) this.#activity.shift();
        this.#outcomes.apply(event);
      }
    }
  }

  async #takeSnapshots(checkRedis: CheckRedis): Promise<void> {
    // Wait briefly, so that a small run's first frame is complete. A large run sends its counts first, and
    // its cells as they load.
    await Promise.race([this.#loaded, this.#sleep(SNAPSHOT_MILLIS / 5)]);
    for (; ; await this.#sleep(this.#snapshot?.data.loading ? SNAPSHOT_MILLIS / 2 : SNAPSHOT_MILLIS)) {
      await checkRedis();
      const status = await this.#run.status();
      // The tables have a fixed size, so after `add_host` clients must open a new feed.
      if (status.total !== this.#hosts.cells.length) return this.close();
      const snapshot = this.#buildSnapshot(status);
      if (snapshot.equals(this.#snapshot)) continue;
      this.#snapshot = snapshot;
      this.#changes.emit("change");
    }
  }

  #buildSnapshot(status: RunStatus): Snapshot {
    const hosts = this.#hosts;
    const elapsed = hosts.toElapsedSeconds(status.finishedAt ?? new Date().toISOString());
    const slowest = hosts.findSlowest(MAX_SLOWEST_HOSTS, elapsed);
    const figures = {
      status,
      loading: hosts.names.length < status.total,
      elapsed,
      revision: this.#outcomes.revision,
      progress: computeProgress(hosts, elapsed),
      durations: computeDurations(hosts.getSortedDurations()),
      slowest: slowest.map((entry) => ({ ...entry, lastLine: this.#getLastLine(entry) })),
      steps: this.#steps.getSummaries(),
      activity: [...this.#activity],
    };
    return new Snapshot(figures, hosts.cells);
  }

  #getLastLine({ host, kind }: { host: string; kind: string }): string | undefined {
    return kind === "running" ? this.#lastLines.get(host) : undefined;
  }

  async #readLastLines(): Promise<void> {
    for (;;) {
      await this.#sleep(LAST_LINES_MILLIS);
      if (!this.#snapshot?.data.status.counts.running) continue;
      const slowest = await this.#run.slowest(MAX_SLOWEST_HOSTS);
      this.#lastLines = new Map(slowest.map(({ host, lastLine }) => [host, lastLine]));
    }
  }

  #sleep(milliseconds: number): Promise<void> {
    return sleep(milliseconds, undefined, { signal: this.closed });
  }
}
