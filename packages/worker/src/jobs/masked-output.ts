// A job's raw output leaves the worker only with the run's vault values masked.
import type { Action } from "#ansible/modules/model/action";
import { type Capture, isCaptureTruncated, type JobOutput } from "#core/model/output";
import { countPartialSecretBytes, getMaxSecretLength, maskBytes } from "#jinja/values/mask";
import { JournalReader } from "#playbook/executor/state/journal";
import type { HostPlayState } from "#playbook/executor/state/play-state";
import type { TaskStart } from "#playbook/plan/run-plan";
import type { StoredRun } from "#store/runs/stored-run";

interface ByteRange {
  /** Counts from the end if it is negative. */
  offset: number;
  length: number;
}

interface Slice {
  bytes: Buffer;
  /** The size of the whole stream. */
  size: number;
}

export function maskOutput({ stdout, stderr }: JobOutput, secrets: string[] = []): JobOutput {
  return { stdout: maskCapture(stdout, secrets), stderr: maskCapture(stderr, secrets) };
}

/** Returns the vault values that the host with that `index` has used in `run`. */
export async function readHostSecrets(run: StoredRun, index: number): Promise<string[]> {
  const [[target], playStates] = await Promise.all([
    run.readTargets<Action>([index]),
    run.readPlayStates([index]),
  ]);
  const [playState] = playStates as (Partial<HostPlayState & Pick<TaskStart, "action">> | undefined)[];
  const [hostVariables] = playState?.journal
    ? await new JournalReader(run).read([{ index, head: playState.journal }])
    : [];
  return [target?.action, playState?.action, playState?.job?.action, hostVariables].flatMap(
    (holder) => holder?.secrets ?? [],
  );
}

/**
 * Returns `range` of a stream, masked. It reads beyond both ends of the range, since a secret may straddle
 * them. While the job `isRunning`, final bytes that may begin a secret are withheld until more follow.
 */
export async function readMaskedSlice(
  readSlice: (range: ByteRange) => Promise<Slice | undefined>,
  range: ByteRange,
  { secrets, isRunning }: { secrets: string[]; isRunning: boolean },
): Promise<Slice | undefined> {
  const margin = getMaxSecretLength(secrets);
  if (margin === 0) return readSlice(range);
  const start =
    range.offset >= 0
      ? range.offset
      : Math.max(0, range.offset + ((await readSlice({ offset: 0, length: 0 }))?.size ?? 0));
  const [windowStart, windowEnd] = [Math.max(0, start - margin), start + range.length + margin];
  let window: Slice = { bytes: Buffer.alloc(0), size: windowEnd };
  for (let offset = windowStart; offset < Math.min(windowEnd, window.size);) {
    const slice = await readSlice({ offset, length: windowEnd - offset });
    if (!slice) return undefined;
    window = { bytes: Buffer.concat([window.bytes, slice.bytes]), size: slice.size };
    if (slice.bytes.length === 0) break;
    offset += slice.bytes.length;
  }
  const withheld = isRunning ? countPartialSecretBytes(window.bytes, secrets) : 0;
  const end = Math.min(start - windowStart + range.length, window.bytes.length - withheld);
  return { bytes: maskBytes(window.bytes, secrets).subarray(start - windowStart, end), size: window.size };
}

function maskCapture(capture: Capture, secrets: string[]): Capture {
  const { head, tail, size } = capture;
  return {
    head: maskBytes(head, secrets, { end: isCaptureTruncated(capture) }),
    tail: maskBytes(tail, secrets, { start: true }),
    size,
  };
}
