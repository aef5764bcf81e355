import { readFile } from "node:fs/promises";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { findAccessibilityViolations, type MonitoredPage, openPage, startBrowser } from "./browser.ts";
import { createLatch, type Server, startPlay, startServer, submitRun } from "./server.ts";

let fleet: TestFleet;
let server: Server;
let browser: Browser;
let page: MonitoredPage;

beforeAll(async () => {
  fleet = await startTestFleet({ hosts: 4 });
  [server, browser] = await Promise.all([startServer(fleet), startBrowser()]);
  page = await openPage(browser, server.links.operator);
});
afterEach(() => expect(page.errors.splice(0)).toEqual([]));
afterAll(async () => {
  await browser?.close();
  await fleet?.[Symbol.asyncDispose]();
});

const waitForText = (text: string | RegExp, on: Page = page): Promise<void> =>
  on.getByText(text).first().waitFor();
const clickButton = (name: string): Promise<void> => page.getByRole("button", { name, exact: true }).click();
const waitForStateCount = (state: string, hosts: number): Promise<void> =>
  page.getByRole("button", { name: `${state} ${hosts}`, exact: true }).waitFor();
const openPath = (path: string): Promise<unknown> => page.goto(server.url + path);

test("an empty page says what to do, and a run then appears and finishes live", async () => {
  await waitForText("No runs yet");
  expect(page.url()).toBe(`${server.url}/`);
  const { wait, open } = createLatch(fleet);
  await submitRun(server, {
    name: "upgrade",
    command: `${wait}; echo same; [ $HOSTWAVE_HOST = web003 ] && echo odd; true`,
  });
  await page.getByRole("link", { name: "upgrade" }).click();
  await waitForStateCount("running", 4);

  await open();

  await waitForStateCount("ok", 4);
  await waitForText("web[001-002,004]");
  await page.getByLabel("Show differences").check();
  await waitForText("+ odd");
  await page.getByLabel("Filter by output").fill("odd");
  await waitForText("1 of 4 hosts");
  await page.reload();
  await waitForText("1 of 4 hosts");
  expect(await findAccessibilityViolations(page)).toEqual([]);
});

test("the keyboard opens a host from the map, and its live output is text", async () => {
  const { wait, open } = createLatch(fleet);
  const markup = "<script>window.ran=1</script><img src=x onerror=window.ran=1>";
  const run = await submitRun(server, {
    name: markup,
    command: `printf '${markup} \\033[31mred\\033[0m\\n'; ${wait}; echo bye$((1+1))`,
  });
  await openPath(`/runs/${run}`);
  await page.getByRole("application").press("ArrowRight");
  await page.locator(".readout", { hasText: "web002" }).waitFor();
  await page.keyboard.press("Enter");

  await page.getByRole("region", { name: "Live output" }).getByText(markup).waitFor();
  expect(page.url()).toBe(`${server.url}/runs/${run}/hosts/web002`);
  expect(await page.locator('[data-colour="1"]').textContent()).toBe("red");
  await waitForText(`Launched by ${fleet.workers[0]?.id}`);
  await open();
  await waitForText("Ended: ok");
  await waitForText("bye2");
  expect(await page.evaluate("window.ran")).toBeUndefined();
  expect(await findAccessibilityViolations(page)).toEqual([]);
});

test("pause, resume and cancel each ask first, with the number of hosts", async () => {
  await openPath(`/runs/${await submitRun(server, { command: "sleep 600", maxRunning: 1 })}`);
  await waitForStateCount("running", 1);
  await clickButton("Pause");
  await waitForText("Pause 3 hosts?");
  expect(await findAccessibilityViolations(page)).toEqual([]);
  await clickButton("Pause run");
  await clickButton("Resume");
  await clickButton("Resume run");
  await page.getByRole("button", { name: "Pause", exact: true }).waitFor();
  await clickButton("Cancel");
  await clickButton("Cancel 4 hosts");
  await waitForStateCount("cancelled", 4);
  await page.getByRole("link", { name: "Activity" }).click();
  await waitForText("api@127.0.0.1 cancelled 4 hosts");
});

test("retry runs again on the failed hosts alone", async () => {
  const { append, path } = fleet.executionLog;
  const run = await submitRun(server, {
    command: `${append}; [ $HOSTWAVE_HOST != web002 ] || [ $(grep -c web002 ${path}) = 2 ]`,
  });
  await openPath(`/runs/${run}`);
  await waitForStateCount("ok", 3);
  await waitForStateCount("failed", 1);
  await clickButton("Retry");
  await clickButton("Retry 1 host");
  await waitForText(`retry of ${run}`);
  await waitForStateCount("ok", 1);
  expect(fleet.executionLog.starts()).toEqual({ web001: 1, web002: 2, web003: 1, web004: 1 });
});

test("retry includes only the filtered hosts, and a repeat after a lost response links to the first", async () => {
  const { wait, open } = createLatch(fleet);
  const seen = `${fleet.dir}/seen-$HOSTWAVE_HOST`;
  const run = await submitRun(server, {
    command: `[ -e ${seen} ] && { ${wait}; }; touch ${seen}; echo Bad-$HOSTWAVE_HOST; false`,
  });
  await openPath(`/runs/${run}?grep=bad-WEB003`);
  await waitForText("1 of 4 hosts");
  await waitForStateCount("failed", 4);
  await page.route("**/retry", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await clickButton("Retry");
  await page.getByRole("dialog").getByText("web003", { exact: true }).waitFor();
  await clickButton("Retry 1 host");
  await waitForText("answer did not arrive");
  await clickButton("Retry 1 host");
  await waitForText("retried meanwhile");

  const { retries } = (await server.api(`/runs/${run}`)).body;
  expect(retries).toHaveLength(1);
  expect((await server.api(`/runs/${retries[0]}/hosts`)).body.hosts).toMatchObject([{ host: "web003" }]);
  const again = await server.api(`/runs/${run}/retry`, {});
  expect(again).toMatchObject({ status: 409, body: { error: { code: "already_retried", run: retries[0] } } });
  await page
    .getByRole("dialog")
    .getByRole("link", { name: `Open ${retries[0]}` })
    .click();
  await waitForText(`retry of ${run}`);
  await open();
});

test("an open dialog does not change when host states do", async () => {
  const { wait, open } = createLatch(fleet);
  const run = await submitRun(server, { command: wait, maxRunning: 1 });
  await openPath(`/runs/${run}`);
  await waitForStateCount("running", 1);
  await clickButton("Cancel");
  await page.getByRole("button", { name: "Only the 3 not launched" }).focus();
  const before = await page.getByRole("dialog").innerText();

  await open();
  await page.locator(".percent", { hasText: "100%" }).waitFor();

  expect(await page.getByRole("dialog").innerText()).toBe(before);
  expect(await page.locator(":focus").innerText()).toBe("Only the 3 not launched");
  await page.keyboard.press("Escape");
});

test("a download has the whole output, of which the page shows the end", async () => {
  const run = await submitRun(server, { pattern: "web001", command: "seq 500000" });
  await openPath(`/runs/${run}/hosts/web001`);
  await waitForText("Ended: ok");
  await waitForText("stdout, the end only");
  const downloading = page.waitForEvent("download");
  await page.getByRole("link", { name: "stdout" }).click();
  const lines = (await readFile(await (await downloading).path(), "utf8")).trimEnd().split("\n");
  expect([lines.length, lines[250_000]]).toEqual([500_000, "250001"]);
});

test("a loop that is cancelled halfway shows each item with its state", async () => {
  const task = {
    name: "Each",
    shell: "[ {{ item }} = first ] || sleep 600",
    loop: ["first", "second", "third"],
  };
  const playbook = await fleet.write(
    "loop.yml",
    JSON.stringify([{ hosts: "web001", gather_facts: false, tasks: [task] }]),
  );
  const run = (await fleet.hostwave(["play", playbook, "-d"])).stdout.trim();
  await openPath(`/runs/${run}`);
  await page
    .getByRole("row")
    .filter({ hasText: /Each.*1 running.*first.*1 ok/ })
    .waitFor();
  await server.api(`/runs/${run}/cancel`, {});
  await page
    .getByRole("row")
    .filter({ hasText: /Each.*1 cancelled.*first.*1 ok.*second.*1 cancelled/ })
    .waitFor();
});

test("a check run groups its diffs, and a long step's output can be downloaded afterwards", async () => {
  const tasks = [
    { name: "Write", copy: { content: "new line\n", dest: `${fleet.sshd.home}/never-written` } },
    { name: "Count", command: "seq 300000", check_mode: false, when: "inventory_hostname == 'web001'" },
  ];
  const playbook = await fleet.write(
    "check.yml",
    JSON.stringify([{ hosts: "all", gather_facts: false, tasks }]),
  );
  const run = (await fleet.hostwave(["play", playbook, "-d", "--check", "--diff"])).stdout.trim();
  await openPath(`/runs/${run}`);
  await waitForStateCount("ok", 4);
  await waitForText("(4 would change)");
  await page.getByRole("link", { name: "Write" }).click();
  await page
    .getByRole("article")
    .filter({ hasText: /4 hosts.*\+new line/s })
    .waitFor();

  await page.getByRole("link", { name: "Open web001" }).click();
  await page.getByText("Count", { exact: true }).click();
  await waitForText("stdout, the end only");
  const downloading = page.waitForEvent("download");
  await page.getByRole("link", { name: "stdout" }).click();
  expect(await readFile(await (await downloading).path(), "utf8")).toContain("\n150000\n");
});

test("a read-only link does not downgrade other tabs, and signing out works while the server is down", async () => {
  await using context = await browser.newContext();
  const [tab, readOnly] = [await context.newPage(), await context.newPage()];
  await tab.goto(server.links.operator);
  await tab.getByRole("heading", { name: "Runs" }).waitFor();
  await readOnly.goto(server.links.reader);
  await waitForText("Read-only", readOnly);
  await tab.goto(`${server.url}/workers`);
  await tab.getByRole("button", { name: "Drain" }).waitFor();

  await tab.route("**/sign-out", (route) => route.abort());
  await tab.getByRole("button", { name: "Sign out" }).click();
  await waitForText("Signed out", tab);

  expect((await readOnly.goto(`${server.url}/api/v1/runs`))?.status()).toBe(401);
  await tab.goto(server.links.operator);
  await tab.goto(`${server.url}/no/such/page`);
  await waitForText("There is no page at this address.", tab);
});

test("signing out clears every tab and closes its streams, and leaves other browsers alone", async () => {
  const run = await submitRun(server, {
    pattern: "web001",
    command: "while echo confidential; do sleep 0.2; done",
  });
  await using context = await browser.newContext();
  const [tab, host, board] = await Promise.all([context.newPage(), context.newPage(), context.newPage()]);
  await tab.goto(server.links.operator);
  await tab.getByRole("heading", { name: "Runs" }).waitFor();
  const logsPath = `/api/v1/runs/${run}/hosts/web001/logs?follow=true`;
  const openStream = async (from: Page): Promise<Response> => {
    const cookie = (await from.context().cookies()).map(({ name, value }) => `${name}=${value}`).join("; ");
    return fetch(server.url + logsPath, { headers: { cookie } });
  };
  const following = host.waitForRequest(/logs.*follow/);
  await host.goto(`${server.url}/runs/${run}/hosts/web001`);
  const hostRequest = await following;
  await waitForText(/confidential\s+confidential/, host);
  await board.goto(`${server.url}/queues`);
  await waitForText("hostwave queues", board);
  const [ownStream, otherStream] = await Promise.all([openStream(tab), openStream(page)]);

  await tab.getByRole("button", { name: "Sign out" }).click();

  await waitForText("Signed out", host);
  expect(await host.content()).not.toContain("confidential");
  await waitUntil(() => hostRequest.failure());
  await waitForText("Sign in to hostwave", board);
  await expect(ownStream.text()).rejects.toThrow("terminated");
  await server.api(`/runs/${run}/cancel`, {});
  expect(await otherStream.text()).toContain("confidential");
});

test("the queue board shows each job's run and host, and follows a worker that comes and is drained", async () => {
  const run = await submitRun(server, { pattern: "web003", command: "sleep 600" });
  const queues = async (): Promise<{ name: string; counts: { delayed: number } }[]> =>
    (await (await server.fetch("/queues/api/queues")).json()).queues;
  const polls = await waitUntil(async () => (await queues()).find(({ counts }) => counts.delayed > 0));
  const worker = await fleet.startWorker();
  await page.getByRole("link", { name: "Queues" }).click();
  await waitForText(worker.id);
  await openPath(`/queues/queue/${encodeURIComponent(polls.name)}?status=delayed`);
  await waitForText(run);
  await waitForText("web003");
  await openPath(`/runs/${run}/hosts/web003`);
  await page.getByRole("link", { name: "Its job on the queue board" }).click();
  await waitForText(`web003, run ${run}`);
  const jobUrl = page.url();
  const { job } = await (
    await server.fetch(new URL(jobUrl).pathname.replace("/queue/", "/api/queues/"))
  ).json();
  expect(job.timestamp + job.delay).toBe(job.data.dueAt);
  await server.api(`/runs/${run}/cancel`, {});
  await waitForText("web003 has no queue job, because it has ended with the state cancelled.");
  await page.getByRole("link", { name: "Open web003" }).click();
  await page.waitForURL(`**/runs/${run}/hosts/web003`);
  await openPath(`/queues/find/${run}/0`);
  await page.getByRole("link", { name: "Open web003" }).waitFor();

  await openPath("/workers");
  await page.getByRole("row", { name: worker.id }).getByRole("button", { name: "Drain" }).click();
  await clickButton("Drain worker");
  expect((await worker.finished).code).toBe(0);
  await waitUntil(async () => !(await queues()).some(({ name }) => name.includes(worker.id)));
  expect(await findAccessibilityViolations(page)).toEqual([]);
  await openPath(`/queues/queue/worker.${worker.id}`);
  await waitForText("its worker has stopped or died");
});

test("on a phone with the dark theme, a reader signs in at a run's URL, and gets no run controls", async () => {
  const run = await submitRun(server, { command: "echo no >&2; false" });
  const device = { viewport: { width: 360, height: 740 }, colorScheme: "dark" } as const;
  const phone = await openPage(browser, `${server.url}/runs/${run}?tab=hosts`, device);
  await phone.getByLabel("Token").fill(server.tokens.reader);
  await phone.keyboard.press("Enter");
  await phone.getByRole("button", { name: "failed 4" }).waitFor();
  await waitForText("Read-only", phone);
  expect(await phone.getByRole("button", { name: "Retry" }).count()).toBe(0);
  for (const link of ["Runs", "Workers"]) {
    await phone.getByRole("row").first().waitFor();
    expect(await findAccessibilityViolations(phone)).toEqual([]);
    expect(await phone.evaluate("document.documentElement.scrollWidth")).toBe(360);
    await phone.getByRole("link", { name: link }).first().click();
  }
  expect(phone.errors).toEqual([]);
  await phone.close();
});

test("after a lost connection the page says so, and then catches up by itself", async () => {
  const { wait, open } = createLatch(fleet);
  const run = await submitRun(server, { command: wait });
  await openPath(`/runs/${run}`);
  await waitForStateCount("running", 4);
  await server.process.kill();
  await waitForText("Connection lost");
  await open();

  server = await startServer(fleet, ["--port", new URL(server.url).port]);

  await waitForStateCount("ok", 4);
  await page.getByText("Connection lost").waitFor({ state: "detached" });
});

test("a play shows its steps live, for the run and for each host, and each step's outputs", async () => {
  const { run, open } = await startPlay(fleet);
  await openPath(`/runs/${run}`);
  await page.getByRole("row", { name: /Greet.*4 ok/ }).waitFor();
  await page.getByRole("row", { name: /Wait.*3 skipped.*1 running/ }).waitFor();
  await page.getByRole("link", { name: "Greet" }).click();
  await page
    .getByRole("article")
    .filter({ hasText: /4 hosts.*hello/ })
    .waitFor();
  expect(await findAccessibilityViolations(page)).toEqual([]);

  await page.getByRole("link", { name: "Open web001" }).click();
  await page.getByRole("region", { name: "Live output" }).getByText("patience").waitFor();
  await open();
  await page.getByText("Tell").click();
  await waitForText('"group_names"');
  expect(await findAccessibilityViolations(page)).toEqual([]);
});

test("the first page says when a waiting run may start", async () => {
  const run = await submitRun(server, { name: "later", command: "true", at: "+2h" });
  await openPath("/");
  await page.getByRole("region", { name: "Next to start" }).getByRole("link", { name: "later" }).click();
  await waitForText("4 hosts waiting for a window.");
  await server.api(`/runs/${run}/cancel`, {});
});

test("a server that hangs is noticed", async () => {
  await page.route("**/api/v1/me", () => {});
  await waitForText("Connection lost");
  await page.unrouteAll();
});

test("an unresponsive host's output stays visible, and a dead worker is listed but not counted", async () => {
  const run = await submitRun(server, {
    pattern: "web004",
    command: "echo so-far-$((1+1)); sleep 600",
    pollInterval: 1,
  });
  await openPath(`/runs/${run}/hosts/web004`);
  await waitForText("so-far-2");
  await fleet.sshd.stop();
  await waitForText("The output is on the host, which is not answering.");
  expect(await page.getByText("so-far-2").count()).toBe(1);

  await openPath("/workers");
  const [worker] = fleet.workers;
  await worker?.kill();
  await page.getByRole("row", { name: /not answering|dead/ }).waitFor();
  await page.getByRole("region", { name: "Workers that died" }).getByText(`${worker?.id}`).waitFor();
  expect(await (await server.fetch("/metrics")).text()).toContain('hostwave_workers{zone="default"} 0');

  await openPath("/queues");
  await fleet.redis.kill();
  await waitForText("Redis is not answering. What you see");
});
