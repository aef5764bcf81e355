// Runs that a released worker has started, each blocked at a different point. They continue after `releaseJobs`.
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { startTestFleet } from "../fleet/fleet.ts";
import { Program } from "../fleet/program.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { ensureReleaseBuild, type ReleasedFormat } from "./build.ts";

export async function startInterruptedRuns(format: ReleasedFormat) {
  const command = ensureReleaseBuild(format);
  const fleet = await startTestFleet({
    hosts: 4,
    workers: 0,
    hostVars: (_, index) => ({ rack: index >> 1 }),
  });
  const { dir, hosts, executionLog } = fleet;
  const worker = await fleet.startWorker({ program: [command, "worker"] });
  const runReleased = async (...args: string[]) => {
    const { stdout, stderr } = await new Program(process.execPath, [command, ...args], {
      cwd: dir,
      env: fleet.env,
    }).finished;
    expect(stdout, stderr).not.toBe("");
    return stdout.trim();
  };
  const startPlay = async (name: string, plays: object[], ...flags: string[]) => {
    await fleet.write(
      `${name}.yml`,
      JSON.stringify(plays.map((play) => ({ hosts: "all", gather_facts: false, ...play }))),
    );
    return runReleased("play", `${name}.yml`, "-d", ...flags);
  };
  const log = (step: string) => `echo "$HOSTWAVE_HOST ${step}" >> ${executionLog.path}`;
  const waitCommand = `until [ -e ${dir}/gate ]; do sleep 0.2; done`;
  const blob = randomBytes(100_000);
  await fleet.write("blob", blob);
  await fleet.write(
    "motd.j2",
    "{% for word in [first.stdout, colour, shape] %}{{ word | upper }} {% endfor %}",
  );
  await fleet.write("vars.yml", "shape: round");
  await fleet.write("log.sh", `#!/bin/sh\n${log("loop-script")}\n`);
  for (const host of hosts) await fleet.write(`boot-${host}`, "before");

  const runs = {
    limited: await runReleased(
      "run",
      "all",
      "-d",
      "--max-running-per",
      "rack=1",
      "--lock",
      "apt",
      "--",
      `${log("limited")}; echo before; ${waitCommand}; echo after`,
    ),
    blocked: await runReleased(
      "run",
      "all",
      "-d",
      "--lock",
      "apt",
      "--limit",
      "web001",
      "--",
      log("blocked"),
    ),
    paused: await runReleased(
      "run",
      "all",
      "-d",
      "--batches",
      "1,2",
      "--max-fail",
      "0",
      "--",
      `${log("paused")}; test $HOSTWAVE_HOST != web001`,
    ),
    loop: await startPlay("loop", [
      {
        serial: 2,
        vars_files: ["vars.yml"],
        tasks: [
          {
            shell: `${log("loop-first")}; echo {{ inventory_hostname }}`,
            register: "first",
            notify: "restart",
          },
          { set_fact: { colour: "blue" } },
          {
            shell: `${log("loop-{{ item }}")}; [ {{ item }} != held ] || ${waitCommand}`,
            with_items: [["early", "held"], "late"],
            register: "items",
          },
          { assert: { that: ["items.results | map(attribute='cmd') | list | length == 3"] } },
          { template: { src: "motd.j2", dest: `${dir}/motd-{{ inventory_hostname }}` } },
          { copy: { src: "blob", dest: `${dir}/blob-{{ inventory_hostname }}` } },
          { script: "log.sh" },
        ],
        handlers: [{ name: "restart", shell: log("loop-handler") }],
      },
      { tasks: [{ shell: log("loop-{{ colour }}") }] },
    ]),
    once: await startPlay("once", [
      {
        tasks: [
          { shell: log("once-before") },
          { shell: `${log("once-leader")}; ${waitCommand}; echo shared`, run_once: true, register: "once" },
          { shell: log("once-{{ once.stdout }}") },
        ],
      },
    ]),
    background: await startPlay(
      "background",
      [
        {
          tasks: [
            {
              shell: `${log("background-awaited")}; ${waitCommand}; echo done`,
              async: 600,
              poll: 0,
              register: "job",
            },
            { shell: `${log("background-forgotten")}; ${waitCommand}`, async: 600, poll: 0 },
            { shell: `${log("background-held")}; ${waitCommand}` },
            {
              async_status: { jid: "{{ job.ansible_job_id }}" },
              register: "status",
              until: "status.finished",
              retries: 100,
              delay: 1,
            },
            { assert: { that: ["status.stdout == 'done'"] } },
          ],
        },
      ],
      "--limit",
      "web001",
    ),
    reboot: await startPlay(
      "reboot",
      [
        {
          tasks: [
            {
              reboot: {
                reboot_command: `${log("reboot")}; ${waitCommand}; echo after > ${dir}/boot-$HOSTWAVE_HOST`,
                boot_time_command: `cat ${dir}/boot-$HOSTWAVE_HOST`,
              },
            },
            { shell: log("reboot-after") },
          ],
        },
      ],
      "--limit",
      "web002",
    ),
  };
  const countLines = (pattern: RegExp) => executionLog.lines().filter((line) => pattern.test(line)).length;
  await waitUntil(() => countLines(/(limited|-held|leader| reboot)$/) === 7);
  await runReleased("attach", runs.paused, "--json");

  const getExpectedSteps = (host: string) => [
    ...["limited", "paused", "once-before", "once-shared"],
    ...["first", "early", "held", "late", "script", "handler", "blue"].map((step) => `loop-${step}`),
    ...(host === "web001"
      ? ["blocked", "once-leader", "background-awaited", "background-forgotten", "background-held"]
      : []),
    ...(host === "web002" ? ["reboot", "reboot-after"] : []),
  ];

  return {
    fleet,
    worker,
    runs,
    log,
    runReleased,
    releaseJobs: () => fleet.write("gate", ""),
    /** Follows every run to its end with today's command, and checks that each step started exactly once. */
    async expectCompleted() {
      const results: Record<string, { counts: object; hosts: Record<string, { error?: object }> }> = {};
      for (const [name, run] of Object.entries(runs))
        results[name] = JSON.parse((await fleet.hostwave(["attach", run, "--json"])).stdout);
      const errors = Object.entries(results).flatMap(([name, { hosts }]) =>
        Object.values(hosts).flatMap(({ error }) => (error ? `${name}: ${JSON.stringify(error)}` : [])),
      );
      const counts = Object.entries(results).map(([name, { counts }]) => [name, counts]);
      expect(Object.fromEntries(counts), errors.join("\n")).toEqual({
        ...{
          limited: { ok: 4 },
          blocked: { ok: 1 },
          paused: { failed: 1, ok: 3 },
          loop: { ok: 4 },
          once: { ok: 4 },
        },
        ...{ background: { ok: 1 }, reboot: { ok: 1 } },
      });
      const expectedLines = hosts.flatMap((host) => getExpectedSteps(host).map((step) => `${host} ${step}`));
      expect(executionLog.lines().toSorted()).toEqual(expectedLines.toSorted());
      for (const host of hosts) {
        expect(results.limited?.hosts[host]).toMatchObject({ result: { rc: 0, stdout: "before\nafter" } });
        expect(results.loop?.hosts[host]).toMatchObject({ recap: { ok: 9, changed: 7, failed: 0 } });
        expect(executionLog.lines().filter((line) => line.startsWith(`${host} loop`))).toEqual(
          expectedLines.filter((line) => line.startsWith(`${host} loop`)),
        );
        expect(readFileSync(`${dir}/motd-${host}`, "utf8")).toBe(`${host.toUpperCase()} BLUE ROUND `);
        expect(readFileSync(`${dir}/blob-${host}`).equals(blob)).toBe(true);
      }
    },
    [Symbol.asyncDispose]: () => fleet[Symbol.asyncDispose](),
  };
}
