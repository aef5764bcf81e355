import { readFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { dropUndefined } from "#core/dict";
import { getErrorMessage, HostwaveError, UsageError } from "#core/errors";
import { decodeText, EncodingError } from "#core/text/encoding";
import { parseDuration } from "#core/time/duration";
import { parseWindow } from "#core/time/maintenance-window";
import type { JobDefinition } from "../api/jobs.ts";
import type { LaunchOptions, PlayOptions } from "../api/options.ts";
import { checkLaunchOptions } from "../draft/options.ts";
import { checkPlayOptions } from "../draft/playbook.ts";
import { parametersSchema, withDefaults } from "./parameters.ts";
import { Schedule } from "./schedule.ts";

export interface Job {
  definition: JobDefinition;
  options: LaunchOptions | PlayOptions;
  schedule?: Schedule;
}

const PATH_OPTIONS = [
  "inventory",
  "playbook",
  "morePlaybooks",
  "modulePath",
  "vaultPasswordFile",
  "privateKey",
  "sshConfig",
  "knownHosts",
];
const DURATION_OPTIONS = [
  "pollInterval",
  "batchPause",
  "grace",
  "startWithin",
  "keep",
  "timeLimit",
  "connectTimeout",
  "waitOffline",
];
const LIST_OPTIONS = ["batches", "tags", "skipTags", "notifyOn"];
const PER_START_OPTIONS = ["by", "idempotencyKey", "savedJob"];

const principalsSchema = z.array(z.string().min(1));

/** Every other key is a launch option, which the library checks. */
const jobSchema = z.looseObject({
  description: z.string().optional(),
  schedule: z.string().optional(),
  timezone: z.string().optional(),
  parameters: parametersSchema.default({}),
  starters: principalsSchema.default([]),
  approvers: principalsSchema.min(1).optional(),
});

const fileSchema = z.strictObject({ jobs: z.record(z.string(), z.unknown()) });

/** A jobs file, and the last valid jobs that were read from it. */
export class JobsFile {
  readonly path: string;
  #text: string | undefined;
  #jobs = new Map<string, Job>();

  constructor(path: string) {
    this.path = resolve(path);
    this.reload();
  }

  get jobs(): Job[] {
    return [...this.#jobs.values()];
  }

  /** Returns whether the text has changed, which also detects a rename or a new link target. Throws `bad_jobs_file`. */
  reload(): boolean {
    const text = readJobsText(this.path);
    if (text === this.#text) return false;
    [this.#jobs, this.#text] = [parseJobs(text, this.path), text];
    return true;
  }

  getJob(name: string): Job {
    const job = this.#jobs.get(name);
    if (job) return job;
    const known = [...this.#jobs.keys()].join(", ") || "none";
    throw new HostwaveError(
      "job_not_found",
      `there is no job named ${JSON.stringify(name)}. The file has ${known}.`,
    );
  }
}

function readJobsText(path: string): string {
  try {
    return decodeText(readFileSync(path));
  } catch (error) {
    if (error instanceof EncodingError)
      throw new HostwaveError("bad_jobs_file", `${path}:${error.line ?? 1}: ${error.message}`);
    throw new HostwaveError(
      "bad_jobs_file",
      `cannot read the jobs file (${getErrorMessage(error)}). Name it with --jobs.`,
    );
  }
}

/** Throws `bad_jobs_file`, with one line per invalid job. Reads no inventory or playbook. */
function parseJobs(text: string, path: string): Map<string, Job> {
  const errors: string[] = [];
  const jobs = new Map<string, Job>();
  try {
    for (const [name, rawJob] of Object.entries(fileSchema.parse(parse(text, { merge: true }) ?? {}).jobs)) {
      try {
        jobs.set(name, parseJob(name, rawJob, dirname(path)));
      } catch (error) {
        errors.push(`${path}: job ${name}: ${formatJobError(error)}`);
      }
    }
  } catch (error) {
    errors.push(`${path}: ${formatJobError(error)}`);
  }
  if (errors.length > 0) throw new HostwaveError("bad_jobs_file", errors.join("\n"));
  return jobs;
}

export function isPlay(options: Job["options"]): options is PlayOptions {
  return "playbook" in options;
}

function formatJobError(error: unknown): string {
  // Drop the source excerpt in the YAML parser's message, since it may contain a password.
  if (!(error instanceof z.ZodError)) return getErrorMessage(error).replace(/:\n[\s\S]*/, ".");
  return error.issues
    .map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "))
    .join("; ");
}

function parseJob(name: string, rawJob: unknown, baseDirectory: string): Job {
  if (!/^\w[\w.-]{0,99}$/.test(name))
    throw new UsageError("a job's name is up to 100 letters, digits, dots, dashes and underscores.");
  const { description, schedule, timezone, parameters, starters, approvers, ...rest } =
    jobSchema.parse(rawJob);
  const entries = Object.entries(rest).map(([key, value]) => [key, parseOption(key, value, baseDirectory)]);
  const options: Job["options"] = { name, ...Object.fromEntries(entries) };
  if (isPlay(options)) checkPlayOptions(options);
  else if (options.pattern === undefined || (options.command ?? options.module ?? options.args) === undefined)
    throw new UsageError("it needs a playbook, or a pattern with a command or with a module and args.");
  else checkLaunchOptions(options);
  if (timezone !== undefined && schedule === undefined) throw new UsageError("timezone needs a schedule.");
  // A schedule gives no values, so every parameter needs a default.
  if (schedule !== undefined) withDefaults(parameters, {});

  const definition: JobDefinition = dropUndefined({
    name,
    description,
    kind: isPlay(options) ? "play" : "task",
    target: isPlay(options) ? basename(options.playbook) : options.pattern,
    limit: options.limit,
    check: options.check ?? false,
    diff: options.diff,
    schedule,
    timezone: schedule && (timezone ?? "UTC"),
    window:
      options.window === undefined
        ? undefined
        : [options.window].flat().map((text) => parseWindow(text).text),
    parameters,
    starters,
    approvers,
  });
  return {
    definition,
    options,
    schedule: schedule === undefined ? undefined : new Schedule(schedule, timezone),
  };
}

/** Parses the command-line syntax that a jobs file may use: `1,10%`, `2h` and relative paths. */
function parseOption(key: string, value: unknown, baseDirectory: string): unknown {
  if (PER_START_OPTIONS.includes(key))
    throw new UsageError(`${key} belongs to one start, and cannot be saved.`);
  if (LIST_OPTIONS.includes(key) && (typeof value === "string" || typeof value === "number")) {
    const items = String(value).split(",");
    return items.map((item) => (key === "batches" && /^\s*\d+\s*$/.test(item) ? Number(item) : item.trim()));
  }
  if (Array.isArray(value) && !LIST_OPTIONS.includes(key))
    return value.map((item) => parseOption(key, item, baseDirectory));
  if (typeof value !== "string") return value;
  if (DURATION_OPTIONS.includes(key)) return parseDuration(value) ?? value;
  if (key === "extraVars" || key === "limit") return value.replace(/^@(?![/~])/, () => `@${baseDirectory}/`);
  const isPath =
    PATH_OPTIONS.includes(key) &&
    !/^(~|none$|$)/.test(value) &&
    !(key === "inventory" && value.includes(","));
  return isPath ? resolve(baseDirectory, value) : value;
}
