import { expect, test } from "vitest";
import {
  buildFailedOutcome,
  buildOkOutcome,
  buildOutcome,
  simulatePlays,
  simulateRun,
} from "../../../../test/play/simulate.ts";
import { packSecrets } from "../plan/serialization.ts";
import { buildPlaybookRetry } from "./retry-plan.ts";
import { readRunOnceHistory } from "./run-once-history.ts";

const failOn =
  (...lines: string[]) =>
  (line: string, host: string) =>
    lines.includes(line) || lines.includes(`${host}: ${line}`)
      ? buildFailedOutcome()
      : buildOkOutcome({ stdout: line });

/** Resumes the hosts `names` of the simulated run `previous`. `hostStates` overrides the states that it ended in. */
async function resumeHosts(
  previous,
  names: string,
  { respond = failOn(), states = [], extraVars = {}, hostStates = {} } = {},
) {
  const { draft, reader } = previous;
  const retriedIndexes = names.split(",").map((name) => draft.plan.hosts.indexOf(name));
  const source = {
    runId: "earlier",
    createdAt: 0,
    plan: draft.plan,
    hosts: draft.plan.hosts.map((name) => ({
      name,
      state: hostStates[name] ?? previous.hosts[name].outcome.state,
    })),
    reader,
    isBatched: (play) => draft.plan.plays[play].batches !== undefined,
  };
  const history = packSecrets(await readRunOnceHistory(source, new Set(names.split(","))));
  const { plan, hosts } = await buildPlaybookRetry(draft.plan, reader, {
    names: draft.plan.hosts,
    retriedIndexes,
    resume: true,
    extraVars,
    runOnceHistory: [...(draft.plan.runOnceHistory ?? []), ...history],
    repeatableStates: states,
  });
  const seeded = hosts.map((host, index) => ({ ...draft.hosts[retriedIndexes[index]], ...host }));
  return simulateRun({ ...draft, plan, hosts: seeded }, respond);
}

const migrate = { shell: "migrate", run_once: true, register: "result" };
const use = { shell: "use {{ result.stdout }}" };

test("a resumed host reuses a finished run_once step's result, although the leader has overwritten it", async () => {
  const tasks = [{ shell: "check" }, migrate, use, { shell: "other", register: "result" }];
  const first = await simulatePlays({ hosts: "a,b", tasks }, failOn("a: check"));
  expect((await resumeHosts(first, "a")).ran).toEqual(["a: check", "a: use migrate", "a: other"]);
});

test("the run_once step of a later play is reused, although its leader was alone in that play", async () => {
  const plays = [
    { hosts: "a,b", tasks: [{ shell: "check" }] },
    { hosts: "a,b", tasks: [migrate, use] },
  ];
  const first = await simulatePlays(plays, failOn("a: check"));
  const second = await resumeHosts(first, "a", { respond: failOn("check") });
  expect((await resumeHosts(second, "a")).ran).toEqual(["a: check", "a: use migrate"]);
});

test.for(["lost", "unknown"] as const)(
  "a run_once step that is %s is repeated only if that state is named",
  async (state) => {
    const first = await simulatePlays({ hosts: "a,b", tasks: [migrate, use] }, () =>
      buildOutcome(state, true),
    );
    const second = await resumeHosts(first, "b");
    expect(second.ran).toEqual([]);
    expect(second.hosts.b.outcome.error.message).toContain(`--state ${state}`);
    expect((await resumeHosts(second, "b")).ran).toEqual([]);
    expect((await resumeHosts(second, "b", { states: [state] })).ran).toEqual([
      "b: migrate",
      "b: use migrate",
    ]);
  },
);

test("a failed run_once loop continues on another leader, without the items that succeeded", async () => {
  const tasks = [
    { ...migrate, shell: "migrate {{ item }}", loop: [1, 2, 3] },
    { shell: "count {{ result.results | length }}" },
  ];
  const first = await simulatePlays({ hosts: "a,b", tasks }, failOn("migrate 2"));
  expect((await resumeHosts(first, "b")).ran).toEqual(["b: migrate 2", "b: count 3"]);
});

test("under serial, a resumed host reuses its own batch's run_once result, and a batch that never began has its own", async () => {
  const play = { hosts: "a,b,c", serial: 2, tasks: [{ shell: "check" }, migrate, use] };
  const first = await simulatePlays(play, failOn("a: check", "b: use migrate"));
  const { ran } = await resumeHosts(first, "a,c");
  expect(ran.filter((line) => !line.endsWith("check")).sort()).toEqual([
    "a: use migrate",
    "c: migrate",
    "c: use migrate",
  ]);
});

test("a resumed host stops at a run_once step that the unfinished earlier run may still start", async () => {
  const tasks = [{ shell: "check" }, { shell: "slow" }, migrate];
  const first = await simulatePlays({ hosts: "a,b", tasks }, failOn("a: check", "b: slow"));
  const { ran, hosts } = await resumeHosts(first, "a", { hostStates: { b: "running" } });
  expect(ran).toEqual(["a: check", "a: slow"]);
  expect(hosts.a.outcome.error.message).toContain("had not finished");
});

test.for([
  [
    "is skipped if it was the leader's last and set no variable",
    [{ shell: "migrate", run_once: true }],
    "ok",
  ],
  ["stops the host if it set a variable", [migrate], "cancelled"],
  ["stops the host if another followed it", [migrate, { shell: "again", run_once: true }], "cancelled"],
] as const)("a run_once step whose result was not recorded %s", async ([, steps, expectedState]) => {
  const first = await simulatePlays(
    { hosts: "a,b,c", tasks: [{ shell: "check" }, ...steps] },
    failOn("a: check"),
  );
  first.draft.plan.runOnceHistory = undefined;
  for (const { change } of first.hosts.b.journal) change.lists = undefined;
  const { ran, hosts } = await resumeHosts(first, "a");
  expect([ran, hosts.a.outcome.state]).toEqual([["a: check"], expectedState]);
});

test("loop items that succeeded survive a resume that finds the host unreachable", async () => {
  const first = await simulatePlays(
    { tasks: [{ shell: "do {{ item }}", loop: [1, 2, 3, 4] }] },
    failOn("do 2"),
  );
  const second = await resumeHosts(first, "a", { respond: () => buildOutcome("unreachable", false) });
  expect((await resumeHosts(second, "a")).ran).toEqual(["a: do 2"]);
});

test("loop items that succeeded match by value, once each, when a resume changes the list", async () => {
  const play = { vars: { list: [1, 2, 3] }, tasks: [{ shell: "do {{ item }}", loop: "{{ list }}" }] };
  const first = await simulatePlays(play, failOn("do 2"));
  const second = await resumeHosts(first, "a", { extraVars: { list: [2] }, respond: failOn("do 2") });
  const third = await resumeHosts(second, "a", { extraVars: { list: [3, 2, 1, 1] } });
  expect(third.ran).toEqual(["a: do 2", "a: do 1"]);
});

test("a rescued loop does not supply results for the loop at the same path of a later play", async () => {
  const loop = [1, 2];
  const plays = [
    { tasks: [{ block: [{ shell: "old {{ item }}", loop }], rescue: [{ shell: "rescue" }] }] },
    {
      vars: { list: "{{ missing }}" },
      tasks: [{ block: [{ shell: "new {{ item }}", loop: "{{ list }}" }] }],
    },
  ];
  const first = await simulatePlays(plays, failOn("old 2"));
  expect((await resumeHosts(first, "a", { extraVars: { list: loop } })).ran).toEqual([
    "a: new 1",
    "a: new 2",
  ]);
});

test("a handler that force_handlers ran after the failure does not run again in the resumed run", async () => {
  const tasks = [{ shell: "change", notify: "restart" }, { shell: "check" }];
  const play = { force_handlers: true, tasks, handlers: [{ name: "restart", shell: "restart" }] };
  const first = await simulatePlays(play, failOn("check"));
  expect(first.ran).toEqual(["a: change", "a: check", "a: restart"]);
  expect((await resumeHosts(first, "a")).ran).toEqual(["a: check"]);
});
