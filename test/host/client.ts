import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { type HostIdentity, type JobFile, LAUNCH_LIFETIME_SECONDS, type Launch } from "#core/model/job";
import type { SshConnection } from "#ssh/transport";
import { HostSession, type SessionOptions } from "#worker/remote/session";
import { waitUntil } from "../fleet/wait-until.ts";

export type ClientOptions = Partial<SessionOptions> & { jobDir?: string };

/** Wraps a `HostSession` with the launch and poll steps that the worker's engine would perform. */
export class Client {
  private constructor(
    readonly session: HostSession,
    readonly identity: HostIdentity,
    private readonly exitEvents: EventEmitter,
  ) {}

  static async open(connection: SshConnection, { jobDir, ...options }: ClientOptions = {}) {
    const exitEvents = new EventEmitter();
    const signal = new AbortController().signal;
    const session = await HostSession.open(connection, {
      signal,
      onJobExit: (jid) => exitEvents.emit(jid),
      ...options,
    });
    return new Client(session, await session.inspect(jobDir), exitEvents);
  }

  /** A job that has not been launched. */
  createJob(changes: Partial<Launch> = {}): Launch {
    const { dir, dirId, boot, clock } = this.identity;
    const run = changes.run ?? randomBytes(6).toString("hex");
    const expires = clock + LAUNCH_LIFETIME_SECONDS;
    const fixed = { store: "store", host: "web1", maxOutput: 65_536 };
    return { dir, dirId, boot, expires, run, jid: `${run}.0.0`, ...fixed, ...changes };
  }

  /** A text that names `hw_setsid` may start early. */
  launch(job: Launch, text: string, files: JobFile[] = []) {
    return this.session.launch(
      job,
      { text, files, startsEarly: text.includes("$hw_setsid") },
      async () => true,
    );
  }

  poll(job: Launch, settle: boolean | "now" = false) {
    return this.session.poll(job, { maxOutput: job.maxOutput, settle });
  }

  waitForExitNotification(job: Launch) {
    return once(this.exitEvents, job.jid);
  }

  /** Launches, and waits until the command has printed something. */
  async start(text: string, changes: Partial<Launch> = {}) {
    const job = this.createJob(changes);
    await this.launch(job, text);
    await waitUntil(() => this.readStdout(job));
    return job;
  }

  async readStdout(job: Launch) {
    return String((await this.session.read(job, "stdout", { offset: 0, length: 4096 }))?.bytes ?? "");
  }

  /** Polls until the job ends, and flattens its status for `toMatchObject`. */
  async waitForResult(job: Launch) {
    const status = await waitUntil(async () => {
      const status = await this.poll(job);
      return status.kind !== "running" && status.kind !== "draining" && status;
    });
    const output = "output" in status ? status.output : undefined;
    const exit = status.kind === "exited" ? status.exit : undefined;
    return { ...status, ...exit, output, stdout: `${output?.stdout.head}`, stderr: `${output?.stderr.head}` };
  }

  async run(text: string, changes: Partial<Launch> = {}, files: JobFile[] = []) {
    const job = this.createJob(changes);
    await this.launch(job, text, files);
    return this.waitForResult(job);
  }
}

export function createJobFile(bytes: Buffer): JobFile {
  return { size: bytes.length, read: () => [bytes] };
}
