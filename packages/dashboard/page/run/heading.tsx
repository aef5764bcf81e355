import type { VNode } from "preact";
import type { RunStatus } from "#controller/api/reports";
import { useApiQuery } from "../api/feed.ts";
import { AbsoluteTime, RelativeTime } from "../components/common.tsx";
import { formatJobPath, Link } from "../components/navigation.tsx";
import { isAwaitingApproval, RunState } from "../components/states.tsx";
import { formatCount, formatDuration } from "../text/format.ts";
import { RunControls } from "./controls.tsx";
import { RunLinks } from "./retry.tsx";
import type { VisibleHosts } from "./visible-hosts.ts";

export function getRunTitle(status: RunStatus): string {
  return status.name || status.job || (status.kind === "play" ? status.target : status.task || status.module);
}

export function Heading({ status, visibleHosts }: { status: RunStatus; visibleHosts: VisibleHosts }): VNode {
  const { user, machine } = status.startedBy;
  return (
    <>
      <nav class="trail" aria-label="Breadcrumb">
        <Link to="/">Runs</Link> / <code>{status.run}</code>
      </nav>
      <div class="heading">
        <div class="title">
          <h1 title={getRunTitle(status)}>{getRunTitle(status)}</h1>
          <span class="pill" role="status">
            <RunState status={status} />
          </span>
        </div>
        <RunControls status={status} visibleHosts={visibleHosts} />
      </div>
      <div class="about">
        {status.kind === "task" && status.name && status.task && (
          <code class="command clip" title={status.task}>
            {status.task}
          </code>
        )}
        <span>
          {status.kind === "play" ? "playbook" : `${status.module} on`} <b>{status.target}</b>
        </span>
        <span>
          started <RelativeTime time={status.createdAt} /> by <b>{user}</b> on {machine}
        </span>
        {status.job && <JobProperties run={status.run} job={status.job} />}
        {status.approvedBy && (
          <span>
            approved by <b>{status.approvedBy}</b>
          </span>
        )}
        {status.rejectedBy && (
          <span>
            rejected by <b>{status.rejectedBy}</b>
          </span>
        )}
        {status.check && <b>check mode: nothing is changed</b>}
        {status.timeLimit !== undefined && <span>time limit {formatDuration(status.timeLimit)}</span>}
        {status.retryOf && (
          <span>
            retry of <Link to={`/runs/${status.retryOf}`}>{status.retryOf}</Link>
          </span>
        )}
        {status.retries && (
          <span>
            retried as <RunLinks runs={status.retries} />
          </span>
        )}
        <a href={`/api/v1/runs/${status.run}/report`} download>
          Download report
        </a>
      </div>
      <Notices status={status} />
    </>
  );
}

/** The values come from the encrypted run spec, so an approver sees exactly what will be used. */
function JobProperties({ run, job }: { run: string; job: string }): VNode {
  const { parameters = {} } = useApiQuery<{ parameters: object }>(`/runs/${run}/parameters`).value ?? {};
  return (
    <>
      <span>
        job <Link to={formatJobPath(job)}>{job}</Link>
      </span>
      {Object.entries(parameters).map(([name, value]) => (
        <code key={name} class="command">
          {name}={typeof value === "string" ? value : JSON.stringify(value)}
        </code>
      ))}
    </>
  );
}

function Notices({ status }: { status: RunStatus }): VNode {
  return (
    <>
      {isAwaitingApproval(status) && (
        <p class="notice">
          <b>Awaits approval.</b> Nothing starts until one of the job's approvers other than{" "}
          {status.startedBy.user} approves it.
        </p>
      )}
      {status.pause && status.pause.code !== "approval" && (
        <p class="notice">
          <b>Paused.</b> {status.pause.message}
        </p>
      )}
      {status.zonesWithoutWorker.map((zone) => (
        <p class="notice" key={zone}>
          <b>Zone {zone} has no worker.</b> Its hosts wait until you start one with{" "}
          <code>hostwave worker --zone {zone}</code>
        </p>
      ))}
      {status.nextStartAt && (
        <p class="notice quiet">
          <b>{formatCount(status.outsideWindow ?? 0, "host")} waiting for a window.</b> The next may start at{" "}
          <AbsoluteTime time={status.nextStartAt} />.
        </p>
      )}
      {!!status.offline && (
        <p class="notice">
          <b>{formatCount(status.offline, "host")} offline.</b> Each runs once it is back.
        </p>
      )}
      {status.outOfContact > 0 && (
        <p class="notice">
          <b>{formatCount(status.outOfContact, "host")} out of contact.</b> Workers are still trying.
        </p>
      )}
      {Object.entries(status.waitingFor).map(([run, hosts]) => (
        <p class="notice" key={run}>
          <b>{formatCount(hosts, "host")} waiting for a lock</b> held by{" "}
          <Link to={`/runs/${run}`}>{run}</Link>.
        </p>
      ))}
      {status.notes.map((note) => (
        <p class="notice quiet" key={note}>
          {note}
        </p>
      ))}
    </>
  );
}
