import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type LiveRun, useLiveRun } from "../api/live-run.ts";
import { Card, Loading, NotFound, Search, useTitle } from "../components/common.tsx";
import { buildUrlWithParameters, Link, replaceParameters, useParameter } from "../components/navigation.tsx";
import { formatCount, formatNumber } from "../text/format.ts";
import { ActivityList } from "./activity.tsx";
import { DurationChart, ProgressChart } from "./charts.tsx";
import { isFiltering, useFilter } from "./filter.ts";
import { getRunTitle, Heading } from "./heading.tsx";
import { HostList } from "./host-list.tsx";
import { HostMap } from "./host-map.tsx";
import { OutputGroups } from "./output-groups.tsx";
import { findFailedStep, StepList } from "./step-list.tsx";
import { getPercentEnded, Slowest, Summary } from "./summary.tsx";
import { useVisibleHosts, type VisibleHosts } from "./visible-hosts.ts";

export function RunView({ id }: { id: string }): VNode {
  const { value: live, error } = useLiveRun(id);
  if (error) return <NotFound>{error.message}</NotFound>;
  return live ? <LoadedRun live={live} /> : <Loading />;
}

function LoadedRun({ live }: { live: LiveRun }): VNode {
  const { status } = live;
  const visibleHosts = useVisibleHosts(live);
  useTitle(
    status.state === "finished" ? getRunTitle(status) : `${getPercentEnded(status)}% ${getRunTitle(status)}`,
  );
  return (
    <>
      <Heading status={status} visibleHosts={visibleHosts} />
      <FailedStep live={live} />
      <div class="overview">
        <MapCard live={live} visibleHosts={visibleHosts} />
        <Summary live={live} />
      </div>
      <div class="trio">
        <ProgressChart live={live} />
        <DurationChart durations={live.durations} />
        <Slowest live={live} />
      </div>
      <Details live={live} />
    </>
  );
}

function FailedStep({ live }: { live: LiveRun }): VNode | null {
  const step = findFailedStep(live);
  if (!step) return null;
  return (
    <p class="notice">
      <b>The first step that failed</b> is{" "}
      <a href={`${buildUrlWithParameters({ tab: "outputs", step: step.id })}#details`}>{step.name}</a>.
    </p>
  );
}

function MapCard({ live, visibleHosts }: { live: LiveRun; visibleHosts: VisibleHosts }): VNode {
  const { names, matches, unsearched } = visibleHosts;
  const { run, total } = live.status;
  const filter = useFilter();
  const matching = matches?.reduce((sum, match) => sum + match, 0);
  const searches = (
    <div class="searches">
      {isFiltering(filter) && (
        <button type="button" onClick={() => replaceParameters({ state: "", name: "", grep: "", from: "" })}>
          Clear filter
        </button>
      )}
      <Search parameter="name" label="Filter by name" />
      <Search parameter="grep" label="Filter by output" />
    </div>
  );
  return (
    <Card
      title={(matching === undefined ? "" : `${formatNumber(matching)} of `) + formatCount(total, "host")}
      headerContent={searches}
    >
      {unsearched ? (
        <p class="notice">
          The output of {formatCount(unsearched, "more host")} was cut, and could not be searched whole.
        </p>
      ) : null}
      <HostMap run={run} cells={live.cells} loading={live.loading} names={names} matches={matches} />
    </Card>
  );
}

function Details({ live }: { live: LiveRun }): VNode {
  const tabs = {
    ...(live.status.kind === "play" && { Steps: StepList }),
    Outputs: OutputGroups,
    Hosts: HostList,
    Activity: ActivityList,
  };
  // If a play had already ended when the page was opened, show its failed step. A live run does not switch
  // tabs.
  const [hadEnded] = useState(live.status.state !== "running");
  const chosen = useParameter("tab");
  const opened = chosen === "" && hadEnded ? findFailedStep(live)?.id : undefined;
  const requestedTab = opened ? "outputs" : chosen;
  const all = Object.entries(tabs);
  const [current, Tab] = all.find(([name]) => name.toLowerCase() === requestedTab) ?? all[0] ?? [];
  return (
    <section id="details" class="card flush" aria-label="Details">
      <nav class="tabs" aria-label="Kinds of detail">
        {all.map(([name]) => (
          <Link
            key={name}
            to={buildUrlWithParameters({ tab: name.toLowerCase(), from: "" })}
            current={name === current}
          >
            {name}
          </Link>
        ))}
      </nav>
      {Tab && (opened ? <OutputGroups live={live} opened={opened} /> : <Tab live={live} />)}
    </section>
  );
}
