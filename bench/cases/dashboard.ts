import { once, setMaxListeners } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { openPage, startBrowser } from "../../test/dashboard/browser.ts";
import { type Server, startServer, submitRun } from "../../test/dashboard/server.ts";
import { startTestFleet } from "../../test/fleet/fleet.ts";
import { checkGoal, computeMedian, formatSpread, reportFigure } from "../harness/report.ts";
import { startSimulatedFleet } from "../simulated/fleet.ts";

export async function measureDashboard(): Promise<void> {
  await measureFirstPaint(50_000);
  await measureSlowdown({ hosts: 1000, pages: 50, rounds: 9 });
}

/** Waits for the run to finish, and gives its seconds by Redis's clock. */
async function waitForRunSeconds(server: Server, run: string): Promise<number> {
  for (; ; await sleep(500)) {
    const { createdAt, finishedAt } = (await server.api(`/runs/${run}`)).body;
    if (finishedAt) return (Date.parse(finishedAt) - Date.parse(createdAt)) / 1000;
  }
}

/** Each view is from a new server and a new browser profile, so nothing of the run or the page is cached. */
async function measureFirstPaint(hosts: number): Promise<void> {
  await using fleet = await startSimulatedFleet({ hosts });
  await using browser = await startBrowser();

  async function timePageLoad(server: Server, run: string, when: string): Promise<void> {
    const page = await openPage(browser, `${server.url}/healthz`);
    const startMillis = performance.now();
    const seconds = (): number => (performance.now() - startMillis) / 1000;
    await page.goto(`${server.links.operator}&next=/runs/${run}`, { waitUntil: "commit" });
    const label = `${hosts} simulated hosts, ${when}`;
    await page.locator("canvas[width]").waitFor();
    checkGoal(`${label}, counts and map painted`, seconds(), "s", { atMost: 2 });
    await page.locator(".map[aria-busy=false]").waitFor();
    reportFigure(`${label}, every cell filled in`, seconds(), "s");
    await Promise.all([page.close(), server.process.kill()]);
  }

  const [control, first, second] = [
    await startServer(fleet),
    await startServer(fleet),
    await startServer(fleet),
  ];
  const run = await submitRun(control, { command: "sleep 1; echo hello", maxRunning: "2%" });
  await timePageLoad(first, run, "running");
  await waitForRunSeconds(control, run);
  await timePageLoad(second, run, "finished");
}

/**
 * Sends the requests of a run's page without rendering it, because a real page renders on the viewer's
 * machine.
 */
async function simulateViewer(server: Server, run: string, signal: AbortSignal): Promise<void> {
  async function read(path: string): Promise<void> {
    const headers = { "cache-control": "max-stale", authorization: `Bearer ${server.tokens.operator}` };
    const request = get(`${server.url}/api/v1/runs/${run}/${path}`, { signal, headers });
    const [response] = (await once(request, "response")) as [IncomingMessage];
    if (response.statusCode !== 200) throw new Error(`${path} answered ${response.statusCode}`);
    await finished(response.resume());
  }
  async function poll(): Promise<void> {
    for (; ; await sleep(3000, undefined, { signal })) await read("outputs");
  }
  await Promise.all([read("live"), read("names"), poll()]).catch((error) => {
    if (!signal.aborted) throw error;
  });
}

async function measureSlowdown({
  hosts,
  pages,
  rounds,
}: Record<"hosts" | "pages" | "rounds", number>): Promise<void> {
  // Aliases of twenty addresses: sshd's handshakes would hide what the pages cost.
  await using fleet = await startTestFleet({
    hosts,
    hostVars: (_, index) => ({ ansible_host: `127.0.0.${1 + (index % 20)}` }),
  });

  async function timeRun(watchers: number): Promise<number> {
    // Start a new server, so that no event feed remains from the previous round.
    const server = await startServer(fleet);
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    const run = await submitRun(server, { command: "echo hello", yes: true });
    const watching = Array.from({ length: watchers }, () => simulateViewer(server, run, stop.signal));
    const [seconds] = await Promise.all([
      waitForRunSeconds(server, run).finally(() => stop.abort()),
      ...watching,
    ]);
    await server.process.kill();
    return seconds;
  }

  await timeRun(0);
  const alone: number[] = [];
  const watched: number[] = [];
  for (let round = 0; round < rounds; round++) {
    // The second run finds a fuller job directory, so the order alternates.
    for (const times of round % 2 ? [watched, alone] : [alone, watched]) {
      times.push(await timeRun(times === watched ? pages : 0));
    }
  }
  console.log(
    `${hosts} real hosts: ${formatSpread(alone)} s alone, ${formatSpread(watched)} s with ${pages} pages`,
  );
  const ratios = watched.map((seconds, round) => seconds / (alone[round] as number));
  checkGoal(`slowdown by ${pages} pages`, 100 * (computeMedian(ratios) - 1), "%", { atMost: 5 });
}
