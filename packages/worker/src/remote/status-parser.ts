import type { JobStatus } from "#core/model/job";
import type { Capture, JobOutput } from "#core/model/output";
import { TICKS_PER_SECOND } from "./paths.ts";
import type { ReplyReader } from "./shell/reply-reader.ts";

/** The host sends output in whole blocks of this size, which `dd` can seek to. */
const BLOCK_BYTES = 4096;

/** The host's fast path, which reads with shell builtins, altered the output, so it must be requested again. */
export interface InexactStatus {
  kind: "inexact";
}

/** Returns the maximum size of a reply that carries `length` bytes of a stream. */
export function getMaxReplyBytes(length: number): number {
  return length + 4 * BLOCK_BYTES;
}

export function parseStatus(reply: ReplyReader, maxOutput: number): JobStatus | InexactStatus {
  const kind = reply.readOneOf("absent", "withdrawn", "running", "draining", "exited", "killed", "rebooted");
  switch (kind) {
    case "exited": {
      const rc = reply.readInteger();
      const stopped = reply.readOneOf("", "timeout", "cancel");
      const lost = reply.readOneOf("", "0", "1") === "1";
      const notes = reply.readText().split("\n").slice(0, -1);
      const seconds = Math.max(0, reply.readInteger()) / TICKS_PER_SECOND;
      const { output, isExact, isIncomplete, isRemoved } = parseOutput(reply, maxOutput);
      const exit = { rc, ...(stopped && { stopped }), notes, seconds, outputLost: lost || isIncomplete };
      return isExact
        ? { kind, exit: isRemoved ? { ...exit, outputRemoved: true } : exit, output }
        : { kind: "inexact" };
    }
    case "killed":
    case "rebooted":
      return { kind: "gone", reason: kind, output: parseOutput(reply, maxOutput).output };
    default:
      return { kind };
  }
}

function parseOutput(
  reply: ReplyReader,
  max: number,
): { output: JobOutput; isExact: boolean; isIncomplete: boolean; isRemoved: boolean } {
  let isRemoved = false;
  let isExact = true;
  let isIncomplete = false;
  const parseCapture = (): Capture => {
    const recorded = Number(reply.readText(/^\d{0,15}$/));
    const encoding = reply.readOneOf("missing", "text", "blocks");
    const size = reply.readCount();
    const [head, tail] = [reply.readBytes(), reply.readBytes()];
    // After a crash, the recorded size can survive although the bytes were lost.
    isIncomplete ||= encoding === "missing" || size < recorded;
    isRemoved ||= encoding === "missing";
    isExact &&= encoding !== "text" || head.length === size;
    const tailLength = size > max ? Math.floor(max / 2) : 0;
    return {
      head: sliceBlocks(head, 0, Math.min(size, max) - tailLength),
      tail: sliceBlocks(tail, size - tailLength, tailLength),
      size,
    };
  };
  const output = { stdout: parseCapture(), stderr: parseCapture() };
  return { output, isExact, isIncomplete, isRemoved };
}

/** Parses the result in an exit notification. Returns undefined if it is incomplete or the shell altered its bytes. */
export function parseNotifiedResult(line: string): JobStatus | undefined {
  const [, token, packed = ""] = /^(\w+) (.*)$/s.exec(line) ?? [];
  const fields = packed.replaceAll(`${token};`, "\n").split(`${token},`);
  const [rc = "", ticks = "", notes = "", outSize, out = "", errSize, err = "", end] = fields;
  const isComplete = end === "" && outSize === String(out.length) && errSize === String(err.length);
  if (!isComplete || !/^-?\d{1,3} \d{1,15}$/.test(`${rc} ${ticks}`)) return undefined;
  const toBytes = (text: string): Buffer => Buffer.from(text, "latin1");
  const toCapture = (text: string): Capture => ({
    head: toBytes(text),
    tail: Buffer.alloc(0),
    size: text.length,
  });
  const exit = {
    rc: Number(rc),
    notes: toBytes(notes).toString().split("\n").slice(0, -1),
    seconds: Number(ticks) / TICKS_PER_SECOND,
    outputLost: false,
  };
  return { kind: "exited", exit, output: { stdout: toCapture(out), stderr: toCapture(err) } };
}

export function parseSlice(reply: ReplyReader, length: number): { bytes: Buffer; size: number } | undefined {
  if (reply.readOneOf("missing", "blocks") === "missing") return undefined;
  const size = reply.readCount();
  const offset = reply.readCount();
  // The file may have grown since it was measured.
  return {
    bytes: sliceBlocks(reply.readBytes(), offset, Math.max(0, Math.min(length, size - offset))),
    size,
  };
}

function sliceBlocks(blocks: Buffer, offset: number, length: number): Buffer {
  return blocks.subarray(offset % BLOCK_BYTES, (offset % BLOCK_BYTES) + length);
}
