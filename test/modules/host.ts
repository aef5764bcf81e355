import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { DiskFiles } from "#ansible/files/disk-files";
import { Vault } from "#ansible/files/vault";
import { buildJobOutcome } from "#ansible/modules/jobs/outcome";
import { buildJobScript } from "#ansible/modules/jobs/script";
import { getEchoedKeys } from "#ansible/modules/model/action";
import { continueCall } from "#ansible/modules/run-call";
import type { Launch } from "#core/model/job";
import { addOutputLines } from "#core/text/words";
import { Scope } from "#jinja/environment/scope";
import { maskOutcome } from "#jinja/values/mask";
import type { Variables } from "#jinja/values/variables";
import { AdHocCall, type AdHocCallRequest } from "#playbook/ad-hoc/call";
import { Client } from "../host/client.ts";
import { createMachine, findProgram } from "../host/machine.ts";

/** What the modules may rely on besides the tools of `remote/`, then what the tests' commands use. */
const TOOLS = [
  ..."chgrp chmod chown cp grep ln mktemp mv readlink sha1sum sha256sum stat touch uname".split(" "),
  ..."echo printf pwd sort tr true".split(" "),
];

/** "the secret\n", under the password "open sesame". */
export const VAULT = `$ANSIBLE_VAULT;1.1;AES256
30363763633461393464306562323031393532323033326535633034316438353137353237383935
6163373863653864626162663665653562356663326538310a653338643766386435386163666430
38366262336636633836323163666566393261333538313661393661363838623233336134623831
3733333432623335650a336662373332356363323439373965366261393665316631326364626562
3637
`;

interface RunOptions {
  variables?: Variables;
  environment?: Record<string, string>;
  launch?: Partial<Launch>;
  checkMode?: boolean;
  diff?: boolean;
}

/** Creates a host that runs `shell` and a project directory, and runs module calls between them without a worker. */
export async function createHost(shell: string, without: string[] = [], wrapper: string[] = []) {
  const machine = createMachine(shell, { without });
  for (const tool of TOOLS.filter((name) => !without.includes(name))) {
    rmSync(join(machine.bin, tool), { force: true });
    symlinkSync(findProgram(shell === "busybox" ? shell : tool) ?? tool, join(machine.bin, tool));
  }
  const client = await Client.open(machine.createConnection(wrapper));
  const baseDir = mkdtempSync(join(tmpdir(), "hostwave-project-"));
  onTestFinished(() => rmSync(baseDir, { recursive: true }));

  /** The number of file bytes uploaded for each job so far. */
  const sent: number[] = [];

  async function launch(module: string, args?: AdHocCallRequest["args"], options: RunOptions = {}) {
    const { checkMode, diff, variables = {} } = options;
    const files = new DiskFiles(new Vault(["open sesame"]));
    const call = await AdHocCall.prepare({ module, args, baseDir, files, checkMode, diff });
    const first =
      call.sharedStart ?? call.getHostStart("web1", new Scope([{ variables, templated: true }]), false);
    if ("error" in first) throw first.error;
    if (first.outcome) return { outcome: first.outcome };
    return start(call, JSON.parse(JSON.stringify({ action: first.action, ...first.job })), options);
  }

  async function start(call: AdHocCall, { action, state }, options: RunOptions) {
    const readPayload = async (id: string) =>
      Buffer.concat([
        ...(call
          .listPayloads()
          .find((it) => it.id === id)
          ?.read() ?? []),
      ]);
    const { text, files } = buildJobScript(action, { readPayload, environment: options.environment });
    sent.push(files.reduce((sum, { size }) => sum + size, 0));
    const job = client.createJob(options.launch);
    await client.launch(job, text, files);
    return { call, action, state, job, options };
  }

  async function run(...request: Parameters<typeof launch>) {
    let running = await launch(...request);
    while (running.state) {
      const ended = { state: running.state, outcome: await waitForOutcome(running) };
      const next = continueCall(running.call.module, ended, {
        now: Date.now(),
        getModuleDefaults: () => ({}),
      });
      running = next.kind === "done" ? next : await start(running.call, next, running.options);
    }
    return running.outcome ?? waitForOutcome(running);
  }

  async function waitForOutcome({ action, job }) {
    await client.waitForResult(job);
    const status = await client.poll(job);
    if (status.kind !== "exited") throw new Error(`The job is ${status.kind}.`);
    const ended = maskOutcome(
      buildJobOutcome(action, { ...status, startedAt: Date.UTC(2030, 0, 2, 3, 4, 5) }),
      action.secrets,
    );
    return { ...ended, result: addOutputLines({ ...getEchoedKeys(action), ...ended.result }) };
  }

  return {
    home: machine.home,
    client,
    launch,
    waitForOutcome,
    run,
    sent,
    baseDir,
    /** Adds this machine's programs to the host's PATH. */
    install(...programs: string[]) {
      for (const name of programs) symlinkSync(findProgram(name) ?? name, join(machine.bin, name));
    },
    /** Writes a file of the project. */
    write(path: string, content: string | Buffer, mode = 0o644) {
      mkdirSync(dirname(join(baseDir, path)), { recursive: true });
      writeFileSync(join(baseDir, path), content, { mode });
    },
  };
}
