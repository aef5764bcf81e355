import type { VNode } from "preact";
import type { HistoryEntry } from "#controller/api/history";
import { useApiQuery } from "../api/feed.ts";
import { appendQuery } from "../api/request.ts";
import { AbsoluteTime, Empty, Loading, Pagination, Table, useTitle } from "../components/common.tsx";
import { formatHistoryPath, formatHostPath, Link, useParameter } from "../components/navigation.tsx";
import { getStateLabel, State } from "../components/states.tsx";

export function HostHistoryView({ host }: { host: string }): VNode {
  useTitle(host);
  const path = appendQuery(`${formatHistoryPath(host)}/history`, { cursor: useParameter("from"), limit: 50 });
  const { value, error } = useApiQuery<{ history: HistoryEntry[]; next?: string }>(path, 5);
  return (
    <>
      <div class="heading">
        <h1>{host}</h1>
      </div>
      <div class="card flush">
        {error && <Empty title="No runs to show">{error.message}</Empty>}
        {!error && !value && <Loading />}
        {value?.history.length === 0 && (
          <Empty title="No run is remembered">Check the host's name in the inventory.</Empty>
        )}
        {value && value.history.length > 0 && (
          <Table columns={["Run", "Result", "When"]}>
            {value.history.map((entry) => (
              <Row key={entry.run} host={host} entry={entry} />
            ))}
          </Table>
        )}
      </div>
      <Pagination next={value?.next} of="runs" />
    </>
  );
}

function Row({ host, entry }: { host: string; entry: HistoryEntry }): VNode {
  const { run, name, job, task, target, check, retryOf, state, changed, at, by } = entry;
  return (
    <tr>
      <td class="wide">
        <Link to={formatHostPath(run, host)}>{name ?? job ?? task ?? target ?? run}</Link>
        <div class="detail">
          <code>{run}</code>
          {check && " · check"}
          {retryOf && ` · retry of ${retryOf}`}
        </div>
      </td>
      <td>
        <State
          state={state}
          label={getStateLabel(state) + (changed ? (check ? ", would change" : ", changed") : "")}
        />
      </td>
      <td>
        <AbsoluteTime time={at} />
        {by && <div class="detail">by {by}</div>}
      </td>
    </tr>
  );
}
