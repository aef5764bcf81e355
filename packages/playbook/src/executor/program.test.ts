import { expect, test } from "vitest";
import type { Outcome } from "#core/model/outcome";
import { Secret } from "#jinja/values/variables";
import { buildOkOutcome, buildOutcome, simulatePlays } from "../../../../test/play/simulate.ts";
import type { JobSpec } from "../plan/program.ts";

test.for(["lost", "unknown"] as const)(
  "a step that is %s is neither ignored nor tried again",
  async (state) => {
    const tasks = [{ shell: "pay", ignore_errors: true, retries: 3 }, { shell: "next" }];
    const { ran, hosts } = await simulatePlays({ tasks }, () => buildOutcome(state, true));
    expect(ran).toEqual(["a: pay"]);
    expect(hosts.a?.outcome?.state).toBe(state);
  },
);

test("an unknown host counts towards max_fail_percentage", async () => {
  const play = { hosts: "a,b", max_fail_percentage: 0, tasks: [{ shell: "one" }, { shell: "two" }] };
  const { ran, hosts } = await simulatePlays(play, (_, host) =>
    host === "a" ? buildOutcome("unknown", null) : undefined,
  );
  expect(ran).toEqual(["b: one", "a: one"]);
  expect(hosts.b?.outcome).toMatchObject({
    state: "cancelled",
    started: true,
    error: { code: "play_stopped" },
  });
});

test("run_once runs on the first host only, however slow it is, and the others receive its result", async () => {
  const tasks = [
    { shell: "elect", run_once: true, register: "r" },
    { shell: "use {{ hostvars.c.r.stdout }}" },
  ];
  const { ran } = await simulatePlays({ hosts: "all", tasks }, (_, host) => buildOkOutcome({ stdout: host }));
  expect(ran).toEqual(["a: elect", "c: use a", "b: use a", "a: use a"]);
});

test("a background job that stops responding leaves its host unknown", async () => {
  const tasks = [{ shell: "long", async: 60, poll: 0 }];
  const { hosts } = await simulatePlays({ tasks }, (_line, _host, job) =>
    job.backgroundHandle ? buildOutcome("unknown", true) : undefined,
  );
  expect(hosts.a?.outcome?.state).toBe("unknown");
});

const reboot = {
  reboot_command: "down",
  boot_time_command: "boot",
  test_command: "probe",
  reboot_timeout: 30,
};

test.for([
  buildOutcome("lost", true),
  buildOutcome("unknown", null),
  { ...buildOutcome("failed", true), result: { rc: -15 } },
])(
  "a reboot whose command ends $state is issued once, and waits for a new boot time",
  async (rebootOutcome) => {
    const boots = [
      buildOkOutcome({ stdout: "1" }),
      buildOkOutcome({ stdout: "1" }),
      buildOutcome("unreachable", false),
      buildOkOutcome({ stdout: "2" }),
    ];
    const { ran, hosts } = await simulatePlays({ tasks: [{ reboot }] }, (line) =>
      line === "boot" ? boots.shift() : line.endsWith("down") ? rebootOutcome : undefined,
    );
    expect(ran.map((line) => line.split(" ").at(-1))).toEqual([
      "boot",
      "down",
      "boot",
      "boot",
      "boot",
      "probe",
    ]);
    expect(hosts.a?.steps).toMatchObject([{ state: "ok", result: { rebooted: true } }]);
  },
);

test("a reboot fails when the host never comes back, when its command fails, and on a local connection", async () => {
  const getErrorCode = async (play: object, outcome: Outcome) => {
    const { hosts } = await simulatePlays({ tasks: [{ reboot }], ...play }, (line) =>
      line === "boot" ? buildOkOutcome({ stdout: "1" }) : outcome,
    );
    return hosts.a?.outcome?.error?.code;
  };
  expect(await getErrorCode({}, buildOkOutcome())).toBe("reboot_timeout");
  expect(await getErrorCode({}, { ...buildOutcome("failed", true), result: { rc: 1 } })).toBe(
    "reboot_failed",
  );
  expect(await getErrorCode({ connection: "local" }, buildOkOutcome())).toBe("bad_arguments");
});

test("a vault value stays masked after it has gone through a fact", async () => {
  const tasks = [{ set_fact: { url: "db://{{ password }}" } }, { debug: { var: "url" } }];
  const { hosts } = await simulatePlays({ tasks }, () => undefined, {
    extraVars: { password: new Secret(() => "hunter2") },
  });
  expect(hosts.a?.steps.at(-1)?.result).toMatchObject({ url: "db://********" });
});

test("a host's facts cannot move its later steps to another machine", async () => {
  const addresses: unknown[] = [];
  const facts = { ansible_host: "elsewhere", ansible_connection: "local", colour: "red" };
  const { ran } = await simulatePlays(
    { gather_facts: true, tasks: [{ shell: "{{ colour }}" }] },
    (_line, _host, job) => {
      addresses.push(job.destination.connection);
      return buildOkOutcome({ ansible_facts: facts });
    },
  );
  expect(ran.at(-1)).toBe("a: red");
  expect(addresses[1]).toEqual(addresses[0]);
});

test("a value from an encrypted file is a template, and an inline vault value is text", async () => {
  const extraVars = {
    file: new Secret(() => "{{ 6 * 7 }}"),
    inline: new Secret(() => "{{ 1 }}", "$ANSIBLE_VAULT"),
  };
  const jobs: JobSpec[] = [];
  await simulatePlays(
    { tasks: [{ shell: "{{ file }} {{ inline }}" }] },
    (_line, _host, job) => void jobs.push(job),
    { extraVars },
  );
  expect(jobs[0]?.action).toMatchObject({ line: "42 {{ 1 }}" });
});

test("the variables of a login fall back on the host's name and the task's keywords", async () => {
  const remote_user = "{{ ansible_user | default('ops') }}";
  const tasks = [{ shell: "{{ ansible_user }}@{{ ansible_host }} {{ ansible_connection }}", remote_user }];
  expect((await simulatePlays({ tasks }, () => undefined)).ran).toEqual(["a: ops@a ssh"]);
});
