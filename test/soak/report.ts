import type { AuditResult } from "./audit.ts";
import type { ResourceUsage } from "./context.ts";

const MAX_TAKEOVER_SECONDS = 30;
/** Allows for the runs that a worker caches for a minute after they finish. */
const MAX_GROWTH = 1.1;
/** A file may be open for a moment just as they are counted. */
const MAX_EXTRA_FILES = 2;

export interface SoakReport extends AuditResult {
  seed: string;
  jobs: { all: number; play: number; module: number };
  seconds: number;
  /** `takeover` is in seconds, for the death of a worker that had hosts. */
  faults: { name: string; takeover?: number }[];
  /** Stack traces, and whatever else workers printed that is no log line. */
  workerErrors: string[];
  before: ResourceUsage;
  after: ResourceUsage;
}

const formatMegabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

/** Prints the results, and returns whether they meet every goal. */
export function printReport(soakReport: SoakReport): boolean {
  const { seed, jobs, seconds, faults, lost, before, after } = soakReport;
  let passed = true;
  const check = (met: boolean, text: string): void => {
    console.log(`${met ? "ok  " : "MISS"} ${text}`);
    passed &&= met;
  };
  const checkNone = (what: string, cases: string[]): void => {
    check(cases.length === 0, `${cases.length} ${what}`);
    for (const description of cases.slice(0, 10)) console.log(`       ${description.slice(0, 600)}`);
  };

  console.log(
    `${jobs.all} host jobs (${jobs.play} in plays, ${jobs.module} of a module) and ${faults.length} faults in ${seconds} s, from the seed ${seed}`,
  );
  checkNone("double starts", soakReport.doubleStarts);
  checkNone(
    `missing results (${lost} hosts rightly have none: a supervisor was killed)`,
    soakReport.missingResults,
  );
  checkNone("wrong results", soakReport.wrongResults);
  checkNone("unexpected errors in workers", soakReport.workerErrors);

  const deaths = faults.filter(({ takeover }) => takeover !== undefined);
  if (deaths.length === 0) check(false, "no worker died with running jobs, so no takeover was timed");
  for (const name of new Set(deaths.map((death) => death.name))) {
    const times = deaths.filter((death) => death.name === name).map(({ takeover = 0 }) => takeover);
    const worst = Math.max(...times);
    check(
      worst <= MAX_TAKEOVER_SECONDS,
      `${name}: its hosts are polled again within ${worst.toFixed(1)} s (the worst of ${times.length})`,
    );
  }

  const change = (of: "live" | "rss"): string =>
    `${formatMegabytes(before[of])} to ${formatMegabytes(after[of])}`;
  check(
    after.live <= before.live * MAX_GROWTH,
    `live memory: ${change("live")} (resident: ${change("rss")})`,
  );
  check(after.files <= before.files + MAX_EXTRA_FILES, `open files: ${before.files} to ${after.files}`);
  return passed;
}
