import { type Command, InvalidArgumentError, Option } from "commander";
import { loadAnsibleConfig } from "#ansible/config/config";
import type { JobDefaults, JobRequest, JobStatus } from "#controller/api/jobs";
import { checkJobs } from "#controller/jobs/check";
import { addConnectionFlags } from "../../flags/connection.ts";
import { connectFleet } from "../../flags/fleet.ts";
import { addLimitOption } from "../../flags/limit.ts";
import { addLoginFlags, type LoginFlags, toLoginOptions } from "../../flags/login.ts";
import { addDetachFlags, addJsonFlag, type DetachFlags } from "../../flags/output.ts";
import { collectValues, parseNonEmpty } from "../../flags/values.ts";
import { describeCounts } from "../../format/progress.ts";
import { createPrompter } from "../../submit/options.ts";
import { readLoginPasswords } from "../../submit/passwords.ts";
import { startRun } from "../../submit/start-run.ts";
import { printJson, printLine, printNotice, printWarning } from "../../terminal/output.ts";
import { formatTable } from "../../terminal/table.ts";
import { formatCount } from "../../terminal/text.ts";
import { printPreview } from "../../views/preview.ts";

interface JobsFlags extends DetachFlags, LoginFlags, Omit<JobRequest, "parameters" | "by"> {
  jobs: string;
  extraVars?: Record<string, unknown>;
  vaultPasswordFile?: string[];
  dryRun?: boolean;
}

export function defineJobsCommand(command: Command): void {
  const addFileFlag = (to: Command): Command =>
    to.addOption(new Option("--jobs <file>", "the jobs file").env("HOSTWAVE_JOBS").default("jobs.yml"));
  const addVaultFlag = (to: Command): Command =>
    to.option("--vault-password-file <file>", "a file or script that gives a vault password", collectValues);
  const addSubcommand = (name: string, summary: string): Command =>
    addFileFlag(command.command(name).description(summary));
  // A flag may come before or after the subcommand's name.
  const mergeFlags = (subcommandUsed: Command): JobsFlags => {
    const parentFlags = Object.entries(command.opts()).filter(
      ([name]) => command.getOptionValueSource(name) === "cli",
    );
    return { ...subcommandUsed.opts<JobsFlags>(), ...Object.fromEntries(parentFlags) };
  };

  addJsonFlag(addConnectionFlags(addFileFlag(command))).action(listJobs);
  addJsonFlag(
    addVaultFlag(addSubcommand("check", "check the file, with its inventories and playbooks")),
  ).action((_, subcommandUsed) => checkJobsFile(mergeFlags(subcommandUsed)));
  const startCommand = addVaultFlag(addSubcommand("start", "start a job now"))
    .argument("<name>", "the job")
    .option(
      "-e, --extra-vars <name=value>",
      "set a parameter, or several as JSON; may be repeated",
      collectParameters,
    );
  addLimitOption(startCommand, "keep only the job's hosts that also match this")
    .option("-C, --check", "change nothing, and report what would change")
    .option("-D, --diff", "show how files change, or would change")
    .option("--idempotency-key <key>", "reusing a key returns the existing run", parseNonEmpty)
    .option(
      "--preview-token <token>",
      "start only what the --dry-run --json with this token showed",
      parseNonEmpty,
    )
    .option("--dry-run", "show the hosts and batches, and start nothing");
  addLoginFlags(addDetachFlags(addConnectionFlags(startCommand))).action((name: string, _, subcommandUsed) =>
    startJob(name, mergeFlags(subcommandUsed)),
  );
}

async function listJobs(flags: JobsFlags): Promise<void> {
  await using fleet = await connectFleet(flags);
  const jobs = await (await fleet.jobs(flags.jobs)).list();
  if (flags.json) await printJson(jobs);
  else if (jobs.length === 0) printNotice("No jobs.");
  else
    await printLine(
      formatTable([["JOB", "SCHEDULE", "NEXT START", "LAST", "DESCRIPTION"], ...jobs.map(formatRow)]),
    );
}

function formatRow({
  name,
  schedule,
  timezone,
  nextStart,
  lastRuns: [last],
  lastMissed,
  description,
}: JobStatus): string[] {
  const wasMissed = lastMissed && lastMissed.at > (last?.createdAt ?? "");
  return [
    name,
    schedule ? `${schedule} ${timezone}` : "-",
    nextStart ?? "-",
    wasMissed ? `missed ${lastMissed.at}` : last ? `${last.run}: ${describeCounts(last)}` : "-",
    description ?? "",
  ];
}

async function checkJobsFile({ jobs: file, vaultPasswordFile, json }: JobsFlags): Promise<void> {
  const jobs = await checkJobs(file, { vaultPasswordFile, onWarning: printWarning });
  await (json ? printJson(jobs) : printLine(`${file} is valid, with ${formatCount(jobs.length, "job")}.`));
}

async function startJob(name: string, flags: JobsFlags): Promise<void> {
  const { extraVars, limit, check, diff, idempotencyKey, previewToken } = flags;
  const request = { parameters: extraVars, limit, check, diff, idempotencyKey, previewToken };
  const defaults = await buildJobDefaults(flags);
  if (!flags.dryRun) {
    process.exitCode = await startRun(flags, async (fleet) =>
      (await fleet.jobs(flags.jobs, defaults)).start(name, request),
    );
    return;
  }
  await using fleet = await connectFleet(flags);
  const preview = await (await fleet.jobs(flags.jobs, defaults)).preview(name, request);
  await (flags.json ? printJson(preview) : printPreview(preview));
}

async function buildJobDefaults(flags: JobsFlags): Promise<JobDefaults> {
  using prompter = createPrompter({});
  const passwords = await readLoginPasswords(flags, loadAnsibleConfig(), prompter);
  return {
    ...toLoginOptions(flags),
    ...passwords,
    vaultPasswordFile: flags.vaultPasswordFile,
    onWarning: printWarning,
  };
}

function collectParameters(text: string, previous: Record<string, unknown> = {}): Record<string, unknown> {
  // A space begins another parameter only where a name and "=" follow it.
  const pairs = text.split(/\s+(?=\w+=)/).map((pair) => /^(\w+)=(.*)$/s.exec(pair)?.slice(1));
  try {
    return {
      ...previous,
      ...(text.startsWith("{") ? JSON.parse(text) : Object.fromEntries(pairs as string[][])),
    };
  } catch {
    throw new InvalidArgumentError("Give NAME=VALUE, or a JSON object.");
  }
}
