import { randomBytes } from "node:crypto";
import type { JobFile, JobScript, JobStatus, Launch, LaunchRejection } from "#core/model/job";
import { buildCommand, quoteWord } from "#core/text/shell";
import { CacheUploader } from "./cache-uploader.ts";
import { getJobPath, getMarkerPath, NO_BOOT_ID, TICKS_PER_SECOND } from "./paths.ts";
import { buildPutCommand, INLINE_BYTES, type UploadContext, uploadFile } from "./upload.ts";

/** A longer script goes as a file or through a pipe: Linux takes at most 128 KiB in one environment variable. */
const MAX_INLINE_SCRIPT_BYTES = 64 * 1024;
/** A piped script is part of the launch request, which bash reads one byte at a time. */
const MAX_PIPED_SCRIPT_BYTES = 2 * 1024 * 1024;

/**
 * One attempt to launch a job. Its file names are unique, so concurrent attempts cannot corrupt them. Small files
 * are inlined in the launch request, which saves one round trip each.
 */
export class LaunchAttempt {
  readonly #id = randomBytes(8).toString("hex");
  readonly #context: UploadContext;
  readonly #launch: Launch;
  readonly #files: Map<string, JobFile>;
  readonly #cache: CacheUploader;
  /** The commands that write the small files. */
  readonly #inlineCommands: string[] = [];
  readonly #scriptText: string;
  readonly #startMode: "early" | "piped" | "" = "";
  readonly #outputMode: "direct" | "";
  /** Whether any file may be sent with it. */
  readonly hasFiles: boolean;
  #uploadSeconds = 0;

  constructor(context: UploadContext, launch: Launch, script: JobScript) {
    this.#context = context;
    this.#launch = launch;
    this.#files = new Map(script.files.map((file, index) => [String(index), file]));
    this.#cache = new CacheUploader(context, launch, script.cached ?? [], this.#filesPath);
    this.#scriptText = script.text;
    const bytes = Buffer.from(script.text);
    this.#outputMode = script.writesDirectly ? "direct" : "";
    if (bytes.length <= MAX_INLINE_SCRIPT_BYTES) this.#startMode = script.startsEarly ? "early" : "";
    else if (script.isConfidential && bytes.length <= MAX_PIPED_SCRIPT_BYTES) this.#startMode = "piped";
    else {
      this.#files.set("sh", { size: bytes.length, read: () => [bytes] });
      this.#scriptText = '. "$hw_files.sh"';
    }
    this.hasFiles = this.#files.size + this.#cache.size > 0;
  }

  /** Validates the script, and uploads the files that cannot be inlined. */
  async prepare(): Promise<LaunchRejection | undefined> {
    if (`${this.#scriptText}${this.#launch.host}`.includes("\0")) {
      return { kind: "refused", code: "bad_command", message: "a command cannot hold a NUL byte." };
    }
    return this.#timeUpload(() => this.#sendFiles());
  }

  /** Launches the job, assuming that the host's cache is complete. If it is not, fills the cache and launches again. */
  async send(
    sendRequest: (call: string) => Promise<JobStatus | LaunchRejection>,
  ): Promise<JobStatus | LaunchRejection> {
    let response = await sendRequest(this.#buildLaunchCall(this.#cache.buildCheckCommands()));
    if (response.kind === "refused" && response.code === "cache_incomplete") {
      const rejection = !this.#cache.canInline && (await this.#timeUpload(() => this.#cache.fill()));
      response =
        rejection || (await sendRequest(this.#buildLaunchCall(await this.#cache.buildFillCommands())));
    }
    if (response.kind !== "refused") this.#cache.markFilled();
    return response;
  }

  /** Removes the files of an attempt that started nothing. If that fails too, retention removes them. */
  async discard(): Promise<void> {
    if (this.hasFiles)
      await this.#context.channel.execute(buildCommand("hw_remove_uploads", this.#filesPath)).catch(() => {});
  }

  async #sendFiles(): Promise<LaunchRejection | undefined> {
    const cacheRejection =
      !this.#cache.canInline && !this.#cache.wasCachedBefore && (await this.#cache.fill());
    if (cacheRejection) return cacheRejection;
    let remainingBytes = INLINE_BYTES;
    for (const [name, file] of this.#files) {
      const path = `${this.#filesPath}.${name}`;
      const cost = file.size + 2 * path.length;
      if (cost <= remainingBytes) {
        remainingBytes -= cost;
        this.#inlineCommands.push(await buildPutCommand(file, path, this.#markerPath));
        continue;
      }
      const rejection = await uploadFile(this.#context, file, path, this.#markerPath);
      if (rejection) return rejection;
    }
    return undefined;
  }

  async #timeUpload<T>(operation: () => Promise<T>): Promise<T> {
    const startedAt = performance.now();
    const result = await operation();
    this.#uploadSeconds += (performance.now() - startedAt) / 1000;
    return result;
  }

  #buildLaunchCall(cacheCommands: string[]): string {
    const { maxOutput, dirId, boot, expires, timeLimit = 0, run, host } = this.#launch;
    const launchArguments = quoteWords(
      getJobPath(this.#launch),
      this.#markerPath,
      this.#id,
      dirId,
      boot || NO_BOOT_ID,
      // The expiry is extended by the upload time. Otherwise a large file on a slow connection could never launch.
      Math.floor((expires + this.#uploadSeconds) * TICKS_PER_SECOND),
      Math.ceil(timeLimit * TICKS_PER_SECOND),
      this.#files.size,
    );
    // The persistent shell passes these to a supervisor as a command, so they are quoted twice.
    const job = quoteWords(run, host, this.#scriptText, maxOutput, this.#startMode, this.#outputMode);
    const checks = this.#launch.requiresCurrentSession ? ["hw_require_current_session"] : [];
    return buildCommand(
      "hw_launch_job",
      maxOutput,
      launchArguments,
      job,
      [...checks, ...cacheCommands, ...this.#inlineCommands].join(" && "),
    );
  }

  get #filesPath(): string {
    return `${getJobPath(this.#launch)}.in-${this.#id}`;
  }

  get #markerPath(): string {
    return getMarkerPath(this.#launch.dir, this.#launch.store, this.#launch.run);
  }
}

function quoteWords(...values: (string | number)[]): string {
  return values.map(quoteWord).join(" ");
}
