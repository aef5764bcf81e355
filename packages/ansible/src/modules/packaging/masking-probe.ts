// How Ansible masks `no_log` arguments is internal to it, and has changed between releases.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempDisposable, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HostwaveError } from "#core/errors";
import type { PayloadSource } from "#core/files/payload";
import { decodeCapture, type JobOutput } from "#core/model/output";
import { VERSION } from "#core/version";
import { readThroughCache } from "../../installation/disk-cache.ts";
import type { Installation } from "../../installation/installation.ts";
import type { PythonAction } from "../model/python-action.ts";
import { buildPythonOutcome } from "../python/outcome.ts";
import { getRunnerFile } from "../python/runner.ts";
import { buildRunnerCall } from "../python/script.ts";
import { buildBundle } from "./bundle.ts";
import probeSource from "./masking-probe.py?raw";

/** The newest ansible-core 2.x that the project's tests run. */
const NEWEST_TESTED_MINOR = 20;
const PROBE_TIMEOUT_MILLIS = 60_000;

/** Throws unless `ansible` is a tested version, or a probe module shows that it leaks no `no_log` argument. */
export async function verifyMasking(ansible: Installation, core: PayloadSource): Promise<void> {
  const [major, minor = 0] = ansible.version.split(".").map((part) => Number.parseInt(part, 10));
  if (major === 2 && minor <= NEWEST_TESTED_MINOR) return;
  // Only a success is cached, and the key holds the hashes of the code that was probed.
  await readThroughCache(["masking", VERSION, core.id, getRunnerFile().hash], async () => {
    const failure = await runProbe(ansible, core);
    if (!failure) return { value: true, dependsOn: [] };
    throw new HostwaveError(
      "ansible_untested",
      `cannot use the modules of ansible-core ${ansible.version} at ${ansible.program}: ${failure}. ` +
        `Upgrade hostwave, or set HOSTWAVE_ANSIBLE to ansible-core 2.${NEWEST_TESTED_MINOR} or earlier.`,
    );
  });
}

/** Returns why the probe failed, or undefined if it passed. */
async function runProbe(ansible: Installation, core: PayloadSource): Promise<string | undefined> {
  const password = randomUUID();
  const probe = buildBundle(new Map([["ansible/modules/hostwave_probe.py", probeSource]]));
  const action: PythonAction = {
    module: "python",
    fullName: "hostwave_probe",
    importName: "ansible.modules.hostwave_probe",
    bundles: [core, probe],
    oldestHostPython: ansible.oldestHostPython,
    interpreter: { words: [ansible.python] },
    args: JSON.stringify({ password }),
    settings: { version: ansible.version, module_name: "hostwave_probe" },
  };
  const output = await runLocally(ansible.python, action, [core, probe]);
  const { result } = buildPythonOutcome(action, {
    exit: { rc: 1, notes: [], seconds: 0, outputLost: false },
    output,
  });
  if (
    [decodeCapture(output.stdout), decodeCapture(output.stderr), JSON.stringify(result)].some((text) =>
      text.includes(password),
    )
  )
    return "a probe module showed that the values of no_log arguments are not masked";
  if (result?.msg?.startsWith("probe received ")) return undefined;
  return `the probe module that checks the masking of no_log arguments failed: ${result?.msg}`;
}

/** Runs `action` as a host would, with a temporary directory as the cache. */
async function runLocally(
  python: string,
  action: PythonAction,
  bundles: PayloadSource[],
): Promise<JobOutput> {
  await using cache = await mkdtempDisposable(join(tmpdir(), "hostwave-probe-"));
  const runner = getRunnerFile();
  for (const file of [{ ...runner, id: runner.hash }, ...bundles])
    await writeFile(join(cache.path, file.id), file.read());
  const args = [join(cache.path, runner.hash), action.oldestHostPython, cache.path, bundles[0]?.id ?? ""];
  const { promise, resolve } = Promise.withResolvers<JobOutput>();
  const capture = (head: Buffer): JobOutput["stdout"] => ({ head, tail: Buffer.alloc(0), size: head.length });
  // The probe module exits with code 1, so only its output tells whether it ran.
  const child = execFile(
    python,
    args,
    { encoding: "buffer", timeout: PROBE_TIMEOUT_MILLIS },
    (_, stdout, stderr) => resolve({ stdout: capture(stdout), stderr: capture(stderr) }),
  );
  child.stdin?.on("error", () => {}).end(JSON.stringify(buildRunnerCall(action, {})));
  return await promise;
}
