import { expect, test, vi } from "vitest";
import { buildOkOutcome, simulatePlays } from "../../../../test/play/simulate.ts";

test("the key of a key=value argument may be a template", async () => {
  const tasks = [
    { set_fact: "{{ item }}_port={{ 80 if item == 'web' else 5432 }}", loop: ["web", "db"] },
    { set_fact: "{{ 'same' if 1 == 1 else 'other' }}=a=b" },
    { shell: "echo {{ web_port }} {{ db_port }} {{ same }}" },
  ];
  expect((await simulatePlays({ tasks })).ran).toEqual(["a: echo 80 5432 a=b"]);
});

test("a computed key cannot make a value into an expression", async () => {
  const { hosts } = await simulatePlays({ tasks: [{ debug: "{{ 'var' }}={{ '1 + 1' }}" }] });
  expect(hosts.a.outcome.error.message).toMatch(/var must be written in the playbook/);
});

test("unparsable arguments abort the submit, unless the task ignores errors", async () => {
  const broken = { add_host: "spare", register: "r" };
  await expect(simulatePlays({ tasks: [{ ...broken, when: "false" }] })).rejects.toThrow(
    /expected key=value/,
  );
  const { ran } = await simulatePlays({
    tasks: [{ ...broken, ignore_errors: true }, { shell: "echo {{ r is failed }}" }],
  });
  expect(ran).toEqual(["a: echo True"]);
});

test.for(["changed_when", "failed_when"])(
  "a %s that cannot be evaluated registers the error",
  async (keyword) => {
    const tasks = [
      { shell: "look", [keyword]: "absent", register: "r", ignore_errors: true },
      { shell: `echo {{ r is failed }} {{ r.rc }} {{ 'absent' in r.${keyword}_result }}` },
    ];
    expect((await simulatePlays({ tasks })).ran.at(-1)).toBe("a: echo True 0 True");
  },
);

test("an attempt whose failed_when cannot be evaluated is tried again", async () => {
  const outcomes = [buildOkOutcome(), buildOkOutcome({ health: "good" })];
  const task = { shell: "look", register: "r", failed_when: "r.health != 'good'", retries: 3 };
  const { ran, hosts } = await simulatePlays({ tasks: [task] }, () => outcomes.shift());
  expect([ran.length, hosts.a.outcome.state]).toEqual([2, "ok"]);
});

test.for([{}, { loop: [1, 2] }])("failed_when: false overrides exhausted retries: %j", async (loop) => {
  const tasks = [
    { shell: "look", register: "r", until: "false", retries: 1, failed_when: false, ...loop },
    { shell: "echo {{ (r.results | default([r]))[0] is failed }}" },
  ];
  const { ran, hosts } = await simulatePlays({ tasks });
  expect(ran.at(-1)).toBe("a: echo True");
  expect(hosts.a.recap).toMatchObject({ ok: 2, failed: 0, ignored: 0 });
});

test("a loop's variables may have computed names, which must be valid ones", async () => {
  const loop_control = { loop_var: "{{ kind }}", index_var: "{{ kind }}_at" };
  const simulateWithKind = (kind: string) =>
    simulatePlays({
      vars: { kind },
      tasks: [{ shell: "echo {{ user }} {{ user_at }}", loop: ["ana"], loop_control }],
    });
  expect((await simulateWithKind("user")).ran).toEqual(["a: echo ana 0"]);
  expect((await simulateWithKind("no name")).hosts.a.outcome.error.message).toMatch(/name of a variable/);
});

test("a run keeps the environment variables that a lookup's command names, and no others", async () => {
  vi.stubEnv("RELEASE_TAG", "v7");
  vi.stubEnv("RELEASE_KEY", "private");
  const tasks = [{ debug: { msg: "{{ lookup('pipe', 'echo $RELEASE_TAG') }}" }, when: "false" }];
  expect((await simulatePlays({ tasks })).draft.plan.env).toEqual({ RELEASE_TAG: "v7" });
});

test("a label that cannot be rendered fails its item, and one may read the item's result", async () => {
  const tasks = [
    { shell: "a", loop: [1], loop_control: { label: "{{ r.rc }}" }, register: "r" },
    { shell: "b {{ item }}", loop: [1, 2], loop_control: { label: "{{ absent }}" } },
    { shell: "c" },
  ];
  const { ran, hosts } = await simulatePlays({ tasks });
  expect(ran).toEqual(["a: a", "a: b 1", "a: b 2"]);
  expect(hosts.a.steps.map(({ state, item }) => [state, item])).toEqual([
    ["ok", 0],
    ["failed", null],
    ["failed", null],
  ]);
  expect(hosts.a.outcome.error.message).toMatch(/loop_control.label.*'absent' is undefined/);
});

test("the variables that describe the run can be read where no Ansible is installed", async () => {
  const shell =
    "echo {{ ansible_forks }} {{ ansible_inventory_sources[0] }} {{ ansible_search_path | length }}";
  expect((await simulatePlays({ tasks: [{ shell }] })).ran).toEqual(["a: echo 5 a,b,c 1"]);
});
