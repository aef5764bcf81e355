import type { VNode } from "preact";
import type { AuditEntry } from "#controller/api/history";
import { useApiQuery } from "../api/feed.ts";
import { appendQuery } from "../api/request.ts";
import { AbsoluteTime, Empty, Loading, Pagination, Search, Table, useTitle } from "../components/common.tsx";
import { DateFilter, SelectFilter } from "../components/filters.tsx";
import { Link, useParameter } from "../components/navigation.tsx";
import { formatCount } from "../text/format.ts";

const ACTIONS = [
  "start",
  "approve",
  "reject",
  "pause",
  "pause_after_batch",
  "resume",
  "cancel",
  "cancel_pending",
  "retry",
  "refresh",
  "give_up",
  "cleanup",
  "missed",
  "token_add",
  "token_revoke",
  "worker_drain",
  "worker_resize",
];

export function AuditView(): VNode {
  useTitle("Audit");
  const [by, job, action, since, cursor] = ["by", "job", "action", "since", "from"].map(useParameter);
  const path = appendQuery("/audit", { by, job, action, since, cursor, limit: 50 });
  const { value, error } = useApiQuery<{ entries: AuditEntry[]; next?: string }>(path, 5);
  return (
    <>
      <div class="heading">
        <h1>Audit</h1>
        <div class="filters">
          <Search parameter="by" label="Person" />
          <Search parameter="job" label="Job" />
          <SelectFilter parameter="action" label="Action" choices={ACTIONS} />
          <DateFilter parameter="since" label="Since" />
        </div>
      </div>
      <div class="card flush">
        {error && <Empty title="Nothing to show">{error.message}</Empty>}
        {!error && !value && <Loading />}
        {value?.entries.length === 0 && (
          <Empty title="No entry matches">Every start and every change to a run is listed here.</Empty>
        )}
        {value && value.entries.length > 0 && (
          <Table columns={["When", "Who", "Action", "What"]}>
            {value.entries.map((entry) => (
              <Row key={entry.cursor} entry={entry} />
            ))}
          </Table>
        )}
      </div>
      <Pagination next={value?.next} of="entries" />
    </>
  );
}

function Row({ entry }: { entry: AuditEntry }): VNode {
  const { at, by, action, run, name, job, task, target, hosts, check, detail } = entry;
  const details = [run, hosts !== undefined && formatCount(hosts, "host"), check && "check", detail];
  return (
    <tr>
      <td class="wide">
        <AbsoluteTime time={at} />
      </td>
      <td data-label="Who">{by}</td>
      <td data-label="Action">
        <b>{action.replaceAll("_", " ")}</b>
      </td>
      <td class="wide">
        {run ? <Link to={`/runs/${run}`}>{name ?? job ?? task ?? target ?? run}</Link> : job}
        <div class="detail">{details.filter(Boolean).join(" · ")}</div>
      </td>
    </tr>
  );
}
