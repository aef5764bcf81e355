import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { JobFile, LaunchRejection } from "#core/model/job";
import { buildCommand, stripComments, toPrintfFormat } from "#core/text/shell";
import receiveScript from "#remote/session/receive.sh?raw";
import type { Shell, SshConnection } from "#ssh/transport";
import { createResponseTimeoutError } from "./shell/errors.ts";
import type { RequestChannel } from "./shell/request-channel.ts";
import { openUserShell, type UserShellOptions } from "./shell/user-shell.ts";
import { waitForOutput } from "./shell/wait-for-output.ts";

/**
 * Above this size, a separate shell is faster than an escaped argument, since bash reads commands one byte at a
 * time.
 */
export const INLINE_BYTES = 32 * 1024;

/** The most that is written between two checks that the host still reads. */
const CHUNK_BYTES = 64 * 1024;

/** The last upload queued on each connection. Uploads are serialized to stay within sshd's `MaxSessions`. */
const lastUploads = new WeakMap<SshConnection, Promise<unknown>>();

export interface UploadContext {
  connection: SshConnection;
  channel: RequestChannel;
  /** How to open another shell as the same user. */
  shellOptions: Omit<UserShellOptions, "signal">;
  responseTimeout: number;
}

/** Uploads `file` to `path`. `marker` is created first, so that retention finds the file even if no launch follows. */
export async function uploadFile(
  context: UploadContext,
  file: JobFile,
  path: string,
  marker: string,
): Promise<LaunchRejection | undefined> {
  const { channel } = context;
  if (file.size <= INLINE_BYTES) return channel.execute(await buildPutCommand(file, path, marker));
  const rejection = await channel.execute(buildCommand("hw_put_file", path, marker, file.size, ""));
  if (rejection) return rejection;
  const queuedUpload = Promise.resolve(lastUploads.get(context.connection)).then(() =>
    streamFile(context, file, path),
  );
  lastUploads.set(
    context.connection,
    queuedUpload.catch(() => {}),
  );
  await queuedUpload;
  return channel.execute(buildCommand("hw_put_file", path, marker, file.size));
}

/** Returns the command that writes a small file. */
export async function buildPutCommand(file: JobFile, path: string, marker: string): Promise<string> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of readChunks(file)) chunks.push(chunk);
  return buildCommand("hw_put_file", path, marker, file.size, toPrintfFormat(Buffer.concat(chunks)));
}

async function* readChunks(file: JobFile): AsyncGenerator<Uint8Array> {
  let size = 0;
  for await (const bytes of file.read()) {
    size += bytes.length;
    for (let offset = 0; offset < bytes.length; offset += CHUNK_BYTES)
      yield bytes.subarray(offset, offset + CHUNK_BYTES);
  }
  if (size !== file.size)
    throw new Error(`a job's file has ${size} bytes, but its declared size is ${file.size}`);
}

async function streamFile(
  { connection, channel, shellOptions, responseTimeout }: UploadContext,
  file: JobFile,
  path: string,
): Promise<void> {
  const { shell, terminal } = await openUserShell(connection, { ...shellOptions, signal: channel.signal });
  const abortController = new AbortController();
  try {
    const nonce = randomUUID();
    const call = buildCommand("hw_receive_file", nonce, path, terminal ? file.size : "");
    shell.stdin.write(`{ ${stripComments(receiveScript)}${call}; }\n`);
    let isSending = false;
    const timer = setTimeout(
      () => abortController.abort(createResponseTimeoutError(responseTimeout)),
      responseTimeout,
    );
    const onClose = (): void => abortController.abort(channel.signal.reason);
    channel.signal.addEventListener("abort", onClose, { signal: abortController.signal });
    abortController.signal.addEventListener("abort", () => clearTimeout(timer));
    await waitForOutput(shell, { signal: abortController.signal }, (output) => {
      if (!isSending && output.includes(`${nonce}:ready`)) {
        isSending = true;
        writeChunks(shell, file, abortController.signal, () => timer.refresh()).then(
          () => terminal || shell.stdin.end(),
          (error) => abortController.abort(error),
        );
      }
      return output.includes(`${nonce}:done`);
    });
  } finally {
    abortController.abort();
    shell.close();
  }
}

async function writeChunks(
  shell: Shell,
  file: JobFile,
  signal: AbortSignal,
  onProgress: () => void,
): Promise<void> {
  for await (const chunk of readChunks(file)) {
    signal.throwIfAborted();
    onProgress();
    if (shell.stdin.write(chunk)) continue;
    // A write fails if the remote shell has stopped reading. The reason arrives on its stdout.
    const drained = await once(shell.stdin, "drain", { signal }).catch(() => undefined);
    if (!drained) return;
  }
}
