import { createHmac } from "node:crypto";
import type { Logger } from "pino";
import { getErrorMessage, HostwaveError } from "#core/errors";
import type { JobAlert, Notification } from "#store/fleet/notifications";
import { getCursorTime } from "#store/runs/events";
import type { Store } from "#store/store";
import { buildAlertBody } from "./alert-body.ts";

const POST_TIMEOUT_MILLIS = 10_000;
const LEASE_MILLIS = 2 * POST_TIMEOUT_MILLIS;
const MAX_BACKOFF_MILLIS = 5 * 60_000;
const MAX_AGE_MILLIS = 24 * 3_600_000;

export interface Notifier {
  store: Store;
  log: Logger;
  origins: string[];
  secret: string;
}

/** "skipped" leaves the alert to another worker, which has the required origin or secret. */
type DeliveryResult = "done" | "failed" | "skipped";

/** Posts the due alerts of `--notify`. Each alert is delivered at least once. */
export async function postNotifications(notifier: Notifier): Promise<void> {
  const { notifications: queue } = notifier.store;
  const [{ now, notifications }, { alerts }] = await Promise.all([
    queue.claim(LEASE_MILLIS),
    queue.claimJobAlerts(LEASE_MILLIS),
  ]);
  const getRetryTime = (result: DeliveryResult, age: number): number | undefined => {
    if (result === "done" || age > MAX_AGE_MILLIS) return undefined;
    return now + (result === "skipped" ? 0 : Math.min(Math.max(age, 1000), MAX_BACKOFF_MILLIS));
  };
  await Promise.all([
    ...notifications.map(async (notification) => {
      const result = await postRunNotification(notifier, notification);
      await queue.settle(notification, getRetryTime(result, now - getCursorTime(notification.cursor)));
    }),
    ...alerts.map(async ({ id, age, alert }) => {
      const result = alert ? await postJobAlert(notifier, alert) : "skipped";
      await queue.settleJobAlert(id, getRetryTime(result, age));
    }),
  ]);
}

async function postRunNotification(
  notifier: Notifier,
  { run: id, cursor }: Notification,
): Promise<DeliveryResult> {
  const { store, log } = notifier;
  const run = store.getRun(id);
  let url: string | undefined;
  try {
    const [{ settings }, dashboard] = await Promise.all([
      run.readSpec(),
      store.notifications.readDashboardUrl(),
    ]);
    url = settings.notify;
    const body = await buildAlertBody(run, cursor, { requestedReasons: settings.notifyOn, dashboard });
    return url && body ? await postAlert(notifier, { url, body }) : "done";
  } catch (error) {
    if (error instanceof HostwaveError && error.code === "run_not_found") return "done";
    const message = formatDeliveryError(url, error);
    log.warn({ run: id }, message);
    await run.appendEvent({ type: "note", message });
    return "failed";
  }
}

async function postJobAlert(notifier: Notifier, alert: JobAlert): Promise<DeliveryResult> {
  try {
    return await postAlert(notifier, alert);
  } catch (error) {
    notifier.log.warn(formatDeliveryError(alert.url, error));
    return "failed";
  }
}

async function postAlert(
  { store, origins, secret }: Notifier,
  { url, body }: JobAlert,
): Promise<DeliveryResult> {
  const { origin } = new URL(url);
  if (!origins.includes(origin)) {
    if ((await store.workerRegistry.listLive()).some(({ notifyOrigins }) => notifyOrigins.includes(origin)))
      return "skipped";
    throw new Error("no worker has it in HOSTWAVE_NOTIFY_ORIGINS");
  }
  const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", "x-hostwave-signature": signature },
    body,
    // A redirect could lead to an origin that is not allowed.
    redirect: "manual",
    signal: AbortSignal.timeout(POST_TIMEOUT_MILLIS),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  return "done";
}

/** The message includes only the origin, since the rest of a webhook URL often contains a token. */
function formatDeliveryError(url: string | undefined, error: unknown): string {
  const origin = url ? new URL(url).origin : "its URL";
  return `could not notify ${origin} (${getErrorMessage((error as Error).cause ?? error)}); it will be retried for up to a day`;
}
