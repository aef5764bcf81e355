import type { VNode } from "preact";
import type { NamedHostResult } from "#controller/api/reports";
import type { LiveRun } from "../api/live-run.ts";
import { appendQuery } from "../api/request.ts";
import { Empty, Loading, Table } from "../components/common.tsx";
import { buildUrlWithParameters, formatHostPath, Link, useParameter } from "../components/navigation.tsx";
import { State } from "../components/states.tsx";
import { formatDuration } from "../text/format.ts";
import { Coloured } from "../text/output.tsx";
import { useFilter, useRunQuery } from "./filter.ts";

export function HostList({ live }: { live: LiveRun }): VNode {
  const from = useParameter("from");
  const path = appendQuery("/hosts", { ...useFilter(), cursor: from, limit: 50 });
  const { value, error } = useRunQuery<{ hosts: NamedHostResult[]; next?: string }>(live, path);
  if (error) return <Empty title="No hosts to show">{error.message}</Empty>;
  if (value === undefined) return <Loading />;
  if (value.hosts.length === 0) return <Empty title="No host matches">Change the filter, or clear it.</Empty>;
  return (
    <div class="hosts">
      <Table columns={["Host", "State", "Exit code", "Took", "Last line"]}>
        {value.hosts.map((host) => (
          <tr key={host.index}>
            <td>
              <Link to={formatHostPath(live.status.run, host.host)} class="row-title">
                {host.host}
              </Link>
            </td>
            <td>
              <State state={host.outOfContact ? "out_of_contact" : host.state} />
            </td>
            <td data-label="Exit code">{host.result?.rc}</td>
            <td data-label="Took">{host.seconds !== undefined && formatDuration(host.seconds)}</td>
            <td class="wide">
              <code class="clip detail">
                <Coloured text={getLastLine(host)} />
              </code>
            </td>
          </tr>
        ))}
      </Table>
      <div class="pages">
        {from && <Link to={buildUrlWithParameters({ from: "" })}>First hosts</Link>}
        {value.next !== undefined && (
          <Link to={buildUrlWithParameters({ from: value.next })}>Next hosts</Link>
        )}
      </div>
    </div>
  );
}

function getLastLine({ state, result, error, step, steps }: NamedHostResult): string {
  if (step) return step.name;
  const failure = state === "ok" ? "" : result?.stderr || error?.message;
  const text = (failure || result?.stdout || steps?.at(-1)?.step.name || "").trimEnd();
  return text.slice(text.lastIndexOf("\n") + 1).slice(0, 300);
}
