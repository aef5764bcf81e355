import { UsageError } from "#core/errors";
import { compressHostRanges } from "#core/host-list/compress";
import { describeFailureCause, formatCounts } from "#core/model/alert";
import { hasSucceeded } from "#core/model/outcome";
import type { Store } from "#store/store";
import type { Run } from "../api/fleet.ts";
import type { AuditEntry, ReportFormat } from "../api/history.ts";
import type { NamedHostResult, RunStatus } from "../api/reports.ts";
import { readAuditEntries } from "../history/history.ts";
import { ignoreExpiredRun } from "../run/list.ts";
import { formatResultDiff } from "./diff.ts";
import { type Block, renderHtml, renderMarkdown } from "./document.ts";

const MAX_GROUPS = 200;
const MAX_OUTPUT_LENGTH = 4000;
const RENDERERS = { html: renderHtml, markdown: renderMarkdown };

/** One self-contained document for a change ticket: a run, and every retry that followed it. */
export async function renderRunReport(
  store: Store,
  openRun: (id: string) => Run,
  id: string,
  format: ReportFormat = "html",
): Promise<string> {
  if (!Object.hasOwn(RENDERERS, format)) throw new UsageError("a report's format is html or markdown.");
  const first = await openRun(id).status();
  const blocks: Block[] = [];
  const statuses = [first];
  for (const status of statuses) {
    const prefix = status === first ? "" : `Retry ${status.run}: `;
    const actions = await readAuditEntries(store, { run: status.run, since: status.createdAt, limit: 1000 });
    blocks.push(
      { heading: `${prefix}What was asked` },
      buildRequestTable(status, actions[0]),
      { heading: `${prefix}Who did what` },
      {
        columns: ["When", "Who", "Action", "Hosts"],
        rows: actions.toReversed().map(({ at, by, action, hosts }) => [at, by, action, String(hosts ?? "")]),
      },
      ...(await buildOutcomeBlocks(openRun(status.run), status, prefix)),
    );
    for (const retry of status.retries ?? []) {
      const retried = await openRun(retry).status().catch(ignoreExpiredRun);
      if (retried) statuses.push(retried);
    }
  }
  return RENDERERS[format](`Run ${id}: ${first.name ?? first.target}`, blocks);
}

function buildRequestTable(status: RunStatus, record: AuditEntry | undefined): Block {
  const fields = {
    Run: status.run,
    "Saved job": status.job,
    [status.kind === "play" ? "Playbook" : "Task"]: status.task || status.module,
    Module: status.kind === "play" ? undefined : status.module,
    Target: status.target,
    Limit: record?.limit,
    Window: status.window?.join("; "),
    Deadline: status.deadline,
    Variables: record?.variables?.join(", "),
    Mode: status.check && "check: nothing was changed",
    "Playbook's SHA-256": record?.playbookHash,
    "Git commit":
      record?.gitCommit && `${record.gitCommit}${record.gitDirty ? ", with uncommitted changes" : ""}`,
    "Retry of": status.retryOf,
    "Retried by": status.retries?.join(", "),
    "Started by": `${status.startedBy.user} on ${status.startedBy.machine}`,
    "Approved by": status.approvedBy,
    Started: status.createdAt,
    Finished: status.finishedAt ?? `not yet: it is ${status.state}`,
    Result: formatCounts(status),
  };
  const rows = Object.entries(fields).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return { columns: ["Item", "Value"], rows };
}

async function buildOutcomeBlocks(run: Run, status: RunStatus, prefix: string): Promise<Block[]> {
  const [changed, failed, states] = [new HostGroups(), new HostGroups(), new HostGroups()];
  for await (const host of run.hosts()) {
    states.add(host.host, host.state);
    const changes = host.steps?.map(({ step, result }) => ({ what: step.name, result })) ?? [
      { what: status.module, result: host.result },
    ];
    for (const { what, result } of changes)
      if (result?.changed) changed.add(host.host, what, formatResultDiff(result));
    if (host.endedAt && !hasSucceeded(host.state)) failed.add(host.host, ...describeFailure(host));
  }
  return [
    { heading: `${prefix}${status.check ? "What would change" : "What changed"}` },
    ...changed.toBlocks(),
    { heading: `${prefix}What failed` },
    ...failed.toBlocks(),
    { heading: `${prefix}Every host` },
    ...states.toBlocks(),
  ];
}

function describeFailure(host: NamedHostResult): [summary: string, output: string] {
  const step = host.steps?.findLast(({ state, ignored }) => !hasSucceeded(state) && !ignored);
  const { result, error = host.error } = step ?? host;
  const output = [result?.stdout, result?.stderr]
    .filter((text) => text && typeof text === "string")
    .join("\n");
  return [
    `${host.state}${step ? ` at "${step.step.name}"` : ""}: ${describeFailureCause({ result, error })}`,
    output,
  ];
}

/** Groups hosts that have the same summary and output. */
class HostGroups {
  readonly #groups = new Map<string, { summary: string; output: string; hosts: Set<string> }>();
  readonly #others = new Set<string>();

  add(host: string, summary: string, fullOutput = ""): void {
    const output =
      fullOutput.length > MAX_OUTPUT_LENGTH ? `[cut]\n${fullOutput.slice(-MAX_OUTPUT_LENGTH)}` : fullOutput;
    const key = `${summary}\n${output}`;
    if (!this.#groups.has(key) && this.#groups.size < MAX_GROUPS)
      this.#groups.set(key, { summary, output, hosts: new Set() });
    (this.#groups.get(key)?.hosts ?? this.#others).add(host);
  }

  toBlocks(): Block[] {
    if (this.#groups.size === 0) return [{ paragraph: "Nothing." }];
    const others = {
      summary: 'other outcomes, which "hostwave results" shows',
      output: "",
      hosts: this.#others,
    };
    return [...this.#groups.values(), ...(this.#others.size > 0 ? [others] : [])].flatMap(
      ({ summary, output, hosts }) => [
        { paragraph: `${compressHostRanges(hosts)} (${hosts.size}): ${summary}` },
        ...(output ? [{ output }] : []),
      ],
    );
  }
}
