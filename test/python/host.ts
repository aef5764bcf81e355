import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { buildJobOutcome } from "#ansible/modules/jobs/outcome";
import { buildJobScript } from "#ansible/modules/jobs/script";
import { PythonModules } from "#ansible/modules/packaging/python-modules";
import { buildPythonAction } from "#ansible/modules/python/call";
import type { Launch } from "#core/model/job";
import { Scope } from "#jinja/environment/scope";
import type { Variables } from "#jinja/values/variables";
import { getTestAnsible, type TestAnsible } from "../fleet/ansible.ts";
import { createHost } from "../modules/host.ts";

interface CallOptions {
  variables?: Variables;
  environment?: Record<string, string>;
  launch?: Partial<Launch>;
  oldestHostPython?: string;
  checkMode?: boolean;
  diff?: boolean;
}

/** Makes this process see that Ansible until the test ends. */
export function useAnsible(ansible: TestAnsible) {
  vi.stubEnv("HOSTWAVE_ANSIBLE", ansible.env.HOSTWAVE_ANSIBLE);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** A host and a project, between which Ansible's modules run as jobs, with no Redis or worker. */
export async function createPythonHost({
  ansible = getTestAnsible(),
  shell = "dash",
  without = [] as string[],
} = {}) {
  useAnsible(ansible);
  const { client, home, baseDir, write } = await createHost(shell, without);
  const cache = join(client.identity.dir, "cache");
  /** The hashes of the files that were sent to the host's cache. */
  const sent: string[] = [];

  async function launch(module: string, args = {}, options: CallOptions = {}) {
    const { variables = {}, environment, launch, oldestHostPython, ...modes } = options;
    const modules = new PythonModules({ config: {}, baseDirs: [baseDir] });
    const found = await (module.endsWith(".py") ? modules.pack(join(baseDir, module)) : modules.find(module));
    if (found.kind !== "found") throw new Error(JSON.stringify(found));
    const code = { ...found.code, ...(oldestHostPython && { oldestHostPython }) };
    const scope = new Scope([{ variables, templated: true }]);
    const action = buildPythonAction(code, args, {
      scope,
      checkMode: false,
      diff: false,
      noLog: false,
      verbosity: 0,
      ...modes,
    });
    const readPayload = async (id: string) => {
      sent.push(id);
      return Buffer.concat([
        ...(modules
          .getPayloadSources()
          .find((it) => it.id === id)
          ?.read() ?? []),
      ]);
    };
    const job = client.createJob(launch);
    const response = await client.session.launch(
      job,
      buildJobScript(action, { readPayload, environment }),
      async () => true,
    );
    return { action, job, answer: response };
  }

  async function waitForOutcome({ action, job }) {
    await client.waitForResult(job);
    const status = await client.poll(job);
    if (status.kind !== "exited") throw new Error(`The job is ${status.kind}.`);
    return buildJobOutcome(action, status);
  }

  return {
    client,
    home,
    cache,
    sent,
    write,
    launch,
    waitForOutcome,
    run: async (...call: Parameters<typeof launch>) => waitForOutcome(await launch(...call)),
    /** Writes a module whose `main` is `body`, with the variable `module`, and returns its path. */
    writeModule(name: string, body: string, spec = "{}") {
      const head = `import os, sys, time\nfrom ansible.module_utils.basic import AnsibleModule\n`;
      write(
        `library/${name}.py`,
        `${head}module = AnsibleModule(${spec}, supports_check_mode=True)\n${body}\n`,
      );
      return `library/${name}.py`;
    },
    /** The pids of the loaded interpreters that have written their address file. */
    listServerPids: () =>
      readdirSync(cache)
        .filter((name) => name.startsWith("server+"))
        .map((name) => Number.parseInt(readFileSync(join(cache, name), "utf8"), 10))
        .filter(Boolean),
  };
}
