import type { VNode } from "preact";
import type { RunStatus } from "#controller/api/reports";
import { finalStates } from "#core/model/outcome";
import { useApiQuery } from "../api/feed.ts";
import { appendQuery } from "../api/request.ts";
import { Empty, Loading, Pagination, RelativeTime, Search, Table, useTitle } from "../components/common.tsx";
import { DateFilter, SelectFilter } from "../components/filters.tsx";
import { Link, useParameter } from "../components/navigation.tsx";
import { Bar, RunState, StateCounts } from "../components/states.tsx";
import { getRunTitle } from "../run/heading.tsx";
import { formatCount, formatDuration } from "../text/format.ts";
import { ScheduledRuns } from "./scheduled-runs.tsx";

/** A run matches its own state, and that of any of its hosts. */
const STATES = ["running", "paused", "finished", ...finalStates];

export function RunsView(): VNode {
  useTitle("Runs");
  const search = ["search", "state", "day"].map(useParameter).filter(Boolean).join(" ");
  const before = useParameter("from");
  const path = appendQuery("/runs", { search, cursor: before, limit: 25 });
  const { value, error } = useApiQuery<{ runs: RunStatus[]; next?: string }>(path, 1.5);
  return (
    <>
      <div class="heading">
        <h1>Runs</h1>
        <div class="filters">
          <Search parameter="search" label="Search runs" />
          <SelectFilter parameter="state" label="State" choices={STATES} />
          <DateFilter parameter="day" label="Day (UTC)" />
        </div>
      </div>
      <ScheduledRuns />
      <div class="card flush runs">
        {error && <Empty title="No runs to show">{error.message}</Empty>}
        {!error && value === undefined && <Loading />}
        {value?.runs.length === 0 && <NoRuns searching={search !== "" || before !== ""} />}
        {value !== undefined && value.runs.length > 0 && (
          <Table columns={["Run", "State", "Progress", "Started"]}>
            {value.runs.map((status) => (
              <RunRow key={status.run} status={status} />
            ))}
          </Table>
        )}
      </div>
      <Pagination next={value?.next} of="runs" />
    </>
  );
}

function NoRuns({ searching }: { searching: boolean }): VNode {
  return searching ? (
    <Empty title="No run matches">Try part of a run's name, its pattern, a host, or who started it.</Empty>
  ) : (
    <Empty title="No runs yet" command="hostwave run all -i inventory -- uptime">
      Start one from a terminal, and it will appear here.
    </Empty>
  );
}

export function RunRow({ status }: { status: RunStatus }): VNode {
  return (
    <tr>
      <td>
        <Link to={`/runs/${status.run}`} class="row-title">
          {getRunTitle(status)}
        </Link>
        <div class="detail clip">
          <code>{status.run}</code> · {status.kind === "play" && !status.name ? "playbook" : status.target} ·{" "}
          {formatCount(status.total, "host")}
          {status.check && " · check"}
          {status.retryOf && ` · retry of ${status.retryOf}`}
          {status.retries && " · retried"}
        </div>
      </td>
      <td>
        <RunState status={status} />
        <div class="detail">{formatTiming(status)}</div>
      </td>
      <td class="wide">
        <Bar counts={status.counts} total={status.total} />
        <StateCounts counts={status.counts} />
      </td>
      <td>
        <RelativeTime time={status.createdAt} />
        <div class="detail clip">by {status.startedBy.user}</div>
      </td>
    </tr>
  );
}

function formatTiming({ state, createdAt, finishedAt, secondsLeft }: RunStatus): string {
  if (finishedAt) return `took ${formatDuration((Date.parse(finishedAt) - Date.parse(createdAt)) / 1000)}`;
  return state === "running" && secondsLeft ? `about ${formatDuration(Math.ceil(secondsLeft))} left` : "";
}
