import { buildJobScript, withShell } from "#ansible/modules/jobs/script";
import { getOutputLimit } from "#ansible/modules/model/action";
import { HostwaveError } from "#core/errors";
import { type JobStatus, LAUNCH_LIFETIME_SECONDS, type LaunchRejection, type SentJob } from "#core/model/job";
import { formatJid } from "#core/model/run";
import type { JobSpec } from "#playbook/plan/program";
import type { WaitListener } from "#ssh/pool/pool";
import { ConnectError } from "#ssh/transport";
import { FetchedFiles } from "#store/files/fetched-files";
import { StoreError } from "#store/redis/errors";
import { type HostLease, LeaseLostError } from "#store/runs/lease";
import type { LaunchIdentity } from "#store/schema/records";
import { purgeBeforeExit, recordRetention } from "../maintenance/retention.ts";
import type { DirectorySearch } from "../remote/job-directories.ts";
import { isFallbackDirectory } from "../remote/paths.ts";
import type { HostShell } from "../remote/pool.ts";
import { HostRejectedError } from "../remote/shell/errors.ts";
import { queryJobStatus } from "./async-status.ts";
import { storeFetchedFile } from "./fetched-file.ts";
import {
  buildErrorDecision,
  type EndDecision,
  getLaunchBlocker,
  handleFailedAttempt,
  handleJobExit,
  handleMissingJob,
  isSameLaunchIdentity,
  type JobDecision,
} from "./job-decision.ts";
import { getPollIntervalMillis } from "./poll-interval.ts";
import { buildRegisteredResult, truncateOutput } from "./registered-output.ts";
import type { LoadedRun } from "./run-cache.ts";
import type { WakeSignal } from "./wake-signal.ts";
import type { WorkerContext } from "./worker-context.ts";

/** How long to wait for an exit notification after a launch. A job that exits by then needs no poll job. */
const QUICK_EXIT_MILLIS = 50;
/** How long to wait for a command's final output to reach the disk. A daemon can keep the pipe open indefinitely. */
const DRAIN_MILLIS = 250;
/** The maximum poll delay for a job that is being cancelled or is draining, or whose connection was lost. */
const SHORT_POLL_MILLIS = 1000;
const MAX_SENDS = 3;

/** The launch started nothing, and must be resent through a new become shell. */
class StaleShellError extends Error {}

/** The identity that a launch would be sent to now, and the host's clock in seconds. */
interface HostInspection {
  identity: LaunchIdentity;
  clock: number;
}

export interface Assignment {
  run: LoadedRun;
  index: number;
  host: string;
  lease: HostLease;
  wakeSignal: WakeSignal;
}

/** State machine for one job on one host. Each `processJob` call sends the next request: launch, poll or cancel. */
export class HostJob {
  readonly jid: string;
  readonly spec: JobSpec;
  readonly #context: WorkerContext;
  readonly #assignment: Assignment;
  readonly #stopListening: () => void;
  #shell: HostShell | undefined;
  #reconnectTimer: NodeJS.Timeout | undefined;
  /** When the host stopped responding, in `AwakeClock` time. Undefined while it responds. */
  #unresponsiveSince: number | undefined;
  /** The job has a stored launch identity, but a stale become shell rejected its only launch. */
  #isLaunchIdentityUnused = false;
  #isShellStale = false;

  constructor(context: WorkerContext, assignment: Assignment, spec: JobSpec) {
    this.#context = context;
    this.#assignment = assignment;
    this.spec = spec;
    this.jid = formatJid(assignment.run.id, assignment.index, spec.number);
    this.#stopListening = context.pool.listen(this.jid, assignment.wakeSignal.notify);
  }

  async processJob(waitListener: WaitListener): Promise<JobDecision> {
    const { lease, run } = this.#assignment;
    const { destination, backgroundHandle } = this.spec;
    if (backgroundHandle && !lease.hostStatus.launchIdentity)
      await lease.adoptJob(JSON.parse(backgroundHandle));
    const blocker = lease.hostStatus.launchIdentity ? undefined : getLaunchBlocker(lease.hostStatus);
    if (blocker) return blocker;

    this.#assignment.wakeSignal.reset();
    const startedAt = this.#context.clock.now();
    const connectionRequest = {
      destination,
      origin: run.settings.origin,
      run: run.id,
      job: this.jid,
      last: this.#isShellStale ? undefined : this.#shell,
      waitListener,
      onNote: run.addNote,
    };
    for (let attempt = 1; ; attempt++) {
      let isReusedConnection = false;
      try {
        const decision = await this.#context.pool.use(connectionRequest, (shell, isNewConnection) => {
          isReusedConnection = !isNewConnection;
          this.#watchShell(shell);
          return this.#sendNextRequest(shell, waitListener);
        });
        this.#unresponsiveSince = undefined;
        return decision;
      } catch (error) {
        if (error instanceof StaleShellError) return this.processJob(waitListener);
        // A pooled connection may have died while idle, so its failure is retried once on a new connection.
        if (!(isReusedConnection && attempt === 1 && error instanceof ConnectError))
          return this.#handleFailure(error, startedAt);
      }
    }
  }

  dispose(): void {
    this.#stopListening();
    this.#shell?.watchers.delete(this.#onConnectionLoss);
    clearTimeout(this.#reconnectTimer);
  }

  async #sendNextRequest(shell: HostShell, waitListener: WaitListener): Promise<JobDecision> {
    const { lease, host, run } = this.#assignment;
    const { action, destination } = this.spec;
    if (action.module === "async_status") {
      const request = {
        action,
        host,
        queriedAction: this.spec.queriedAction,
        queriedHandle: this.spec.queriedHandle,
        destination,
        maxOutput: run.settings.maxOutput,
        isRegistered: this.spec.isRegistered,
      };
      return { kind: "end", ...(await queryJobStatus(this.#context.store, shell.session, request)) };
    }
    const { launchIdentity, state } = lease.hostStatus;
    if (launchIdentity && state === "running") {
      // A network failure leaves all connections half open at once, so this poll must not keep its slot.
      waitListener.onWaiting();
      const status = await this.#pollOrCancel(shell, launchIdentity);
      waitListener.onResponse();
      return this.#interpretStatus(shell, status);
    }

    const { identity, clock } = await this.#inspect(shell, { allowCached: !launchIdentity });
    if (!launchIdentity) return this.#launch(shell, identity, clock);
    if (this.#isLaunchIdentityUnused)
      return getLaunchBlocker(lease.hostStatus) ?? this.#launch(shell, identity, clock);
    // If the identity has changed, a missing claim no longer proves that the command never started.
    if (!isSameLaunchIdentity(launchIdentity, identity))
      return this.#interpretStatus(shell, await this.#pollOrCancel(shell, launchIdentity));
    const blocker = getLaunchBlocker(lease.hostStatus);
    return blocker ? this.#withdraw(shell, launchIdentity, blocker) : this.#launch(shell, identity, clock);
  }

  /** `isFallback` means that the only earlier launch was rejected, and that this one uses another directory. */
  async #launch(
    shell: HostShell,
    identity: LaunchIdentity,
    clock: number,
    isFallback = false,
  ): Promise<JobDecision> {
    const { lease, run, host, wakeSignal } = this.#assignment;
    const { action, destination, environment, number, timeLimit, background } = this.spec;
    const script = buildJobScript(withShell(action, destination), {
      readPayload: run.readPayload,
      environment,
    });
    const expires = clock + LAUNCH_LIFETIME_SECONDS;
    const launch = {
      ...this.#getJobAddress(identity),
      expires,
      host,
      timeLimit,
      ...this.#outputLimit,
      requiresCurrentSession: destination.become !== undefined,
    };
    const replace = isFallback || this.#isLaunchIdentityUnused;
    const wasSentBefore = !replace && lease.hostStatus.launchIdentity !== undefined;
    recordRetention(shell, identity.dir, run.settings.keep);

    // The job may run userdel or usermod, which fail while their user has a process.
    const { store, storeId } = this.#context;
    await shell.login.exitOtherUsersShells(shell, (other) => purgeBeforeExit(other, store, storeId));

    const markSent = (): Promise<boolean> => {
      this.#isLaunchIdentityUnused = false;
      return lease.markSent(number, identity, { replace });
    };
    const response = await shell.session.launch(launch, script, markSent);
    if (response === undefined || response.kind === "refused") {
      const hasOtherSends = wasSentBefore || lease.hostStatus.sendCount > 1;
      if (response?.code === "become_shell_stale") {
        this.#isLaunchIdentityUnused = !hasOtherSends;
        this.#isShellStale = true;
        shell.login.replace(shell);
        throw new StaleShellError();
      }
      const next =
        response &&
        !hasOtherSends &&
        !isFallback &&
        (await this.#findFallbackDirectory(shell, identity, response));
      return next
        ? this.#launch(shell, next.identity, next.clock, true)
        : this.#handleUnstartedLaunch(shell, response, hasOtherSends);
    }
    // After a rejected upload, `launch` polls and may find the job. It is unmarked only if Redis lost a write.
    if (!lease.hostStatus.launchIdentity || !isSameLaunchIdentity(lease.hostStatus.launchIdentity, identity))
      await markSent();
    this.#context.onLaunch();
    const hasExitedQuickly =
      response.kind === "running" && !background && (await wakeSignal.wait(QUICK_EXIT_MILLIS));
    return this.#interpretStatus(shell, hasExitedQuickly ? await this.#poll(shell, identity) : response);
  }

  /** Returns another directory for a rejected launch: the recreated job directory, or a fallback directory. */
  async #findFallbackDirectory(
    shell: HostShell,
    rejectedIdentity: LaunchIdentity,
    { code }: LaunchRejection,
  ): Promise<HostInspection | undefined> {
    if (!/^(job_dir_changed|job_dir_unwritable|disk_full)$/.test(code)) return undefined;
    try {
      const next = await this.#inspect(shell, { useFallback: code !== "job_dir_changed" || undefined });
      return isSameLaunchIdentity(next.identity, rejectedIdentity) ? undefined : next;
    } catch (error) {
      if (error instanceof HostRejectedError) return undefined;
      throw error;
    }
  }

  /** Handles a launch request that started nothing. `hasOtherSends` means that another request may have. */
  async #handleUnstartedLaunch(
    shell: HostShell,
    rejection: LaunchRejection | undefined,
    hasOtherSends: boolean,
  ): Promise<JobDecision> {
    const { hostStatus } = this.#assignment.lease;
    const isTransient =
      rejection?.code === "launch_expired" || (hasOtherSends && rejection?.code === "job_dir_changed");
    if (isTransient && hostStatus.sendCount < MAX_SENDS)
      return { kind: "defer", delay: 0, connectFailures: hostStatus.connectFailures };
    const unstartedDecision = rejection
      ? buildErrorDecision("failed", false, rejection.code, rejection.message)
      : (getLaunchBlocker(hostStatus) as EndDecision);
    return hostStatus.launchIdentity && hasOtherSends
      ? this.#withdraw(shell, hostStatus.launchIdentity, unstartedDecision)
      : unstartedDecision;
  }

  /** Tries to take the job's claim on the host. Success proves that the command never started. */
  async #withdraw(
    shell: HostShell,
    launchIdentity: LaunchIdentity,
    unstartedDecision: EndDecision,
  ): Promise<JobDecision> {
    const { session } = shell;
    const { lease } = this.#assignment;
    const job = this.#getJobAddress(launchIdentity);
    const status = await (lease.hostStatus.cancel
      ? session.cancel(job, this.#outputLimit)
      : session.withdraw(job, this.#outputLimit));
    return this.#interpretStatus(shell, status, unstartedDecision);
  }

  async #pollOrCancel(shell: HostShell, launchIdentity: LaunchIdentity): Promise<JobStatus> {
    const { lease } = this.#assignment;
    const status = await this.#poll(shell, launchIdentity);
    if (status.kind !== "running" || !lease.hostStatus.cancel) return status;
    return shell.session.cancel(this.#getJobAddress(launchIdentity), this.#outputLimit);
  }

  #poll(
    { session }: HostShell,
    launchIdentity: LaunchIdentity,
    settle: boolean | "now" = false,
  ): Promise<JobStatus> {
    this.#assignment.wakeSignal.reset();
    return session.poll(this.#getJobAddress(launchIdentity), { ...this.#outputLimit, settle });
  }

  async #interpretStatus(
    shell: HostShell,
    status: JobStatus,
    unstartedDecision?: EndDecision,
  ): Promise<JobDecision> {
    const { lease, run, wakeSignal } = this.#assignment;
    const { hostStatus } = lease;
    if (!hostStatus.launchIdentity)
      throw new Error(`job ${this.jid} has a status on its host, but no launch identity`);
    const { launchIdentity, sentAt, cancel } = hostStatus;

    if (status.kind === "absent" || status.kind === "withdrawn") {
      const { identity } = await this.#inspect(shell);
      const isProvenUnstarted =
        status.kind === "withdrawn" &&
        hostStatus.state !== "running" &&
        isSameLaunchIdentity(launchIdentity, identity);
      if (!isProvenUnstarted) return handleMissingJob(hostStatus, launchIdentity, identity);
      return (
        unstartedDecision ??
        buildErrorDecision("cancelled", false, "cancelled", "cancelled before it started")
      );
    }
    const isOutputRemoved = status.kind === "exited" && status.exit.outputRemoved;
    if (this.spec.background && !this.spec.backgroundHandle && !cancel && !isOutputRemoved) {
      const result = { changed: true, ansible_job_id: this.jid, started: true, finished: false };
      const backgroundHandle = JSON.stringify({ job: this.spec.number, launchIdentity, sentAt });
      return { kind: "end", outcome: { state: "ok", started: true, result }, backgroundHandle };
    }
    switch (status.kind) {
      case "running": {
        const interval = getPollIntervalMillis(
          this.spec,
          run.settings,
          this.#context.fleetLoad.activeHostCount,
        );
        return { kind: "running", delay: cancel ? Math.min(interval, SHORT_POLL_MILLIS) : interval };
      }
      case "draining": {
        await wakeSignal.wait(DRAIN_MILLIS);
        const settled = await this.#poll(shell, launchIdentity, cancel ? "now" : true);
        // A filter process is still forwarding output. Its exit sends a notification, but its timeout on the host
        // does not.
        return settled.kind === "draining"
          ? { kind: "running", delay: SHORT_POLL_MILLIS }
          : this.#interpretStatus(shell, settled);
      }
      default: {
        const { action, number } = this.spec;
        const endDecision = this.#buildEndDecision(status, sentAt);
        if (action.module !== "fetch") return endDecision;
        const files = new FetchedFiles(this.#context.store.backend, run.id);
        return storeFetchedFile(files, { ...this.#assignment, number, action }, endDecision);
      }
    }
  }

  #buildEndDecision(
    status: JobStatus & { kind: "exited" | "gone" },
    sentAt: number | undefined,
  ): EndDecision {
    const { action, isRegistered } = this.spec;
    if (!isRegistered || action.module === "fetch") return handleJobExit(status, action, sentAt);
    const { maxOutput } = this.#assignment.run.settings;
    const output = truncateOutput(status.output, maxOutput);
    if (status.kind === "gone" || status.exit.outputRemoved)
      return handleJobExit({ ...status, output }, action, sentAt);
    const endDecision = handleJobExit(status, action, sentAt);
    return {
      ...endDecision,
      ...buildRegisteredResult(endDecision.outcome, status, { action, maxOutput }),
      output,
    };
  }

  #handleFailure(error: unknown, startedAt: number): JobDecision {
    const { lease, run, host } = this.#assignment;
    const { clock, log, signal } = this.#context;
    if (error instanceof LeaseLostError || error instanceof StoreError || signal.aborted) throw error;
    const logFields = { run: run.id, host, jid: this.jid };
    if (error instanceof HostwaveError) log.debug({ ...logFields, code: error.code }, error.message);
    else log.error({ ...logFields, err: error }, "unexpected error");

    const hostStatus = this.#isLaunchIdentityUnused
      ? { ...lease.hostStatus, launchIdentity: undefined, waitsOffline: undefined }
      : lease.hostStatus;
    if (hostStatus.launchIdentity)
      this.#unresponsiveSince ??= startedAt - (hostStatus.unresponsiveMillis ?? 0);
    return handleFailedAttempt(hostStatus, run.settings, {
      error,
      unresponsiveMillis: Math.round(clock.now() - (this.#unresponsiveSince ?? startedAt)),
      // A host that is asked again gets one try, and the usual grace only once it has answered.
      shouldRetry: !hostStatus.recheck || this.#shell !== undefined,
      jitter: Math.random(),
    });
  }

  async #inspect({ session, hostKey }: HostShell, search?: DirectorySearch): Promise<HostInspection> {
    const { jobDir, tempDir } = this.spec.destination;
    const { launchIdentity } = this.#assignment.lease.hostStatus;
    const defaultSearch = {
      tempDir,
      jid: this.jid,
      useFallback: (launchIdentity && isFallbackDirectory(launchIdentity.dir)) || undefined,
    };
    const { user, dir, dirId, boot, clock } = await session.inspect(jobDir, { ...defaultSearch, ...search });
    return { identity: { user, hostKey, dir, dirId, boot }, clock };
  }

  get #outputLimit(): { maxOutput: number } {
    const { action, isRegistered } = this.spec;
    return { maxOutput: getOutputLimit(action, this.#assignment.run.settings.maxOutput, isRegistered) };
  }

  #getJobAddress(launchIdentity: LaunchIdentity): Required<SentJob> {
    return { ...launchIdentity, jid: this.jid, store: this.#context.storeId, run: this.#assignment.run.id };
  }

  #watchShell(shell: HostShell): void {
    this.#shell?.watchers.delete(this.#onConnectionLoss);
    this.#shell = shell;
    this.#isShellStale = false;
    shell.watchers.add(this.#onConnectionLoss);
  }

  /** No exit notification can arrive on a lost connection, so poll sooner than scheduled. */
  readonly #onConnectionLoss = (): void => {
    clearTimeout(this.#reconnectTimer);
    this.#reconnectTimer = setTimeout(
      this.#assignment.wakeSignal.notify,
      SHORT_POLL_MILLIS * (0.25 + Math.random() * 0.75),
    );
  };
}
