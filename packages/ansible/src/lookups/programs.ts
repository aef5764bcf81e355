// Lookups that run a program or use the network, on the machine that renders the template.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { splitLines } from "#core/text/words";
import type { Context } from "#jinja/environment/context";
import { PROGRAM_TIME_LIMIT_SECONDS } from "#jinja/environment/external-calls";
import { getPlaybookDirectory } from "#jinja/environment/file-search";
import { runBlockingCall } from "#jinja/limits/monitor";
import { decodeString } from "#jinja/python/bytes";
import { toData, toDict, toText } from "#jinja/values/conversion";
import { throwTemplateError } from "#jinja/values/types";
import { requireLocalAccess } from "../plugins/plugins.ts";
import { buildProgramEnvironment } from "../plugins/python-process.ts";
import { downloadText } from "./download.ts";
import { isEnabled, type Lookup } from "./request.ts";

const MAX_OUTPUT = 64 * 1024 * 1024;

function runCommand(command: string, lookup: string, context: Context): string {
  const external = requireLocalAccess(context, `the lookup ${lookup}`);
  const directory = getPlaybookDirectory(context);
  const { status, stdout, stderr, error } = external.callOnce(["run", directory, command], () =>
    runBlockingCall(() =>
      spawnSync("/bin/sh", ["-c", command], {
        cwd: existsSync(directory) ? directory : undefined,
        env: buildProgramEnvironment(context.environment?.env),
        input: "",
        maxBuffer: MAX_OUTPUT,
        timeout: PROGRAM_TIME_LIMIT_SECONDS * 1000,
        killSignal: "SIGKILL",
      }),
    ),
  );
  if (error)
    throwTemplateError(
      `${lookup}(${command}) was stopped: it has ${PROGRAM_TIME_LIMIT_SECONDS} s and 64 MB of output (${error.message})`,
    );
  return status === 0
    ? decodeString(stdout, "utf-8", { subject: `the output of ${lookup}(${command})` })
    : throwTemplateError(
        `${lookup}(${command}) returned ${status}${stderr.length > 0 ? `: ${stderr.toString().trim().slice(-500)}` : ""}`,
      );
}

const url: Lookup = ({ terms, options, context }) =>
  terms.map(toText).flatMap((address) => {
    const {
      username,
      password = "",
      http_agent: agent = "ansible-httpget",
      headers = {},
      timeout = 10,
    } = options;
    const request = {
      headers: { "user-agent": toText(agent), ...(toData(toDict(headers)) as Record<string, string>) },
      auth: username ? `${toText(username)}:${toText(password)}` : undefined,
      rejectUnauthorized: isEnabled(options.validate_certs ?? true),
      seconds: Number(toText(timeout)),
    };
    const text = requireLocalAccess(context, "the lookup url").callAsync(["url", address, request], () =>
      downloadText(address, request),
    );
    return isEnabled(options.split_lines ?? true) ? splitLines(text) : [text];
  });

export const programLookups: Record<string, Lookup> = {
  pipe: ({ terms, context }) =>
    terms.map((command) => runCommand(toText(command), "pipe", context).trimEnd()),
  lines: ({ terms, context }) =>
    terms.flatMap((command) => splitLines(runCommand(toText(command), "lines", context))),
  url,
};
