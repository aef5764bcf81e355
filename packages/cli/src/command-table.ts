import type { Command } from "commander";

export interface CommandEntry {
  summary: string;
  /** Imports the command lazily. The returned function adds its arguments, flags and action. */
  load(): Promise<(command: Command, loadCommand: (other: Command) => Promise<void>) => void>;
}

/** Every command, under its heading in `hostwave --help`. */
export const commandTable: Record<string, Record<string, CommandEntry>> = {
  "Start a run": {
    run: {
      summary: "run a command or a module on hosts",
      load: async () => (await import("./commands/start/run.ts")).defineRunCommand,
    },
    play: {
      summary: "run a playbook",
      load: async () => (await import("./commands/start/play.ts")).definePlayCommand,
    },
    jobs: {
      summary: "list, check or start saved jobs",
      load: async () => (await import("./commands/start/jobs.ts")).defineJobsCommand,
    },
    retry: {
      summary: "retry a run on the hosts that did not succeed",
      load: async () => (await import("./commands/start/retry.ts")).defineRetryCommand,
    },
  },
  "Read a run": {
    runs: {
      summary: "list runs, the newest first",
      load: async () => (await import("./commands/read/runs.ts")).defineRunsCommand,
    },
    status: {
      summary: "show a run's progress",
      load: async () => (await import("./commands/read/status.ts")).defineStatusCommand,
    },
    results: {
      summary: "show each host's result so far",
      load: async () => (await import("./commands/read/results.ts")).defineResultsCommand,
    },
    attach: {
      summary: "follow a run to its end",
      load: async () => (await import("./commands/read/attach.ts")).defineAttachCommand,
    },
    logs: {
      summary: "print the output of a run's jobs",
      load: async () => (await import("./commands/read/logs.ts")).defineLogsCommand,
    },
    report: {
      summary: "write a report for a change ticket",
      load: async () => (await import("./commands/read/report.ts")).defineReportCommand,
    },
    history: {
      summary: "list the runs on one host",
      load: async () => (await import("./commands/read/history.ts")).defineHistoryCommand,
    },
    audit: {
      summary: "list who started and controlled each run",
      load: async () => (await import("./commands/read/audit.ts")).defineAuditCommand,
    },
    files: {
      summary: "write the files that a run fetched",
      load: async () => (await import("./commands/read/files.ts")).defineFilesCommand,
    },
  },
  "Control a run": {
    pause: {
      summary: "stop launching a run's remaining hosts",
      load: async () => (await import("./commands/control/pause.ts")).definePauseCommand,
    },
    resume: {
      summary: "continue a paused run",
      load: async () => (await import("./commands/control/resume.ts")).defineResumeCommand,
    },
    approve: {
      summary: "let a run that awaits approval start",
      load: async () => (await import("./commands/control/approve.ts")).defineApproveCommand,
    },
    reject: {
      summary: "cancel a run that awaits approval",
      load: async () => (await import("./commands/control/reject.ts")).defineRejectCommand,
    },
    cancel: {
      summary: "stop a run's jobs",
      load: async () => (await import("./commands/control/cancel.ts")).defineCancelCommand,
    },
    refresh: {
      summary: "poll unknown hosts again",
      load: async () => (await import("./commands/control/refresh.ts")).defineRefreshCommand,
    },
    "give-up": {
      summary: "release unresponsive hosts' slots and locks",
      load: async () => (await import("./commands/control/give-up.ts")).defineGiveUpCommand,
    },
    cleanup: {
      summary: "remove a run's output from hosts",
      load: async () => (await import("./commands/control/cleanup.ts")).defineCleanupCommand,
    },
  },
  Inventory: {
    hosts: {
      summary: "list the hosts that a pattern matches",
      load: async () => (await import("./commands/inventory/hosts.ts")).defineHostsCommand,
    },
    inventory: {
      summary: "show groups, hosts and variables",
      load: async () => (await import("./commands/inventory/inventory.ts")).defineInventoryCommand,
    },
  },
  "Workers and set-up": {
    worker: {
      summary: "start a worker",
      load: async () => (await import("./commands/admin/worker.ts")).defineWorkerCommand,
    },
    workers: {
      summary: "list, drain or resize workers",
      load: async () => (await import("./commands/admin/workers.ts")).defineWorkersCommand,
    },
    serve: {
      summary: "start the dashboard and its API",
      load: async () => (await import("./commands/admin/serve.ts")).defineServeCommand,
    },
    tokens: {
      summary: "list, add or revoke users' tokens",
      load: async () => (await import("./commands/admin/tokens.ts")).defineTokensCommand,
    },
    doctor: {
      summary: "check Redis, workers and hosts",
      load: async () => (await import("./commands/admin/doctor.ts")).defineDoctorCommand,
    },
    local: {
      summary: "show or stop the local stack",
      load: async () => (await import("./commands/admin/local.ts")).defineLocalCommand,
    },
    completion: {
      summary: "print a shell's completions",
      load: async () => (await import("./commands/admin/completion.ts")).defineCompletionCommand,
    },
  },
};
