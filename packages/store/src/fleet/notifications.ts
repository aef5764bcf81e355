import { tryDecrypt } from "#core/secrets/seal";
import type { Backend } from "../backend/backend.ts";

/** A pause or a finish that has yet to be posted. */
export interface Notification {
  run: string;
  /** The cursor of the event that it reports. */
  cursor: string;
}

/** An alert about a saved job that has no associated run. */
export interface JobAlert {
  url: string;
  body: string;
}

/** `alert` is left out when this process lacks the secret. */
interface ClaimedAlert {
  id: string;
  age: number;
  alert?: JobAlert;
}

/** The notifications that are still to be posted. */
export class NotificationQueue {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Returns Redis's time, and due notifications that no other worker will get for `lease` milliseconds. */
  async claim(lease: number): Promise<{ now: number; notifications: Notification[] }> {
    const reply = await this.#backend.transition<{ now: number; claimed?: string[] }>(
      "fleet/claim-notifications",
      {
        lease,
        queue: "notices",
      },
    );
    const notifications = (reply?.claimed ?? [])
      .map((id) => id.split(" "))
      .map(([run = "", cursor = ""]) => ({ run, cursor }));
    return { now: reply?.now ?? 0, notifications };
  }

  /** Reschedules the notification for `retryAt`, or removes it if `retryAt` is undefined. */
  settle({ run, cursor }: Notification, retryAt?: number): Promise<void> {
    return this.#settle("notices", `${run} ${cursor}`, retryAt);
  }

  /** As `claim`, for alerts that concern no run. */
  async claimJobAlerts(lease: number): Promise<{ now: number; alerts: ClaimedAlert[] }> {
    const { codec } = this.#backend;
    const request = { lease, queue: "job-alerts" };
    const { now = 0, claimed = [] } =
      (await this.#backend.transition<{ now: number; claimed?: string[] }>(
        "fleet/claim-notifications",
        request,
      )) ?? {};
    const alerts = claimed.map((id) => ({
      id,
      age: now - Number.parseInt(id, 10),
      alert: tryDecrypt(() => codec.jobAlert.decrypt<JobAlert>(id.replace(/^\d+ /, ""))),
    }));
    return { now, alerts };
  }

  settleJobAlert(id: string, retryAt?: number): Promise<void> {
    return this.#settle("job-alerts", id, retryAt);
  }

  /** Sets the URL that alerts link to. It is encrypted, so that write access to Redis cannot change the link. */
  async setDashboardUrl(url: string): Promise<void> {
    const { connection, keys, codec } = this.#backend;
    await connection.use((client) =>
      client.hset(keys.of("meta"), "dashboard", codec.dashboardUrl.encrypt(url)),
    );
  }

  async readDashboardUrl(): Promise<string | undefined> {
    const { connection, keys, codec } = this.#backend;
    const encrypted = await connection.use((client) => client.hget(keys.of("meta"), "dashboard"));
    return encrypted ? tryDecrypt(() => codec.dashboardUrl.decrypt<string>(encrypted)) : undefined;
  }

  async #settle(queue: string, id: string, retryAt: number | undefined): Promise<void> {
    const key = this.#backend.keys.of(queue);
    await this.#backend.connection.use((client) =>
      retryAt ? client.zadd(key, retryAt, id) : client.zrem(key, id),
    );
  }
}
