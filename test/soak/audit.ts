import { isDeepStrictEqual } from "node:util";
import type { HostResult } from "#controller/api/reports";
import type { Counts, StepResult } from "#core/model/run";
import type { SoakContext } from "./context.ts";
import { getExpectedExitCode, getExpectedSteps, type SoakRun } from "./load.ts";

/** Each list describes its cases. */
export interface AuditResult {
  doubleStarts: string[];
  missingResults: string[];
  wrongResults: string[];
  /** The number of hosts that correctly have no result, because a job's supervisor was killed. */
  lost: number;
}

type HostAuditResult = "correct" | "lost" | "missing" | "wrong";

/** What is known about one host of a run, independently of hostwave's report. */
interface HostEvidence {
  /**
   * What its jobs write to the execution log and print first. It omits the jid, so that a duplicate run is
   * detected.
   */
  mark: string;
  index: number;
  starts: Record<string, number>;
  orphans: Set<string>;
}

/** Compares hostwave's reports with the execution log, and with the expected output of each job. */
export async function auditResults(
  { fleet, orphans }: SoakContext,
  soakRuns: SoakRun[],
): Promise<AuditResult> {
  const starts = fleet.executionLog.starts();
  const doubleStarts = Object.keys(starts).filter((mark) => starts[mark] !== 1);
  const found: AuditResult = { doubleStarts, missingResults: [], wrongResults: [], lost: 0 };

  for (const soakRun of soakRuns) {
    const { hosts, counts } = await soakRun.run.results();
    const actualCounts: Counts = {};
    for (const [index, host] of fleet.hosts.entries()) {
      const evidence = { mark: `${soakRun.name} ${host}`, index, starts, orphans };
      const reported = hosts[host];
      if (reported) actualCounts[reported.state] = (actualCounts[reported.state] ?? 0) + 1;
      const hostResult = !reported
        ? "missing"
        : soakRun.kind === "play"
          ? verifyPlay(reported, evidence)
          : verifyJob(reported, evidence, soakRun);
      const description = `${evidence.mark}: ${JSON.stringify(reported)}`;
      if (hostResult === "lost") found.lost++;
      if (hostResult === "missing") found.missingResults.push(description);
      if (hostResult === "wrong") found.wrongResults.push(description);
    }
    if (!isDeepStrictEqual(actualCounts, counts)) {
      found.wrongResults.push(
        `${soakRun.name} counts ${JSON.stringify(counts)}, not ${JSON.stringify(actualCounts)}`,
      );
    }
    const once = fleet.hosts.filter((host) => starts[`${soakRun.name} ${host} once`]);
    if (once.length > 1) found.doubleStarts.push(`${soakRun.name} once, on ${once.join(" and ")}`);
    if (once.length === 0 && soakRun.kind === "play") found.missingResults.push(`${soakRun.name} once`);
  }
  return found;
}

function verifyJob(
  { state, jid, started, result }: HostResult,
  { mark, index, starts, orphans }: HostEvidence,
  { lines }: SoakRun,
): HostAuditResult {
  const stdout = [mark, ...Array.from({ length: lines }, (_, offset) => offset + 1)].join("\n");
  const isExpectedLoss = state === "lost" && orphans.has(jid);
  if (!isExpectedLoss && state !== "ok" && state !== "failed") return "missing";
  if (!starts[mark] || started !== true) return "wrong";
  if (isExpectedLoss)
    return stdout.startsWith(result?.stdout ?? "") || result?.stdout?.includes(mark) ? "lost" : "wrong";
  const rc = getExpectedExitCode(index);
  return state === (rc === 0 ? "ok" : "failed") && result?.rc === rc && result.stdout === stdout
    ? "correct"
    : "wrong";
}

function verifyPlay(
  { state, steps = [] }: HostResult,
  { mark, index, starts, orphans }: HostEvidence,
): HostAuditResult {
  const getMark = ({ step, item = "" }: StepResult): string => `${mark} ${step.name}${item}`;
  const ended = steps.filter(({ result }) => result?.rc !== undefined);
  const isCorrect = (stepResult: StepResult): boolean =>
    starts[getMark(stepResult)] !== undefined &&
    stepResult.result?.stdout === getMark(stepResult) &&
    stepResult.result.rc === (stepResult.step.name === "risky" ? getExpectedExitCode(index) : 0);
  if (!ended.every(isCorrect)) return "wrong";
  if (state !== "ok") return steps.some(({ jid = "" }) => orphans.has(jid)) ? "lost" : "missing";
  const reported = ended.filter(({ step }) => step.name !== "once").map(getMark);
  return isDeepStrictEqual(
    reported,
    getExpectedSteps(index).map((step) => `${mark} ${step}`),
  )
    ? "correct"
    : "missing";
}
