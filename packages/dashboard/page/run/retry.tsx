import type { VNode } from "preact";
import type { RunStatus } from "#controller/api/reports";
import { retriedByDefault } from "#core/model/outcome";
import { postJson } from "../api/request.ts";
import { type Choice, ConfirmButton } from "../components/confirm.tsx";
import { HostNames } from "../components/host-names.tsx";
import { Link, navigateTo } from "../components/navigation.tsx";
import { formatCount } from "../text/format.ts";
import type { VisibleHosts } from "./visible-hosts.ts";

export function Retry({
  status,
  visibleHosts,
}: {
  status: RunStatus;
  visibleHosts: VisibleHosts;
}): VNode | null {
  const hosts = visibleHosts.listByKind(retriedByDefault);
  if (hosts.length === 0) return null;
  const { run, retries = [], kind } = status;
  const uncertainCount = visibleHosts.listByKind(["lost", "unknown"]).length;
  const hostCountText = formatCount(hosts.length, "host");

  async function startRetry(resume?: true): Promise<void> {
    const body = { limit: hosts, states: retriedByDefault, resume, knownRetries: retries.length };
    navigateTo(`/runs/${(await postJson<RunStatus>(`/runs/${run}/retry`, body)).run}`);
  }
  const restartChoice: Choice = {
    label: `Retry ${hostCountText}`,
    secondary: kind === "play",
    onSelect: () => startRetry(),
  };
  const resumeChoice: Choice = { label: "Resume from the failed step", onSelect: () => startRetry(true) };

  return (
    <ConfirmButton
      label="Retry"
      question={`Run again on ${hostCountText}?`}
      choices={kind === "play" ? [restartChoice, resumeChoice] : [restartChoice]}
      details={
        <>
          <HostNames names={hosts} />
          {retries.length > 0 && (
            <p class="notice">
              This run has been retried already, as <RunLinks runs={retries} />.
            </p>
          )}
        </>
      }
    >
      This starts a new run on the hosts {visibleHosts.filtered && "shown "}that failed, timed out, were
      cancelled or were unreachable.
      {kind === "play" &&
        " A retry begins at the first step. A resume keeps each host's variables, and goes on."}
      {uncertainCount > 0 &&
        ` It leaves out ${formatCount(uncertainCount, "host")} lost or unknown, where the command may have run.`}
    </ConfirmButton>
  );
}

export function RunLinks({ runs }: { runs: string[] }): VNode {
  return (
    <>
      {runs.map((run, index) => (
        <span key={run}>
          {index > 0 && ", "}
          <Link to={`/runs/${run}`}>{run}</Link>
        </span>
      ))}
    </>
  );
}
