// A registered result needs the job's complete output. Logs and reports still keep only `maxOutput` bytes.
import { isUtf8 } from "node:buffer";
import { type Action, isOutputInternal, MAX_REGISTERED_BYTES } from "#ansible/modules/model/action";
import type { JobStatus } from "#core/model/job";
import type { Outcome } from "#core/model/outcome";
import {
  buildOutputFields,
  getCaptureBytes,
  isCaptureTruncated,
  type JobOutput,
  streams,
  truncateCapture,
} from "#core/model/output";
import type { JobResult } from "#playbook/plan/program";

type ExitedStatus = JobStatus & { kind: "exited" };

export function truncateOutput({ stdout, stderr }: JobOutput, maxOutput: number): JobOutput {
  return { stdout: truncateCapture(stdout, maxOutput), stderr: truncateCapture(stderr, maxOutput) };
}

/** Fails `outcome` if `status` has only part of the output, and adds the truncated output for reports. */
export function buildRegisteredResult(
  outcome: Outcome,
  status: ExitedStatus,
  { action, maxOutput }: { action: Action; maxOutput: number },
): JobResult {
  const isProcess = "trim" in action;
  const truncated = truncateOutput(status.output, maxOutput);
  const isTruncated = isProcess && streams.some((name) => isCaptureTruncated(truncated[name]));
  const reportedOutput = isTruncated ? buildOutputFields(truncated, { trim: action.trim }) : undefined;
  const message = describeIncompleteOutput(status, action);
  if (!message) return { outcome, reportedOutput };

  // A later step must find these keys undefined, even if the play ignores this failure.
  const { stdout: _stdout, stderr: _stderr, ...result } = outcome.result ?? {};
  if (status.exit.stopped) return { outcome: { ...outcome, result }, reportedOutput };
  const error = { code: "output_incomplete", message };
  return {
    outcome: { ...outcome, state: "failed", result: { ...result, msg: message }, error },
    reportedOutput,
  };
}

function describeIncompleteOutput({ exit, output }: ExitedStatus, action: Action): string | undefined {
  if (isOutputInternal(action) && action.module !== "python") return undefined;
  const stream = streams.find((name) => isCaptureTruncated(output[name]));
  if (stream) {
    return (
      `The job ran, but its ${stream} of ${output[stream].size} bytes exceeds the limit of ` +
      `${MAX_REGISTERED_BYTES} bytes for "register". Redirect the output to a file, or remove "register".`
    );
  }
  // A module's JSON result is either complete or unparsable.
  if (!("trim" in action)) return undefined;
  if (exit.outputLost)
    return 'The job ran, but the host could not store all of its output for "register". Free disk space on the host.';
  const invalidStream = streams.find((name) => !isUtf8(getCaptureBytes(output[name])));
  return (
    invalidStream &&
    `The job ran, but its ${invalidStream} is not valid UTF-8, which "register" needs. Pipe it through base64 or iconv.`
  );
}
