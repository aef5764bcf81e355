import type { VNode } from "preact";
import type { NamedHostResult, RunStatus } from "#controller/api/reports";
import { isFinal } from "#core/model/outcome";
import { useApiQuery } from "../api/feed.ts";
import { Card, Loading, NotFound, PropertyList, useTitle } from "../components/common.tsx";
import { formatHistoryPath, formatHostPath, Link } from "../components/navigation.tsx";
import { State } from "../components/states.tsx";
import { getRunTitle } from "../run/heading.tsx";
import { formatDuration } from "../text/format.ts";
import { Output } from "../text/output.tsx";
import { LiveOutput } from "./live-output.tsx";
import { Steps } from "./steps.tsx";
import { Timeline } from "./timeline.tsx";

export function HostView({ run, name }: { run: string; name: string }): VNode {
  useTitle(name);
  const status = useApiQuery<RunStatus>(`/runs/${run}`, 3).value;
  // A result can be large, and changes after the end only if the host was unknown.
  const isSettled = status?.state === "finished" && !status.counts.unknown;
  const { value: host, error } = useApiQuery<NamedHostResult>(
    formatHostPath(run, name),
    isSettled ? undefined : 1.5,
  );
  if (error) return <NotFound>{error.message}</NotFound>;
  if (host === undefined || status === undefined) return <Loading />;
  return (
    <>
      <nav class="trail clip" aria-label="Breadcrumb">
        <Link to="/">Runs</Link> / <Link to={`/runs/${run}`}>{getRunTitle(status)}</Link>
      </nav>
      <div class="heading">
        <div class="title">
          <h1>{host.host}</h1>
          <span class="pill" role="status">
            <State state={host.outOfContact ? "out_of_contact" : host.state} />
          </span>
        </div>
      </div>
      <div class="about">
        {status.kind === "task" && status.task && (
          <code class="command clip" title={status.task}>
            {status.task}
          </code>
        )}
        <span>
          jid <code>{host.jid}</code>
        </span>
        <Link to={formatHistoryPath(host.host)}>All runs on this host</Link>
      </div>
      {host.error && (
        <p class="notice">
          <b>{host.error.code}</b> {host.error.message}
          {host.nextTryAt && ` The next try is at ${new Date(host.nextTryAt).toLocaleTimeString()}.`}
        </p>
      )}
      <div class="overview host">
        <div class="stack">
          {status.kind === "play" && <Steps run={run} host={host} />}
          {(status.kind === "task" || host.step) && (
            <LiveOutput run={run} host={host} hasWorker={status.zonesWithoutWorker.length === 0} />
          )}
        </div>
        <div class="stack">
          <Timeline run={run} host={host} />
          {(isFinal(host.state) || host.recap) && <Result host={host} />}
        </div>
      </div>
    </>
  );
}

function Result({ host: { state, started, seconds, result, recap } }: { host: NamedHostResult }): VNode {
  const facts = {
    Started: started === null ? "cannot tell" : formatBoolean(started),
    "Exit code": result?.rc,
    Changed: result?.changed === undefined ? undefined : formatBoolean(result.changed),
    Took: seconds === undefined ? undefined : formatDuration(seconds),
  };
  const rest = Object.entries(result ?? {}).filter(([key]) => !/^std(out|err)(_lines)?$/.test(key));
  return (
    <Card title={recap ? "Recap" : "Result"} headerContent={<State state={state} />}>
      <PropertyList facts={recap ? { ...recap } : facts} />
      {!recap && rest.length > 0 && <Output>{JSON.stringify(Object.fromEntries(rest), undefined, 2)}</Output>}
    </Card>
  );
}

function formatBoolean(value: boolean): string {
  return value ? "yes" : "no";
}
