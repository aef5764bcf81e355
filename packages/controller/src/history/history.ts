import { dropUndefined } from "#core/dict";
import { UsageError } from "#core/errors";
import { formatTimestamp } from "#core/time/timestamp";
import { checkCursor } from "#store/runs/events";
import { History, type HostHistoryEntry, type RunHistoryRecord } from "#store/runs/history";
import type { Store } from "#store/store";
import type { AuditEntry, AuditFilter, HistoryEntry, RunRecord } from "../api/history.ts";
import { ignoreExpiredRun } from "../run/list.ts";

const DEFAULT_LIMIT = 100;
const MAX_RETENTION_DAYS = 36_500;

export async function readHostHistory(
  store: Store,
  host: string,
  { limit = DEFAULT_LIMIT, before }: { limit?: number; before?: string } = {},
): Promise<HistoryEntry[]> {
  const history = new History(store.backend);
  const seen = new Set<string>();
  const found: HostHistoryEntry[] = [];
  for await (const end of iterateHostRuns(store, history, host)) {
    // A host that was `unknown` and later responded has two entries for one run. The newer comes first.
    if (!seen.has(end.run) && (before === undefined || seen.has(before))) found.push(end);
    seen.add(end.run);
    if (found.length >= limit) break;
  }
  if (before !== undefined && !seen.has(before))
    throw new UsageError(
      `before (--before) is ${JSON.stringify(before)}, but the history of that host has no such run.`,
    );
  const records = await history.readRunRecords(found.map(({ run }) => run));
  return found.map((end) => {
    const record = records.get(end.run);
    return dropUndefined({
      ...toRunRecord(store, end.run, record),
      ...end,
      at: formatTimestamp(end.at),
      by: record?.about.startedBy.user,
    });
  });
}

async function* iterateHostRuns(
  store: Store,
  history: History,
  host: string,
): AsyncGenerator<HostHistoryEntry> {
  for (const id of await history.listLiveRuns()) {
    const run = store.getRunForDisplay(id);
    const record = await run.findHost(host).catch(ignoreExpiredRun);
    if (!record || record.endedAt) continue;
    yield { run: id, at: (await run.read()).progress.createdAt, state: record.state, changed: false };
  }
  yield* history.readHostHistory(host);
}

export async function readAuditEntries(store: Store, filter: AuditFilter = {}): Promise<AuditEntry[]> {
  const { limit = DEFAULT_LIMIT, before, since, ...fieldFilters } = filter;
  const from = since === undefined ? 0 : Date.parse(since);
  if (Number.isNaN(from) || (since !== undefined && !/^\d{4}-\d\d/.test(since)))
    throw new UsageError(
      `${JSON.stringify(since)} is not a time. Give one like 2026-03-01 or 2026-03-01T22:00Z.`,
    );
  const history = new History(store.backend);
  const found: AuditEntry[] = [];
  for await (const page of history.readAuditPages(from, before && checkCursor(before))) {
    const records = await history.readRunRecords(page.flatMap(({ run }) => run ?? []));
    for (const { v: _, ...stored } of page) {
      const record = stored.run === undefined ? {} : toRunRecord(store, stored.run, records.get(stored.run));
      const entry: AuditEntry = dropUndefined({ ...record, ...stored, at: formatTimestamp(stored.at) });
      const isMatch = Object.entries(dropUndefined(fieldFilters)).every(
        ([key, value]) => entry[key as keyof AuditEntry] === value,
      );
      if (isMatch && found.push(entry) >= limit) return found;
    }
  }
  return found;
}

export async function setRetention(store: Store, seconds: number, by: string): Promise<void> {
  if (!(seconds >= 1 && seconds <= MAX_RETENTION_DAYS * 86_400))
    throw new UsageError(`the retention must be from a second to ${MAX_RETENTION_DAYS} days.`);
  await new History(store.backend).setRetention(seconds, by);
}

function toRunRecord(store: Store, run: string, stored: RunHistoryRecord | undefined): Partial<RunRecord> {
  if (!stored) return {};
  const { kind, name, job, target, module, check, retryOf } = stored.about;
  const task = store.getRunForDisplay(run).decryptTask(stored.about);
  return { kind, name, job, target, module, task, check, retryOf, ...stored.provenance };
}
