// The names that formats 1 and 2 used for keys and fields, each with its current name.
import type { RunPart } from "../schema/keys.ts";

/** Parsed JSON of an old format. The samples in `test/fixtures` define its shapes. */
// biome-ignore lint/suspicious/noExplicitAny: the old formats have no types.
export type Json = any;

/**
 * For each old field, its new name, or the renames within its value, or both. `*` matches every field, and
 * the renames for an array apply to its elements. Other fields are copied, so users' variables are never renamed.
 */
interface Renames {
  [oldName: string]: string | Renames | [newName: string, Renames];
}

export function renameFields(value: Json, renames: Renames): Json {
  if (Array.isArray(value)) return value.map((element) => renameFields(element, renames));
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([name, field]) => {
    const rename = Object.hasOwn(renames, name) ? renames[name] : renames["*"];
    if (rename === undefined || typeof rename === "string") return [rename ?? name, field];
    return Array.isArray(rename)
      ? [rename[0], renameFields(field, rename[1])]
      : [name, renameFields(field, rename)];
  });
  return Object.fromEntries(entries);
}

export const RENAMED_PARTS: Record<string, RunPart> = {
  agreed: "shared-values",
  members: "batch-members",
  "batch-bounds": "batch-limits",
  "full-bounds": "full-batch-limits",
  openings: "window-intervals",
  bounds: "limits",
  upcoming: "unbatched",
};

export const LEGACY_RUN_PARTS = [...Object.keys(RENAMED_PARTS), "memory", "payloads"];

/** The field of the run's hash that holds its spec, by format. */
export const SPEC_FIELDS: Record<number, string> = { 1: "plan", 2: "spec" };

export const HOST_RENAMES: Renames = {
  bounds: "limitKeys",
  batchBounds: "batchLimitKeys",
  window: "windowIndex",
  parked: "suspension",
  unparkedAt: "unsuspendTime",
  admittedAt: "admissionTime",
  pin: "launchIdentity",
  silentFor: "unresponsiveMillis",
  heldBy: "blockedByRun",
  heldAt: "blockedByLimit",
  ticket: "fencingToken",
  turn: "sequence",
  moves: "transitionCount",
  sends: "sendCount",
  tries: "connectFailures",
  polls: "pollCount",
  probes: "probeCount",
  entries: "entryCount",
  deaths: "workerDeaths",
  member: "memberIndex",
  event: "eventId",
};

export const BATCH_RENAMES: Renames = {
  from: "offset",
  wanted: "targetSize",
  waited: "hasWaited",
  blocked: "lastBlockedHost",
};

export const RUN_RENAMES: Renames = {
  policy: { lockTogether: "isPlay" },
  batch: BATCH_RENAMES,
  growth: "batchSizing",
  gate: "batchLockWait",
  opening: "openBarrier",
  first: "firstHost",
  stageAt: "roundStartTime",
  opensAt: "nextBatchAt",
  darkSlots: "unresponsiveSlots",
  overBound: "blockedByLimit",
  windingUp: "finalizing",
  parkedInStage: "suspendedByStage",
  probesAt: "nextProbesAt",
  lateZones: "expiredZones",
  lateCursor: "expiryCursor",
  lateAt: "expiryTime",
  finishEvent: "finishEventId",
};

const CALL_STATE: Renames = { own: ["actionState", { looks: "checkCount" }], folder: "directory" };
const HOST_VARIABLES: Renames = { taken: "appliedChangeCounts" };
const STACK: Renames = { at: "index", ran: "hasRun" };
const JOB: Renames = { receipt: "backgroundHandle", asksAbout: "queriedAction" };

export const TARGET_RENAMES: Renames = { job: { state: CALL_STATE } };

export const JOURNAL_RENAMES: Renames = { follows: "previousTag", change: HOST_VARIABLES };

export const SPEC_RENAMES: Renames = {
  conduct: ["settings", { approvalAskedBy: "approvalRequestedBy" }],
  plan: {
    ...TARGET_RENAMES,
    plays: { folder: "directory" },
    inventories: { families: "groupSets" },
    snapshot: { "*": { isWhole: "isComplete" } },
    settings: { templates: { pluginFolders: "pluginDirectories" } },
    earlier: ["excludedHostVariables", { "*": HOST_VARIABLES }],
  },
};

const PLAY_PROGRESS: Renames = {
  stack: STACK,
  openedIn: "startRound",
  passed: "passedBarrier",
  entered: "enteredRoles",
  rolesDone: "completedRoles",
  awaiting: { news: "event", onward: ["nextStack", STACK] },
  step: {
    items: "itemCount",
    turn: "itemIndex",
    leads: "isLeader",
    onward: ["nextStack", STACK],
    call: { state: CALL_STATE },
  },
};

export const PLAY_STATE_RENAMES: Renames = {
  // In an ad hoc run, the state is the host's current job.
  state: CALL_STATE,
  job: JOB,
  background: { job: JOB, receipt: "handle" },
  visit: ["playProgress", PLAY_PROGRESS],
  resumeAt: { visit: ["playProgress", PLAY_PROGRESS] },
  shares: "hasSharedChanges",
  led: ["leaderStep", { set: "variableNames" }],
  failedFatally: "fatalFailure",
  left: "deactivatedAt",
  out: "exit",
};
