import type { VNode } from "preact";
import type { ComparisonLine } from "#controller/report/comparison";
import type { OutputGroup, Outputs } from "../../src/live/outputs.ts";
import type { LiveRun } from "../api/live-run.ts";
import { appendQuery } from "../api/request.ts";
import { Empty, Loading } from "../components/common.tsx";
import { formatHostPath, Link, replaceParameters, useParameter } from "../components/navigation.tsx";
import { State } from "../components/states.tsx";
import { formatCount, formatNumber } from "../text/format.ts";
import { Coloured, Diff, Output, Streams } from "../text/output.tsx";
import { isFiltering, useFilter, useRunQuery } from "./filter.ts";

export function OutputGroups({ live, opened = "" }: { live: LiveRun; opened?: string }): VNode {
  const step = useParameter("step") || opened;
  return (
    <>
      {live.status.kind === "play" && (
        <label class="strip choice">
          Outputs of
          <select
            value={step}
            onChange={(event) => replaceParameters({ tab: "outputs", step: event.currentTarget.value })}
          >
            <option value="">the whole play</option>
            {live.steps.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </select>
        </label>
      )}
      <Groups live={live} step={step} />
    </>
  );
}

function Groups({ live, step }: { live: LiveRun; step: string }): VNode {
  const filter = useFilter();
  const comparing = useParameter("compare") !== "";
  const { value, error } = useRunQuery<Outputs>(live, appendQuery("/outputs", { ...filter, step }));
  if (error) return <Empty title="No outputs to show">{error.message}</Empty>;
  if (value === undefined) return <Loading />;
  if (value.total === 0) {
    return isFiltering(filter) ? (
      <Empty title="No ended host matches">Change the filter, or clear it.</Empty>
    ) : (
      <Empty title="No host has ended yet">To watch a running host's output, choose it on the map.</Empty>
    );
  }
  const { groups, total } = value;
  return (
    <>
      <div class="spread strip">
        <span class="detail">
          {total > groups.length && `Failures first, ${formatNumber(groups.length)} of `}
          {formatCount(total, "distinct outcome")}
        </span>
        {groups.some(({ difference }) => difference) && (
          <label>
            <input
              type="checkbox"
              checked={comparing}
              onChange={() => replaceParameters({ compare: comparing ? "" : "1" })}
            />{" "}
            Show differences from the largest healthy group
          </label>
        )}
      </div>
      {groups.map((group) => (
        <Group key={group.id} run={live.status.run} group={group} comparing={comparing} />
      ))}
    </>
  );
}

function Group({ run, group, comparing }: { run: string; group: OutputGroup; comparing: boolean }): VNode {
  const { stdout, stderr, message, difference, diff, items } = group;
  return (
    <article class="group">
      <div class="group-hosts">
        <h3>{formatCount(group.count, "host")}</h3>
        <p class="inline">
          <State state={group.state} />
          {group.rc !== undefined && <span class="detail">exit code {group.rc}</span>}
        </p>
        {items?.length ? (
          <p class="detail">
            at item <code>{items.join(", ")}</code>
          </p>
        ) : null}
        <code class="folded">{group.hosts}</code>
        <Link to={formatHostPath(run, group.example)}>Open {group.example}</Link>
      </div>
      <div class="stack">
        {comparing && difference ? (
          <Difference lines={difference} />
        ) : (
          <Streams stdout={stdout} stderr={stderr} message={message} />
        )}
        {diff && <Diff text={diff} />}
        {!(stdout || stderr || message || diff || comparing) && <p class="detail">No output.</p>}
      </div>
    </article>
  );
}

const SIGNS = { same: "  ", added: "+ ", removed: "- ", gap: "⋯ " };

function Difference({ lines }: { lines: ComparisonLine[] }): VNode {
  return (
    <Output>
      {lines.map(({ kind, text }) => (
        <span class="difference" data-kind={kind}>
          {SIGNS[kind]}
          <Coloured text={text} />
        </span>
      ))}
    </Output>
  );
}
