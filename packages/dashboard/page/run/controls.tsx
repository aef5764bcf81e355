import type { VNode } from "preact";
import type { RunStatus } from "#controller/api/reports";
import { liveStates } from "#core/model/outcome";
import { useMe } from "../api/feed.ts";
import { postJson } from "../api/request.ts";
import { type Choice, ConfirmButton } from "../components/confirm.tsx";
import { HostNames } from "../components/host-names.tsx";
import { isAwaitingApproval, sumCounts } from "../components/states.tsx";
import { formatCount, formatNumber } from "../text/format.ts";
import { Retry } from "./retry.tsx";
import type { VisibleHosts } from "./visible-hosts.ts";

interface Props {
  status: RunStatus;
  visibleHosts: VisibleHosts;
}

const LIVE = ["pending", "running", "out_of_contact"] as const;

const formatHostCount = (number: number): string => formatCount(number, "host");
const postRunAction = ({ run }: RunStatus, action: string, body?: object): Promise<unknown> =>
  postJson(`/runs/${run}/${action}`, body);

export function RunControls(props: Props): VNode {
  const { status } = props;
  const me = useMe(status.job);
  const awaiting = isAwaitingApproval(status);
  return (
    <div class="buttons">
      {awaiting && me?.mayApprove && me.name !== status.startedBy.user && <ApprovalButtons {...props} />}
      {me?.mayStart && (
        <>
          {!awaiting && <PauseOrResume {...props} />}
          <Cancel {...props} />
          <RefreshButton {...props} />
          <Retry {...props} />
        </>
      )}
    </div>
  );
}

function ApprovalButtons({ status, visibleHosts: { names } }: Props): VNode | null {
  if (!names) return null;
  const details = <HostNames names={names} />;
  return (
    <>
      <ConfirmButton
        label="Reject"
        question={`Reject ${status.startedBy.user}'s run?`}
        details={details}
        choices={[{ label: "Reject run", danger: true, onSelect: () => postRunAction(status, "reject") }]}
      >
        It is cancelled, and nothing starts.
      </ConfirmButton>
      <ConfirmButton
        label="Approve"
        primary
        question={`Let ${status.job} run on ${formatHostCount(status.total)}?`}
        details={details}
        choices={[{ label: "Approve run", onSelect: () => postRunAction(status, "approve") }]}
      >
        It starts as {status.startedBy.user} stored it{status.check && ", in check mode"}, on all of these
        hosts. Later changes to the job's files do not reach it.
      </ConfirmButton>
    </>
  );
}

function PauseOrResume({ status, visibleHosts }: Props): VNode | null {
  if (status.state === "finished") return null;
  const isPlay = status.kind === "play";
  // In a play, a pause also blocks the next step of running hosts.
  const pausedCount = sumCounts(status.counts, isPlay ? liveStates : ["waiting", "queued"]);
  const filterNotice = visibleHosts.filtered && (
    <b> This applies to the whole run, whatever the filter shows.</b>
  );
  return status.state === "running" ? (
    <ConfirmButton
      key="pause"
      label="Pause"
      question={`Pause ${formatHostCount(pausedCount)}?`}
      choices={[{ label: "Pause run", onSelect: () => postRunAction(status, "pause") }]}
    >
      No further {isPlay ? "step" : "host"} starts until the run is resumed. Running jobs continue.
      {filterNotice}
    </ConfirmButton>
  ) : (
    <ConfirmButton
      key="resume"
      label="Resume"
      question={`Resume on ${formatHostCount(pausedCount)}?`}
      choices={[{ label: "Resume run", onSelect: () => postRunAction(status, "resume") }]}
    >
      What the pause held back will start, within the run's limits.{filterNotice}
    </ConfirmButton>
  );
}

function Cancel({ status, visibleHosts }: Props): VNode | null {
  const live = visibleHosts.listByKind(LIVE);
  if (status.state === "finished" || live.length === 0) return null;
  const pending = visibleHosts.listByKind(["pending"]).length;
  const isPlay = status.kind === "play";
  // The map updates as each host confirms the cancel, so the request does not wait.
  const body = { limit: visibleHosts.filtered ? live : undefined, timeout: 0 };
  const all: Choice = {
    label: `Cancel ${formatHostCount(live.length)}`,
    danger: true,
    onSelect: () => postRunAction(status, "cancel", body),
  };
  const unlaunched: Choice = {
    label: `Only the ${formatNumber(pending)} not launched`,
    onSelect: () => postRunAction(status, "cancel", { ...body, pending: true }),
  };
  return (
    <ConfirmButton
      label="Cancel"
      question={`Cancel on ${formatHostCount(live.length)}?`}
      details={<HostNames names={live} />}
      choices={!isPlay && pending > 0 && pending < live.length ? [unlaunched, all] : [all]}
    >
      This stops the command on {formatHostCount(live.length - pending)}, with TERM and then KILL, and drops{" "}
      {isPlay ? "the remaining steps" : `${formatHostCount(pending)} not yet launched`}. Output so far is
      kept.
      {visibleHosts.filtered && " Hosts that the filter hides go on."}
    </ConfirmButton>
  );
}

function RefreshButton({ status, visibleHosts }: Props): VNode | null {
  const unknown = visibleHosts.listByKind(["unknown"]);
  if (unknown.length === 0) return null;
  const refreshHosts = (): Promise<unknown> =>
    postRunAction(status, "refresh", { limit: unknown, timeout: 0 });
  return (
    <ConfirmButton
      label="Refresh"
      question={`Refresh ${formatCount(unknown.length, "unknown host")}?`}
      details={<HostNames names={unknown} />}
      choices={[{ label: `Refresh ${formatHostCount(unknown.length)}`, onSelect: refreshHosts }]}
    >
      A host that responds reports its real result. The command is not started again.
    </ConfirmButton>
  );
}
