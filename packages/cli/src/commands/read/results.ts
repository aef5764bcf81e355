import type { Command } from "commander";
import type { Run } from "#controller/api/fleet";
import type { RunStatus } from "#controller/api/reports";
import { sortStepResults } from "#controller/run/step-progress";
import { compressHostRanges } from "#core/host-list/compress";
import { type HostState, hostStates } from "#core/model/outcome";
import { addLimitFlag, addRunArgument, createRunAction, type LimitFlags } from "../../flags/fleet.ts";
import { addOutputFlags, type OutputFlags } from "../../flags/output.ts";
import { createChoiceListParser, parseRegularExpression } from "../../flags/values.ts";
import { getRunExitCode } from "../../terminal/exit-code.ts";
import { printJson, printLine, printWarning } from "../../terminal/output.ts";
import { sanitizeLine } from "../../terminal/sanitize.ts";
import { formatCount } from "../../terminal/text.ts";
import { chooseView } from "../../views/choose.ts";
import { type HostSource, hostLinesView } from "../../views/data.ts";
import { createTreeView, prepareTreeDirectory } from "../../views/tree.ts";
import { combineViews } from "../../views/view.ts";

interface ResultsFlags extends OutputFlags, LimitFlags {
  state?: HostState[];
  grep?: RegExp;
  listHosts?: boolean;
}

export function defineResultsCommand(command: Command): void {
  addLimitFlag(addRunArgument(command))
    .option(
      "--state <states>",
      "only hosts in these states, such as failed,unreachable",
      createChoiceListParser(hostStates),
    )
    .option("--grep <regex>", "only hosts whose output or error matches this", parseRegularExpression)
    .option("--list-hosts", "print only the names, one per line, as -l @- takes them");
  addOutputFlags(command).action(createRunAction(printResults));
}

async function printResults(run: Run, flags: ResultsFlags): Promise<void> {
  if (flags.tree) await prepareTreeDirectory(flags.tree);
  // Read the status first. Otherwise it could say "finished" above host results from before the run ended.
  const status = await run.status();
  const unsearched = new Set<string>();
  const onUnsearched = (host: string): void => void unsearched.add(host);
  const hosts: HostSource = (options) =>
    run.hosts({ ...options, states: flags.state, limit: flags.limit, grep: flags.grep, onUnsearched });
  await (flags.listHosts ? listHosts(hosts, flags) : renderResults(status, hosts, flags));
  if (unsearched.size > 0) {
    const hostList = `${formatCount(unsearched.size, "host")} (${compressHostRanges(unsearched)})`;
    printWarning(
      `The output of ${hostList} was truncated, so only part of it was searched. "hostwave logs --full" reads it from a host.`,
    );
  }
}

async function listHosts(hosts: HostSource, { json }: ResultsFlags): Promise<void> {
  const names: string[] = [];
  for await (const { host } of hosts({ brief: true })) names.push(host);
  if (json) await printJson(names);
  else if (names.length > 0) await printLine(names.map(sanitizeLine).join("\n"));
}

async function renderResults(status: RunStatus, hosts: HostSource, flags: ResultsFlags): Promise<void> {
  const view = combineViews(
    flags.tree ? createTreeView(flags.tree) : {},
    flags.jsonl ? hostLinesView : await chooseView(status, flags, hosts),
  );
  if (view.step) for (const step of await sortStepResults(hosts())) await view.step(step);
  if (view.host) for await (const host of hosts()) await view.host(host);
  await view.end?.(status);
  process.exitCode = getRunExitCode(status);
}
