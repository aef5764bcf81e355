import { z } from "zod";
import { finalStates, hostStates } from "#core/model/outcome";
import { roles } from "#core/model/user";

const time = z.iso.datetime();
const hostError = z.object({ code: z.string(), message: z.string() });
const started = z.boolean().nullable().describe("Whether the command started; null when nobody can tell");
const moduleResult = z.record(z.string(), z.unknown()).describe("The keys that Ansible's module returns");

export const failure = z
  .object({ error: hostError.extend({ run: z.string().optional().describe("The retry that exists") }) })
  .meta({ id: "Failure", description: "An error response" });

export const hostNames = z.array(z.string());

const step = z.object({
  position: z.int(),
  path: z.string().optional(),
  role: z.string().optional(),
  block: z.string().optional(),
  section: z.enum(["rescue", "always"]).optional(),
  batch: z.int(),
  play: z.string(),
  name: z.string(),
  module: z.string(),
  handler: z.boolean().optional(),
});

export const runStatus = z
  .object({
    run: z.string(),
    state: z.enum(["running", "paused", "finished"]),
    counts: z.partialRecord(z.enum(hostStates), z.int()),
    total: z.int(),
    changed: z.int(),
    outOfContact: z.int(),
    kind: z.enum(["task", "play"]),
    name: z.string().optional(),
    target: z.string(),
    module: z.string(),
    task: z.string().optional(),
    startedBy: z.object({ user: z.string(), machine: z.string() }),
    retryOf: z.string().optional(),
    retries: z.array(z.string()).optional(),
    job: z.string().optional().describe("The saved job that it is a run of"),
    approvedBy: z.string().optional(),
    rejectedBy: z.string().optional(),
    createdAt: time,
    finishedAt: time.optional(),
    pause: z.object({ code: z.string(), message: z.string() }).optional(),
    pausingAfterBatch: z.literal(true).optional(),
    cancelling: z.boolean(),
    halfDone: z
      .object({
        total: z.int(),
        hosts: z.array(z.object({ host: z.string(), state: z.enum(hostStates), step: step.optional() })),
      })
      .optional(),
    check: z.boolean().optional().describe("Set for a run in check mode, which changes nothing"),
    diff: z.boolean().optional(),
    timeLimit: z.number().optional(),
    pollInterval: z.number(),
    rate: z.number().optional(),
    secondsLeft: z.number().optional(),
    window: z.array(z.string()).optional(),
    at: time.optional(),
    deadline: time.optional(),
    waitOffline: z.number().optional(),
    outsideWindow: z.int().optional().describe("Hosts that wait for their window, or for `at`"),
    nextStartAt: time.optional().describe("When the first of those may start"),
    offline: z.int().optional().describe("Hosts that could not be reached, and are waited for"),
    waitingFor: z.record(z.string(), z.int()),
    zonesWithoutWorker: z.array(z.string()),
    notes: z.array(z.string()),
  })
  .meta({ id: "Run", description: "A run, as `hostwave status --json` prints it" });

export const startedRun = runStatus.extend({
  repeated: z.literal(true).optional().describe("The idempotency key was known, so nothing new was started"),
});

export const stepProgress = step
  .pick({ position: true, play: true, name: true })
  .extend({ counts: runStatus.shape.counts.describe("Hosts that have reached the step, by state") })
  .meta({ id: "StepProgress", description: "One step of a play" });

const stepResult = z.object({
  step,
  state: z.enum(finalStates),
  started,
  jid: z.string().optional(),
  item: z.unknown().optional(),
  delegate: z.string().optional(),
  ignored: z.boolean().optional(),
  rescued: z.boolean().optional(),
  retriesLeft: z.int().optional(),
  afterwards: z.boolean().optional(),
  result: moduleResult.optional(),
  error: hostError.optional(),
});

export const hostResult = z
  .object({
    host: z.string(),
    index: z.int(),
    state: z.enum(hostStates),
    jid: z.string(),
    started,
    result: moduleResult.optional(),
    error: hostError.optional(),
    outOfContact: z.boolean().optional(),
    nextTryAt: time.optional(),
    waitingFor: z.string().optional(),
    waitingOn: z.enum(["window", "offline"]).optional(),
    worker: z.string().optional(),
    polls: z.int(),
    queuedAt: time.optional(),
    launchedAt: time.optional(),
    polledAt: time.optional(),
    endedAt: time.optional(),
    seconds: z.number().optional(),
    recap: z
      .partialRecord(
        z.enum(["ok", "changed", "unreachable", "failed", "skipped", "rescued", "ignored"]),
        z.int(),
      )
      .optional(),
    steps: z.array(stepResult).optional(),
    step: step.optional(),
  })
  .meta({ id: "Host", description: "One host of a run" });

export const worker = z
  .object({
    id: z.string(),
    machine: z.string(),
    pid: z.int(),
    version: z.string(),
    zone: z.string(),
    concurrency: z.int(),
    busy: z.int(),
    connections: z.int(),
    hosts: z.int(),
    handshakes: z.int(),
    launches: z.int(),
    draining: z.boolean(),
    wrongSecret: z.boolean().optional(),
    silent: z.boolean().optional().describe("It has missed its last heartbeats"),
    startedAt: time,
    lastHeartbeat: time,
  })
  .meta({ id: "Worker", description: "A live worker" });

export const me = z.object({
  name: z.string(),
  role: z.enum(roles),
  groups: z.array(z.string()),
  mayStart: z.boolean().describe("Whether the user may start and control the job; with no job, any run"),
  mayApprove: z.boolean(),
});
export type Me = z.output<typeof me>;
