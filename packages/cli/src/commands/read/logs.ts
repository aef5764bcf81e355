import { StringDecoder } from "node:string_decoder";
import { type Command, Option } from "commander";
import type { LogOptions, Run } from "#controller/api/fleet";
import type { OutputChunk } from "#controller/api/reports";
import { HostwaveError } from "#core/errors";
import { addLimitFlag, addRunArgument, connectFleet, type LimitFlags } from "../../flags/fleet.ts";
import type { JsonFlags } from "../../flags/output.ts";
import { InterruptHandler } from "../../follow/interrupt.ts";
import { describeMissingWorkers } from "../../format/advice.ts";
import { ExitCode } from "../../terminal/exit-code.ts";
import { printLine, printWarning, writeOutput } from "../../terminal/output.ts";
import { sanitizeText, toSafeJson } from "../../terminal/sanitize.ts";
import { printHostLines } from "../../views/host-lines.ts";

interface LogsFlags extends JsonFlags, LimitFlags {
  follow?: boolean;
  stderr?: boolean;
  full?: boolean;
}

type StreamOptions = LogOptions & Pick<OutputChunk, "stream">;

export function defineLogsCommand(command: Command): void {
  addLimitFlag(addRunArgument(command))
    .argument("[host]", "one host, byte for byte; without it, each line follows its host's name")
    .option("-f, --follow", "keep streaming until the jobs end")
    .option("--stderr", "print stderr instead of stdout")
    .option("--full", "read truncated output from the host itself")
    .addOption(new Option("--json", "print one JSON document").conflicts("follow"))
    .action(async (reference: string, host: string | undefined, flags: LogsFlags) => {
      await using fleet = await connectFleet(flags);
      const run = await fleet.getRun(reference);
      if (flags.follow)
        for (const message of describeMissingWorkers(await run.status(), flags)) printWarning(message);
      using interrupt = new InterruptHandler();
      await interrupt.waitUnlessInterrupted(printLogs(run, host, flags, interrupt.signal));
      if (interrupt.signal.aborted) process.exitCode = ExitCode.interrupted;
    });
}

async function printLogs(
  run: Run,
  host: string | undefined,
  flags: LogsFlags,
  signal: AbortSignal,
): Promise<void> {
  const { follow, full, limit } = flags;
  const stream = flags.stderr ? "stderr" : "stdout";
  const options: StreamOptions = { stream, full, follow, signal };

  if (flags.json)
    return printDocument(
      run,
      host === undefined ? iterateStartedHosts(run, limit) : [await run.host(host)],
      options,
    );
  if (host !== undefined) return printBytes(run.logs(host, options));
  if (follow) {
    const streams: OutputChunk["stream"][] = flags.stderr ? ["stderr"] : ["stdout", "stderr"];
    return printHostLines(run.follow({ streams, limit, signal }), stream);
  }
  for await (const started of iterateStartedHosts(run, limit)) {
    await printHostLines(readHostChunks(run, started.host, options), stream);
  }
}

async function* iterateStartedHosts(run: Run, limit: string | undefined): AsyncIterable<{ host: string }> {
  for await (const host of run.hosts({ limit, brief: true })) if (host.started) yield host;
}

/** Yields one host's output. A read error becomes a warning, so that the other hosts are still printed. */
async function* readHostChunks(run: Run, host: string, options: StreamOptions): AsyncIterable<OutputChunk> {
  try {
    for await (const bytes of run.logs(host, options)) yield { host, stream: options.stream, bytes };
  } catch (error) {
    if (!(error instanceof HostwaveError) || error.code === "redis_unavailable") throw error;
    printWarning(`${host}: ${error.message}`);
    process.exitCode = ExitCode.error;
  }
}

/** Writes the raw bytes to a file or pipe, and sanitized text to a terminal. */
async function printBytes(chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const decoder = process.stdout.isTTY ? new StringDecoder() : undefined;
  for await (const bytes of chunks) await writeOutput(decoder ? sanitizeText(decoder.write(bytes)) : bytes);
  if (decoder) await writeOutput(decoder.end());
}

async function printDocument(
  run: Run,
  hosts: AsyncIterable<{ host: string }> | { host: string }[],
  options: StreamOptions,
): Promise<void> {
  const escapeJsonString = (text: string): string => toSafeJson(text).slice(1, -1);
  await writeOutput(`{"run":"${run.id}","stream":"${options.stream}","hosts":{`);
  let separator = "";
  for await (const { host } of hosts) {
    const decoder = new StringDecoder();
    await writeOutput(`${separator}\n${toSafeJson(host)}:"`);
    for await (const { bytes } of readHostChunks(run, host, options))
      await writeOutput(escapeJsonString(decoder.write(bytes)));
    await writeOutput(`${escapeJsonString(decoder.end())}"`);
    separator = ",";
  }
  await printLine("\n}}");
}
