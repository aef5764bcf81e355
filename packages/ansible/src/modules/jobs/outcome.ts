import type { Outcome } from "#core/model/outcome";
import { type Action, isOutputInternal } from "../model/action.ts";
import { buildPythonOutcome } from "../python/outcome.ts";
import { buildCopyOutcome } from "../scripts/copy-outcome.ts";
import { buildCustomOutcome } from "../scripts/custom.ts";
import { buildFactsOutcome } from "../scripts/facts.ts";
import { buildFetchOutcome } from "../scripts/fetch.ts";
import { buildProcessOutcome } from "../scripts/process.ts";
import { buildFailure, buildProcessResult, type ExitedJob } from "../scripts/result.ts";

/** Returns a job's outcome with Ansible's result keys, except those that `getEchoedKeys` and `addOutputLines` add. */
export function buildJobOutcome(action: Action, exitedJob: ExitedJob): Outcome {
  return exitedJob.exit.stopped
    ? buildStoppedOutcome(action, exitedJob)
    : buildModuleOutcome(action, exitedJob);
}

function buildStoppedOutcome(action: Action, exitedJob: ExitedJob): Outcome {
  const state = exitedJob.exit.stopped === "timeout" ? "timed_out" : "cancelled";
  const message = `The command was stopped ${state === "timed_out" ? "at its time limit" : "on request"}.`;
  const processKeys = buildProcessResult(exitedJob, !("trim" in action) || action.trim);
  const result = {
    ...(isOutputInternal(action) ? { changed: true, rc: exitedJob.exit.rc } : processKeys),
    msg: message,
  };
  return { state, started: true, result, error: { code: state, message } };
}

function buildModuleOutcome(action: Action, exitedJob: ExitedJob): Outcome {
  switch (action.module) {
    case "command":
    case "shell":
    case "raw":
    case "script":
      return buildProcessOutcome(action, exitedJob);
    case "copy":
      return buildCopyOutcome(action, exitedJob);
    case "custom":
      return buildCustomOutcome(exitedJob);
    case "python":
      return buildPythonOutcome(action, exitedJob);
    case "fetch":
      return buildFetchOutcome(action, exitedJob);
    case "setup":
      return buildFactsOutcome(exitedJob, action.filter);
    case "ping":
      return buildPingOutcome(action.data, exitedJob);
    case "async_status":
      return buildFailure("no_job", "async_status queries an existing job and does not run one");
  }
}

function buildPingOutcome(data: string, exitedJob: ExitedJob): Outcome {
  if (exitedJob.exit.rc !== 0)
    return buildFailure(
      "module_failed",
      "The host could not run a job.",
      buildProcessResult(exitedJob, true),
    );
  if (data === "crash") return buildFailure("module_failed", "boom");
  return { state: "ok", started: true, result: { changed: false, ping: data } };
}
