import { runEcho, startRealFleet } from "../harness/fleet.ts";
import { checkGoal, reportFigure } from "../harness/report.ts";

const HOSTS = 1000;

/** Handshakes are counted in sshd's log. */
export async function measureAffinity(): Promise<void> {
  await using fleet = await startRealFleet({ hosts: HOSTS, workers: 4 });
  await runEcho(fleet);
  const first = fleet.sshd.logins();
  reportFigure("4 workers, a first run", first / HOSTS, "handshakes a host");
  await runEcho(fleet);
  checkGoal("a second run", (fleet.sshd.logins() - first) / HOSTS, "handshakes a host", { atMost: 0.1 });
}
