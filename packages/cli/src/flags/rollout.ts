import type { Command } from "commander";
import type { RolloutOptions } from "#controller/api/options";
import { alertReasons } from "#core/model/alert";
import * as value from "./values.ts";

export interface RolloutFlags extends Omit<RolloutOptions, "pollInterval" | "by" | "confirm"> {
  poll?: number;
  yes?: boolean;
}

export function addRolloutFlags(command: Command): Command {
  return command
    .optionsGroup("Rollout limits:")
    .option(
      "-f, --forks <n>",
      "at most this many hosts running; with -P 0, launching",
      value.parsePositiveCount,
    )
    .option("--max-running <n|n%>", "at most this many hosts running, in every mode", value.parseAmount)
    .option(
      "--max-running-per <var=n>",
      "at most N for each value of a variable",
      value.collectLimitsPerVariable,
    )
    .option("--batches <sizes>", "one batch after another, such as 1,10%,100%", value.parseAmounts)
    .option(
      "--batch-per <var=n>",
      "no batch has more than N of one value of a variable",
      value.collectLimitsPerVariable,
    )
    .option("--batch-pause <seconds>", "wait between batches", value.parseSeconds)
    .option("--max-fail <n|n%>", "pause once more hosts than this have failed", value.parseAmountOrZero)
    .option("--lock <name>", "never overlap on a host with another run of this lock", value.parseNonEmpty)
    .option("-y, --yes", "start more than 100 hosts with no limit, without confirmation")
    .optionsGroup("Unattended runs:")
    .option(
      "--window <window>",
      "a maintenance window in which hosts may start, such as 'Sat 22:00-04:00 UTC'",
      value.collectValues,
    )
    .option("--at <time>", "the earliest start time, such as 02:00 or +2h", value.parseNonEmpty)
    .option("--deadline <time>", "cancel the hosts that have not started by this time", value.parseNonEmpty)
    .option("--wait-offline <seconds>", "retry an offline host for this long, such as 3d", value.parseSeconds)
    .option("--name <label>", "label the run", value.parseNonEmpty)
    .option("--idempotency-key <key>", "reusing a key returns the existing run", value.parseNonEmpty)
    .option("--notify <url>", "post a summary there when the run finishes or pauses", value.parseNonEmpty)
    .option(
      "--notify-on <events>",
      "post only on failure, pause, changed or finish",
      value.createChoiceListParser(alertReasons),
    )
    .optionsGroup("Timeouts and storage:")
    .option(
      "-P, --poll <seconds>",
      "time between polls (default: 15); 0 returns once launched",
      value.parseSeconds,
    )
    .option("--connect-retries <n>", "the number of connection retries before a launch", value.parseCount)
    .option(
      "--grace <seconds>",
      "keep polling an unresponsive host this long (default: 10m)",
      value.parseSeconds,
    )
    .option(
      "--start-within <seconds>",
      "cancel a host that has not launched within this time (default: 6h)",
      value.parseSeconds,
    )
    .option("--max-output <bytes>", "the output limit per stream of a job (default: 1M)", value.parseBytes)
    .option("--output-budget <bytes>", "the limit on distinct output per run", value.parseBytes)
    .option("--keep <seconds>", "keep the finished run this long (default: 7d)", value.parseSeconds);
}

export function toRolloutOptions(flags: RolloutFlags): RolloutOptions {
  return {
    forks: flags.forks,
    maxRunning: flags.maxRunning,
    maxRunningPer: flags.maxRunningPer,
    batches: flags.batches,
    batchPer: flags.batchPer,
    batchPause: flags.batchPause,
    maxFail: flags.maxFail,
    lock: flags.lock,
    name: flags.name,
    idempotencyKey: flags.idempotencyKey,
    notify: flags.notify,
    notifyOn: flags.notifyOn,
    pollInterval: flags.poll,
    connectRetries: flags.connectRetries,
    grace: flags.grace,
    startWithin: flags.startWithin,
    window: flags.window,
    at: flags.at,
    deadline: flags.deadline,
    waitOffline: flags.waitOffline,
    maxOutput: flags.maxOutput,
    outputBudget: flags.outputBudget,
    keep: flags.keep,
  };
}
