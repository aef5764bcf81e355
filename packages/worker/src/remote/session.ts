import { randomUUID } from "node:crypto";
import type { HostCheckResult } from "#core/model/host-query";
import {
  type HostIdentity,
  type JobAddress,
  type JobScript,
  type JobStatus,
  LAUNCH_LIFETIME_SECONDS,
  type Launch,
  type LaunchRejection,
  type SentJob,
} from "#core/model/job";
import { describeLogoutRisk } from "#core/model/logout";
import { buildCommand } from "#core/text/shell";
import type { SessionRequest } from "#ssh/pool/pooled-connection";
import type { SshConnection } from "#ssh/transport";
import { ExitNotificationReader } from "./exit-notification-reader.ts";
import { parseDiagnostics, parseLogoutRisks } from "./inspection.ts";
import { type DirectorySearch, JobDirectories } from "./job-directories.ts";
import { LaunchAttempt } from "./launch-attempt.ts";
import { getJobPath, getMarkerPath, getRunPath, NAME_PATTERN, TICKS_PER_SECOND } from "./paths.ts";
import { createProtocolError, HostRejectedError } from "./shell/errors.ts";
import type { ReplyReader } from "./shell/reply-reader.ts";
import { RequestChannel } from "./shell/request-channel.ts";
import { splitTerminalOutput } from "./shell/terminal.ts";
import { openUserShell } from "./shell/user-shell.ts";
import { LIBRARY } from "./shell-library.ts";
import { getMaxReplyBytes, parseSlice, parseStatus } from "./status-parser.ts";
import type { UploadContext } from "./upload.ts";

const RESPONSE_TIMEOUT_MILLIS = 30_000;
const EXIT_TIMEOUT_MILLIS = 3000;
const MAX_READ_BYTES = 4 * 1024 * 1024;
const MAX_RUN_LIST_BYTES = 16 * 1024 * 1024;

export interface SessionOptions extends SessionRequest {
  /**
   * Called on an exit notification for a job that this session launched or polled, possibly before `launch`
   * returns.
   */
  onJobExit(jid: string): void;
  /** The maximum milliseconds to wait for output from the host. */
  responseTimeout?: number;
}

/**
 * One persistent shell on a host, running `remote/`. A request that the host rejects throws `HostRejectedError`.
 * After a `ConnectError`, the request may or may not have been executed.
 */
export class HostSession {
  readonly closed: Promise<void>;
  readonly #context: UploadContext;
  readonly #channel: RequestChannel;
  readonly #notifications: ExitNotificationReader;
  readonly #directories: JobDirectories;

  private constructor(context: UploadContext, notifications: ExitNotificationReader) {
    this.#context = context;
    this.#channel = context.channel;
    this.#notifications = notifications;
    this.#directories = new JobDirectories(context.channel);
    this.closed = new Promise((resolve) => {
      context.channel.signal.addEventListener("abort", () => {
        notifications.close();
        resolve();
      });
    });
  }

  static async open(connection: SshConnection, options: SessionOptions): Promise<HostSession> {
    const { become, signal, timeout, reused, onJobExit } = options;
    const timeoutMillis = timeout && timeout * 1000;
    const responseTimeout = options.responseTimeout ?? Math.max(RESPONSE_TIMEOUT_MILLIS, timeoutMillis ?? 0);
    const shellOptions = { become, responseTimeout: timeoutMillis ?? responseTimeout };
    const userShell = await openUserShell(connection, { ...shellOptions, signal, checkGroups: reused });
    const delimiter = userShell.terminal ? randomUUID() : "";
    const shell = delimiter ? splitTerminalOutput(userShell.shell, delimiter) : userShell.shell;
    const notifications = new ExitNotificationReader(onJobExit);
    const channel = new RequestChannel(shell, responseTimeout, (chunk) => notifications.readChunk(chunk));
    const session = new HostSession({ connection, channel, shellOptions, responseTimeout }, notifications);
    const onAbort = (): void => channel.close(signal.reason);
    signal.addEventListener("abort", onAbort);
    if (signal.aborted) onAbort();
    try {
      const call = buildCommand("hw_open_session", userShell.login ?? "", delimiter);
      await channel.sendRequest({ prelude: LIBRARY, call, parse: (reply) => reply.readOneOf("ready") });
      return session;
    } finally {
      signal.removeEventListener("abort", onAbort);
    }
  }

  /** Jobs keep running. */
  close(): void {
    this.#channel.close();
  }

  /** Like `close`, but resolves only when the shell and its idle helper processes have exited on the host. */
  async exit(): Promise<void> {
    // Under sudo's `log_subcmds`, the shell stays for its running jobs.
    using _timer = setTimeout(() => this.close(), EXIT_TIMEOUT_MILLIS);
    this.#channel.sendFinalCall("hw_exit_session");
    await this.closed;
  }

  /** Finds or creates the job directory. */
  inspect(jobDir: string | undefined, search?: DirectorySearch): Promise<HostIdentity> {
    return this.#directories.find(jobDir, search);
  }

  /**
   * Starts the job, or returns its status if it is already claimed. Large files are uploaded first. No byte of the
   * launch request is written until `beforeSend` returns true. If that returns false, the result is undefined.
   */
  async launch(
    launch: Launch,
    script: JobScript,
    beforeSend: () => Promise<boolean>,
  ): Promise<JobStatus | LaunchRejection | undefined> {
    const attempt = new LaunchAttempt(this.#context, launch, script);
    let rejection: LaunchRejection | undefined;
    let shouldSend = false;
    try {
      rejection = await attempt.prepare();
      shouldSend = !rejection && (await beforeSend());
    } finally {
      if (!shouldSend) await attempt.discard();
    }
    if (shouldSend) {
      const response = await attempt.send((call) => this.#requestStatus(launch, launch.maxOutput, call));
      if (response.kind !== "refused" || !attempt.hasFiles) return response;
      rejection = response;
      await attempt.discard();
    }
    if (!rejection) return undefined;
    // A failed upload does not show whether an earlier launch started the job, so poll for it.
    this.#directories.clearCache();
    const status = await this.poll(launch, { maxOutput: launch.maxOutput, settle: false });
    return status.kind === "absent" ? rejection : status;
  }

  /**
   * With `settle`, a draining job is reported as exited with its output so far, unless a filter process is still
   * forwarding output. With "now", it is reported as exited regardless.
   */
  async poll(
    job: JobAddress,
    { maxOutput, settle }: { maxOutput: number; settle: boolean | "now" },
  ): Promise<JobStatus> {
    const notifiedStatus = this.#notifications.takeResult(job.jid);
    if (
      notifiedStatus?.kind === "exited" &&
      notifiedStatus.output.stdout.size + notifiedStatus.output.stderr.size <= maxOutput
    ) {
      this.#notifications.unsubscribe(job.jid);
      return notifiedStatus;
    }
    const call = buildCommand(
      "hw_poll_job",
      getJobPath(job),
      maxOutput,
      settle === true ? "settle" : settle || "",
    );
    return throwIfRejected(await this.#requestStatus(job, maxOutput, call));
  }

  /**
   * Returns whether the job has a live process, or undefined if the host cannot tell. It needs none of the job's
   * files.
   */
  async hasProcesses(jid: string): Promise<boolean | undefined> {
    const parse = (reply: ReplyReader): string => reply.readOneOf("some", "none", "unknown");
    const found = await this.#sendRequest(buildCommand("hw_find_processes", jid), parse);
    return found === "unknown" ? undefined : found === "some";
  }

  /**
   * Withdraws an unstarted job, or begins to stop a started one. It stays `running` until its process group has
   * exited.
   */
  cancel(job: SentJob, { maxOutput }: { maxOutput: number }): Promise<JobStatus> {
    return this.#requestWithdrawal(job, maxOutput, "cancel");
  }

  /**
   * Tries to take the job's claim, and never stops a job. `absent` means that it is no longer known whether it
   * started.
   */
  withdraw(job: SentJob, { maxOutput }: { maxOutput: number }): Promise<JobStatus> {
    return this.#requestWithdrawal(job, maxOutput, "");
  }

  /** Reads at most 4 MiB. A negative `offset` counts from the end. Returns undefined if the files have been removed. */
  async read(
    job: JobAddress,
    stream: "stdout" | "stderr",
    range: { offset: number; length: number },
  ): Promise<{ bytes: Buffer; size: number } | undefined> {
    const length = Math.min(range.length, MAX_READ_BYTES);
    if (!Number.isSafeInteger(range.offset) || !Number.isSafeInteger(length) || length < 0) {
      throw new RangeError(`cannot read ${range.length} bytes from offset ${range.offset}`);
    }
    const call = buildCommand(
      "hw_send_file_range",
      `${getJobPath(job)}.${stream === "stdout" ? "out" : "err"}`,
      range.offset,
      length,
    );
    return this.#sendRequest(call, (reply) => parseSlice(reply, length), getMaxReplyBytes(length));
  }

  /** Removes an ended job's output. Its claim and exit code stay. */
  async clean(job: JobAddress): Promise<"cleaned" | "running" | "absent"> {
    this.#notifications.takeResult(job.jid);
    return this.#sendRequest(buildCommand("hw_clean_job", getJobPath(job)), (reply) =>
      reply.readOneOf("cleaned", "running", "absent"),
    );
  }

  /** Returns the ids of the runs of `store` that have files in `dir`. */
  async listRuns(dir: string, store: string): Promise<string[]> {
    const parse = (reply: ReplyReader): string[] => {
      const names: string[] = [];
      while (!reply.isAtEnd) names.push(reply.readText());
      return names.filter((name) => NAME_PATTERN.test(name));
    };
    return this.#sendRequest(
      buildCommand("hw_list_runs", getMarkerPath(dir, store)),
      parse,
      MAX_RUN_LIST_BYTES,
    );
  }

  /**
   * Removes a run's files, except those of live jobs, and blocks further launches of the run. Returns true if no
   * file remains, which requires a second call after every launch has expired.
   */
  async purge(dir: string, store: string, run: string): Promise<boolean> {
    const lifetime = LAUNCH_LIFETIME_SECONDS * TICKS_PER_SECOND;
    const call = buildCommand("hw_purge_run", getRunPath(dir, run), getMarkerPath(dir, store, run), lifetime);
    return this.#sendRequest(call, (reply) => reply.readOneOf("purged", "kept") === "purged");
  }

  async runDiagnostics(jobDir: string | undefined, tempDir?: string): Promise<HostCheckResult> {
    const identity = await this.inspect(jobDir, { tempDir, useFallback: false });
    return this.#sendRequest(buildCommand("hw_run_diagnostics", identity.dir), (reply) =>
      parseDiagnostics(reply, identity),
    );
  }

  async #requestWithdrawal(job: SentJob, maxOutput: number, stop: "cancel" | ""): Promise<JobStatus> {
    const { dir, dirId = "", boot = "", store, run } = job;
    const marker = store && run ? getMarkerPath(dir, store, run) : "";
    const call = buildCommand("hw_withdraw_job", getJobPath(job), maxOutput, dirId, boot, marker, stop);
    return throwIfRejected(await this.#requestStatus(job, maxOutput, call));
  }

  async #sendRequest<T>(call: string, parse: (reply: ReplyReader) => T, bytes?: number): Promise<T> {
    const response = await this.#channel.sendRequest({
      call,
      bytes,
      parse: (reply) => reply.readRejection() ?? { kind: "answer" as const, value: parse(reply) },
    });
    return throwIfRejected(response).value;
  }

  async #requestStatus(
    job: JobAddress,
    maxOutput: number,
    call: string,
  ): Promise<JobStatus | LaunchRejection> {
    const parse = (reply: ReplyReader): ReturnType<typeof parseStatus> | LaunchRejection =>
      reply.readRejection() ?? parseStatus(reply, maxOutput);
    const bytes = 2 * getMaxReplyBytes(maxOutput);
    this.#notifications.subscribe(job.jid);
    let status = await this.#channel.sendRequest({ call, parse, bytes });
    if (status.kind === "inexact") {
      const exactCall = buildCommand("hw_poll_job", getJobPath(job), maxOutput, "now", "exact");
      status = await this.#channel.sendRequest({ call: exactCall, parse, bytes });
    }
    if (status.kind === "inexact") {
      this.#channel.close(createProtocolError("output of the wrong size"));
      throw this.#channel.signal.reason;
    }
    if (status.kind === "running" || status.kind === "draining") this.#notifications.subscribe(job.jid);
    else this.#notifications.unsubscribe(job.jid);
    const mayHaveMoved = status.kind === "refused" && status.code !== "cache_incomplete";
    if (mayHaveMoved || status.kind === "absent") this.#directories.clearCache();
    if (status.kind !== "gone" || status.reason !== "killed") return status;
    const risk = describeLogoutRisk(await this.#sendRequest("hw_check_logout", parseLogoutRisks));
    return risk ? { ...status, explanation: `${risk.cause}. ${risk.fix}` } : status;
  }
}

function throwIfRejected<T extends { kind: string }>(response: T | LaunchRejection): T {
  if ("code" in response) throw new HostRejectedError(response.code, response.message);
  return response;
}
