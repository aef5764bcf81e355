import { hash } from "node:crypto";
import type { Outcome } from "#core/model/outcome";
import { decodeCapture, isCaptureTruncated } from "#core/model/output";
import fetch from "#remote/modules/fetch.sh?raw";
import { type FetchAction, MAX_FETCH_BYTES } from "../model/action.ts";
import type { ScriptBuilder } from "./builder.ts";
import { buildFailure, type ExitedJob } from "./result.ts";

/** Ansible's messages, by job note, for the cases that `fail_on_missing: false` ignores. */
const MISSING_FILE_MESSAGES: Record<string, string> = {
  missing: "the remote file does not exist, not transferring, ignored",
  directory: "remote file is a directory, fetch cannot work on directories",
  unreadable: "the remote file is not readable, not transferring, ignored",
};

export function writeFetch(builder: ScriptBuilder, { src }: FetchAction): void {
  builder.addLine(`hw_fetch_file ${builder.expander.expandWord(src)} ${MAX_FETCH_BYTES}`, fetch);
}

/** The file itself is the job's stdout, which the worker stores when the result has a `dest`. */
export function buildFetchOutcome(
  { src, dest, failOnMissing }: FetchAction,
  { exit, output }: ExitedJob,
): Outcome {
  const [note = ""] = exit.notes;
  const msg = Object.hasOwn(MISSING_FILE_MESSAGES, note) ? MISSING_FILE_MESSAGES[note] : undefined;
  if (msg && failOnMissing) return buildFailure("fetch_failed", msg, { file: src });
  if (msg) return { state: "ok", started: true, result: { changed: false, file: src, msg } };
  if (note === "large" || isCaptureTruncated(output.stdout)) {
    const message = `${src} is over the limit of ${MAX_FETCH_BYTES / 2 ** 20} MiB for a fetched file; compress or split it on the host`;
    return buildFailure("fetch_too_large", message, { file: src });
  }
  if (note !== "sent" || exit.outputLost) {
    const reason = exit.outputLost ? "the host's job directory is full" : decodeCapture(output.stderr).trim();
    return buildFailure("fetch_failed", `could not read ${src}: ${reason}`, { file: src });
  }
  const [checksum, md5sum] = ["sha1", "md5"].map((algorithm) => hash(algorithm, output.stdout.head));
  const result = {
    changed: true,
    file: src,
    dest,
    checksum,
    md5sum,
    remote_checksum: checksum,
    remote_md5sum: null,
  };
  return { state: "ok", started: true, result };
}
