// Builds the arguments of `lua/transitions/host/advance.lua`.

import type { JobOutput } from "#core/model/output";
import { formatJid, type JobNumber } from "#core/model/run";
import type { Destination } from "#core/model/target";
import type { Transition, TransitionTarget } from "#core/model/transition";
import type { Backend } from "../backend/backend.ts";
import { EntryWriter } from "../results/entry-writer.ts";
import type { StoredEntry } from "../schema/entry.ts";

/** A program's move, with the job that ended before it. */
export interface AdvanceRecord extends Transition {
  job?: {
    number: JobNumber;
    started: boolean;
    /** How long it ran on the host. */
    seconds?: number;
    /** Its files are gone, and it may still be running. */
    untracked?: boolean;
    output?: JobOutput;
    /** Omitted if it is the target's destination. */
    destination?: Destination;
  };
}

export async function encodeAdvance(
  backend: Backend,
  { run, index }: { run: string; index: number },
  { job, playState, journal, steps = [], current, recap, failed, tested, pauseRun, next }: AdvanceRecord,
): Promise<{ request: object; values: (string | Buffer)[] }> {
  const { codec } = backend;
  const jid = job ? formatJid(run, index, job.number) : "";
  const writer = new EntryWriter(backend, run, job?.output);
  const entry: StoredEntry = {};
  if (job && (job.started || job.output)) {
    const destination = job.destination && codec.destination.encrypt(job.destination, jid);
    entry.job = { number: job.number, destination, ...(await writer.writeOutput()) };
  }
  if (steps.length > 0) {
    entry.steps = await Promise.all(
      steps.map(async (step) => ({
        ...step,
        item: step.item === undefined ? undefined : codec.loopItem.encrypt(step.item, run),
        result: await writer.writeResult(step.result),
      })),
    );
  }
  if (next.kind === "end") entry.result = await writer.writeResult(next.outcome.result);

  const request = {
    job: job && { started: job.started, seconds: job.seconds, untracked: job.untracked ? jid : undefined },
    journal: journal?.number,
    failed,
    tested,
    prompt: pauseRun,
    stepCount: steps.length,
    storedOutputs: writer.storedOutputs,
    step: current && JSON.stringify(current),
    recap: recap && JSON.stringify(recap),
    next: encodeNext(next),
  };
  const values = [
    Object.keys(entry).length > 0 ? JSON.stringify(entry) : "",
    playState === undefined ? "" : codec.playState.encrypt(playState, run, index),
    journal ? codec.journalEntry.encrypt(journal.entry, run, index, journal.number) : "",
    ...writer.shortOutputs,
  ];
  return { request, values };
}

function encodeNext(next: TransitionTarget): object {
  if (next.kind === "continue")
    return { kind: next.kind, detached: next.detached, delay: Math.round((next.afterSeconds ?? 0) * 1000) };
  if (next.kind !== "end") return next;
  const { state, started, error, result } = next.outcome;
  return {
    kind: next.kind,
    state,
    started: started === null ? "maybe" : started ? "yes" : "no",
    error: error && JSON.stringify(error),
    changed: result?.changed === true,
  };
}
