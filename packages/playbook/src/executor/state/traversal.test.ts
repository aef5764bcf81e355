import { expect, test } from "vitest";
import {
  buildFailedOutcome,
  buildOkOutcome,
  buildOutcome,
  simulatePlays,
  simulateRun,
} from "../../../../../test/play/simulate.ts";
import { buildPlaybookRetry } from "../../retry/retry-plan.ts";

const failOn =
  (...lines: string[]) =>
  (line: string, host: string) =>
    lines.includes(line) || lines.includes(`${host}: ${line}`) ? buildFailedOutcome() : undefined;
const guardedBlock = {
  block: [{ shell: "try" }, { shell: "more" }],
  rescue: [{ shell: "rescue" }],
  always: [{ shell: "always" }],
};
const filterByHost = (host: string, ran: string[]) =>
  ran.flatMap((line) => (line.startsWith(`${host}: `) ? line.slice(3) : []));

test.for(["lost", "unknown"] as const)(
  "a step that is %s enters neither rescue nor always",
  async (state) => {
    const { ran, hosts } = await simulatePlays({ tasks: [guardedBlock] }, () => buildOutcome(state, true));
    expect(ran).toEqual(["a: try"]);
    expect(hosts.a.outcome.state).toBe(state);
  },
);

test("hosts that take different includes synchronize again after them", async () => {
  const files = { "tasks/a.yml": [{ shell: "one" }, { shell: "two" }], "tasks/b.yml": [{ shell: "other" }] };
  const tasks = [{ include_tasks: "tasks/{{ inventory_hostname }}.yml" }, { shell: "after" }];
  const { ran } = await simulatePlays({ hosts: "a,b", tasks }, undefined, { files });
  expect(ran).toEqual(["a: one", "a: two", "b: other", "b: after", "a: after"]);
});

test("a step's jid does not depend on how many jobs came before it", async () => {
  const tasks = [
    { shell: "poll", register: "r", until: "r.stdout == 'up'", retries: 9, delay: 1 },
    { shell: "migrate" },
  ];
  const getJobNumbers = async (polls: number) => {
    const numbers = [];
    await simulatePlays({ tasks }, (_line, _host, job) =>
      buildOkOutcome({ stdout: numbers.push(job.number) < polls ? "down" : "up" }),
    );
    return numbers;
  };
  const [quick, slow] = [await getJobNumbers(1), await getJobNumbers(4)];
  expect(new Set(slow).size).toBe(5);
  expect(slow.at(-1)).toBe(quick.at(-1));
});

test("every iteration of a looped and a recursive include has its own jid", async () => {
  const files = {
    "again.yml": [
      { shell: "x" },
      { set_fact: { n: "{{ n + 1 }}" } },
      { include_tasks: "again.yml", when: "n % 3 > 0" },
    ],
  };
  const numbers = new Set();
  const { ran } = await simulatePlays(
    { vars: { n: 0 }, tasks: [{ include_tasks: "again.yml", loop: [1, 1] }] },
    (_line, _host, job) => void numbers.add(job.number),
    { files },
  );
  expect([ran.length, numbers.size]).toEqual([6, 6]);
});

test("when the host that runs a run_once step is cancelled, the next one runs it", async () => {
  const tasks = [{ shell: "elect", run_once: true, register: "r" }, { shell: "use {{ r.stdout }}" }];
  const { ran } = await simulatePlays({ hosts: "all", tasks }, (_, host) =>
    host === "a" ? buildOutcome("cancelled", true) : buildOkOutcome({ stdout: host }),
  );
  expect(ran).toEqual(["a: elect", "b: elect", "c: use b", "b: use b"]);
});

test("a delegated run_once step that was cancelled after it started is not started there again", async () => {
  const tasks = [{ shell: "migrate", run_once: true, delegate_to: "c" }, { shell: "use" }];
  const { ran, hosts } = await simulatePlays({ hosts: "a,b", tasks }, () => buildOutcome("cancelled", true));
  expect(ran).toEqual(["a: migrate"]);
  expect(hosts.b.outcome.error).toMatchObject({
    code: "play_stopped",
    message: expect.stringContaining("run_once"),
  });
});

test("a fatal failure takes the other hosts through the same rescue", async () => {
  const { ran, hosts } = await simulatePlays(
    { hosts: "a,b", any_errors_fatal: true, tasks: [guardedBlock] },
    failOn("a: try"),
  );
  expect(filterByHost("b", ran)).toEqual(["try", "rescue", "always"]);
  expect([hosts.a.outcome.state, hosts.b.outcome.state]).toEqual(["ok", "ok"]);
});

test("a registered loop stores each item's result a bounded number of times", async () => {
  const measureStoredBytes = async (items: number) => {
    const { hosts } = await simulatePlays({
      tasks: [{ shell: "x", loop: `{{ range(${items}) | list }}`, register: "r" }],
    });
    return JSON.stringify([hosts.a.journal, hosts.a.playState]).length;
  };
  expect(await measureStoredBytes(40)).toBeLessThan(4.2 * (await measureStoredBytes(10)));
});

test("a time limit over that of -B is also rejected when it comes from a variable", async () => {
  const { ran, hosts } = await simulatePlays({
    tasks: [{ shell: "x", timeout: "{{ 10 ** 12 }}" }],
  });
  expect([ran, hosts.a.outcome.error.message]).toEqual([[], expect.stringContaining("timeout must be")]);
});

async function resumeHosts({ draft, reader }, retriedIndexes: number[], extraVars = {}, respond = undefined) {
  const { plan, hosts } = await buildPlaybookRetry(draft.plan, reader, {
    names: draft.plan.hosts,
    retriedIndexes,
    resume: true,
    extraVars,
  });
  return simulateRun(
    {
      ...draft,
      plan,
      hosts: hosts.map((host, index) => ({ ...draft.hosts[retriedIndexes[index]], ...host })),
    },
    respond,
  );
}

test("a resumed host continues from its failed step, with all hosts' stored variables and the new extra variables", async () => {
  const files = {
    "inner.yml": [
      { shell: "before" },
      { shell: "fix {{ item }} {{ how }} {{ r.stdout }} {{ hostvars.b.r.stdout }}" },
    ],
  };
  const play = {
    hosts: "a,b",
    vars: { how: "badly" },
    tasks: [
      { shell: "first", register: "r", notify: "restart" },
      { include_tasks: "inner.yml", loop: [1, 2] },
    ],
    handlers: [{ name: "restart", shell: "restart" }],
  };
  const first = await simulatePlays(
    play,
    (line, host) =>
      host === "a" && line.startsWith("fix 2") ? buildFailedOutcome() : buildOkOutcome({ stdout: host }),
    { files },
  );
  expect((await resumeHosts(first, [0], { how: "well" })).ran).toEqual(["a: fix 2 well a b", "a: restart"]);
});

test("a resumed loop skips the items that succeeded, and registers all items", async () => {
  const tasks = [
    { shell: "do {{ item }}", loop: [1, 2, 3], register: "r" },
    { shell: "count {{ r.results | length }}" },
  ];
  const first = await simulatePlays({ tasks }, failOn("do 2"));
  expect((await resumeHosts(first, [0])).ran).toEqual(["a: do 2", "a: count 3"]);
});

test("a resumed host runs the handler that failed, and the later plays", async () => {
  const plays = [
    { tasks: [{ shell: "change", notify: "h" }], handlers: [{ name: "h", shell: "handle" }] },
    { tasks: [{ shell: "later" }] },
  ];
  expect((await resumeHosts(await simulatePlays(plays, failOn("handle")), [0])).ran).toEqual([
    "a: handle",
    "a: later",
  ]);
});

test("a host that another's failure stopped resumes after the steps that it completed", async () => {
  const tasks = [{ block: [{ shell: "one" }, { shell: "two" }], always: [{ shell: "tidy" }] }];
  const first = await simulatePlays({ hosts: "a,b", any_errors_fatal: true, tasks }, failOn("a: one"));
  const { ran } = await resumeHosts(first, [0, 1]);
  expect([filterByHost("a", ran), filterByHost("b", ran)]).toEqual([
    ["one", "two", "tidy"],
    ["two", "tidy"],
  ]);
});

test("a step reports its enclosing block and its rescue or always section", async () => {
  const tasks = [{ name: "Deploy", block: [guardedBlock] }, { shell: "after" }];
  const { hosts } = await simulatePlays({ force_handlers: true, tasks }, failOn("try"));
  expect(hosts.a.steps.map(({ step }) => [step.block, step.section])).toEqual([
    ["Deploy", undefined],
    ["Deploy", "rescue"],
    ["Deploy", "always"],
    [undefined, undefined],
  ]);
});
