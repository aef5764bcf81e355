import type { ModuleResult } from "./outcome.ts";

export const streams = ["stdout", "stderr"] as const;
export type Stream = (typeof streams)[number];

/** One output stream. `size` is its full length. If that exceeds the limit, the middle is omitted. */
export interface Capture {
  head: Buffer;
  /** Empty unless the stream was truncated. */
  tail: Buffer;
  size: number;
}

export type JobOutput = Record<Stream, Capture>;

/**
 * Returns a job's output as result fields. A truncated stream has `*_truncated`, and its full size in
 * `*_bytes`.
 */
export function buildOutputFields({ stdout, stderr }: JobOutput, { trim = true } = {}): ModuleResult {
  const text = (capture: Capture): string =>
    trim ? stripTrailingNewlines(decodeCapture(capture)) : decodeCapture(capture);
  return {
    stdout: text(stdout),
    stderr: text(stderr),
    ...(isCaptureTruncated(stdout) && { stdout_truncated: true, stdout_bytes: stdout.size }),
    ...(isCaptureTruncated(stderr) && { stderr_truncated: true, stderr_bytes: stderr.size }),
  };
}

export function isCaptureTruncated({ head, tail, size }: Capture): boolean {
  return head.length + tail.length < size;
}

/** Returns the captured bytes, with a marker where they were truncated. */
export function getCaptureBytes(capture: Capture): Buffer {
  const { head, tail, size } = capture;
  const marker = isCaptureTruncated(capture)
    ? `\n[... ${size - head.length - tail.length} of ${size} bytes cut ...]\n`
    : "";
  return Buffer.concat([head, Buffer.from(marker), tail]);
}

export function decodeCapture(capture: Capture): string {
  return getCaptureBytes(capture).toString();
}

/** Keeps at most `limit` bytes, half from each end. */
export function truncateCapture(capture: Capture, limit: number): Capture {
  const { head, tail, size } = capture;
  if (head.length + tail.length <= limit) return capture;
  const half = Math.floor(limit / 2);
  return { head: head.subarray(0, half), tail: (tail.length > 0 ? tail : head).subarray(-half), size };
}

function stripTrailingNewlines(text: string): string {
  // A regular expression would take quadratic time on an output that is mostly blank lines.
  let end = text.length;
  while (text[end - 1] === "\n" || text[end - 1] === "\r") end--;
  return text.slice(0, end);
}
