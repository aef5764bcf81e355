import type { Run } from "#controller/api/fleet";
import type { RunEvent } from "#controller/api/reports";
import { compareOutcomes } from "#controller/report/comparison";
import { formatResultDiff } from "#controller/report/diff";
import { type OutcomeGroup, OutcomeGrouper } from "#controller/report/grouping";
import { compressHostRanges } from "#core/host-list/compress";
import { createNameMatcher } from "#core/host-list/parse";
import { formatResultValue, hasSucceeded } from "#core/model/outcome";
import { ReadCache } from "#core/read-cache";
import { compileGrep, type Filter } from "../http/request-schemas.ts";
import { getOutcomeMessage } from "./message.ts";
import type { OutputGroup, Outputs } from "./outputs.ts";
import type { StepTable } from "./step-table.ts";

const MAX_GROUPS = 30;
/** The maximum length of each text in a group. The host's page shows the complete text. */
const MAX_TEXT_LENGTH = 8000;
const CACHE_MILLIS = 2500;

interface Matches {
  /** 1 for each host that passes the filter. */
  cells: Uint8Array;
  /** The number of hosts that did not match, but whose output was truncated and so not fully searched. */
  unsearched: number;
}

/**
 * The outcomes of a run's hosts, grouped and searchable. Clients with the same filter share cached results.
 */
export class Outcomes {
  revision = 0;
  readonly #run: Run;
  readonly #names: readonly string[];
  readonly #steps: StepTable;
  readonly #grouping = new OutcomeGrouper();
  readonly #matches = new ReadCache<Matches>(CACHE_MILLIS);
  readonly #outputs = new ReadCache<Outputs>(CACHE_MILLIS);
  #finished = false;

  constructor(run: Run, names: readonly string[], steps: StepTable) {
    this.#run = run;
    this.#names = names;
    this.#steps = steps;
  }

  apply(event: RunEvent): void {
    if (event.type === "run_finished") this.#finished = true;
    else if (!("state" in event)) return;
    else if (event.type !== "step") this.#grouping.add(event);
    this.revision++;
    // The page fetches a finished run only once per revision, so it must not get a stale cached result.
    if (!this.#finished) return;
    this.#matches.clear();
    this.#outputs.clear();
  }

  findMatches(filter: Filter): Promise<Matches> {
    return this.#matches.get(JSON.stringify(filter), async () => {
      const matchesName = createNameMatcher(filter.name);
      const matches = { cells: new Uint8Array(this.#names.length), unsearched: 0 };
      const onUnsearched = (host: string): void => {
        if (matchesName(host)) matches.unsearched++;
      };
      const found = this.#run.hosts({
        states: filter.state,
        grep: compileGrep(filter),
        onUnsearched,
        brief: true,
      });
      for await (const { host, index } of found) matches.cells[index] = Number(matchesName(host));
      return matches;
    });
  }

  /** Returns the output groups of the run or, if `step` is set, of that step of a play. */
  getOutputs(filter: Filter, step?: string): Promise<Outputs> {
    return this.#outputs.get(JSON.stringify([filter, step]), async () => {
      const passes = await this.#createHostPredicate(filter);
      const all = step === undefined ? this.#grouping.getGroups() : this.#steps.getGroups(step);
      const baseline = all.toSorted(
        (a, b) => getFailureRank(a) - getFailureRank(b) || compareBySize(a, b),
      )[0];
      const groups = all
        .filter(({ state }) => filter.state?.includes(state) ?? true)
        .map((group) => ({ ...group, hosts: group.hosts.filter(passes) }))
        .filter(({ hosts }) => hosts.length > 0)
        .sort((a, b) => getFailureRank(b) - getFailureRank(a) || compareBySize(a, b));
      const retained = groups
        .filter(({ id }, index) => index < MAX_GROUPS || id === baseline?.id)
        .sort(compareBySize);
      return {
        groups: retained.map((group) => ({
          ...toOutputGroup(group, baseline),
          items:
            step === undefined || !getFailureRank(group)
              ? undefined
              : this.#steps.getFailedItems(step, group.hosts),
        })),
        total: groups.length,
      };
    });
  }

  /** Only a search of output needs Redis, because a group's text has its hosts' names masked. */
  async #createHostPredicate(filter: Filter): Promise<(host: string) => boolean> {
    if (filter.grep === undefined) return createNameMatcher(filter.name);
    const { cells } = await this.findMatches(filter);
    const found = new Set(this.#names.filter((_, index) => cells[index]));
    return (host) => found.has(host);
  }
}

const getFailureRank = ({ state }: OutcomeGroup): number => Number(!hasSucceeded(state));
const compareBySize = (a: OutcomeGroup, b: OutcomeGroup): number => b.hosts.length - a.hosts.length;

function toOutputGroup(group: OutcomeGroup, baseline: OutcomeGroup = group): OutputGroup {
  const { id, hosts, state, result } = group;
  return {
    id,
    count: hosts.length,
    hosts: truncateMiddle(compressHostRanges(hosts)),
    example: hosts.toSorted()[0] ?? "",
    state,
    rc: typeof result?.rc === "number" ? result.rc : undefined,
    stdout: truncateMiddle(result?.stdout),
    stderr: truncateMiddle(result?.stderr),
    message: truncateMiddle(getOutcomeMessage(group)),
    diff: truncateMiddle(formatResultDiff(result)),
    difference:
      group.id === baseline.id
        ? undefined
        : compareOutcomes(baseline, group).map((line) => ({ ...line, text: truncateMiddle(line.text) })),
  };
}

function truncateMiddle(value: unknown): string {
  const text = formatResultValue(value);
  if (text.length <= MAX_TEXT_LENGTH) return text;
  const gap = `\n[... ${text.length - MAX_TEXT_LENGTH} characters left out ...]\n`;
  return text.slice(0, MAX_TEXT_LENGTH / 2) + gap + text.slice(-MAX_TEXT_LENGTH / 2);
}
