import type { FetchAction } from "#ansible/modules/model/action";
import { buildFailure } from "#ansible/modules/scripts/result";
import type { JobNumber } from "#core/model/run";
import type { FetchedFiles } from "#store/files/fetched-files";
import type { EndDecision } from "./job-decision.ts";

/** Stores the stdout of a `fetch` job as a file. This must precede storing the result that reports the file. */
export async function storeFetchedFile(
  files: FetchedFiles,
  job: { index: number; number: JobNumber; host: string; action: FetchAction },
  { output, ...endDecision }: EndDecision,
): Promise<EndDecision> {
  const { src, dest } = job.action;
  const isComplete = output && endDecision.outcome.state === "ok" && endDecision.outcome.result?.dest;
  if (!isComplete || (await files.add(job, { host: job.host, path: dest }, output.stdout.head))) {
    return endDecision;
  }
  const message =
    "the file exceeds the run's remaining output budget; fetch fewer files, or raise --output-budget";
  return { ...endDecision, outcome: buildFailure("fetch_too_large", message, { file: src }) };
}
