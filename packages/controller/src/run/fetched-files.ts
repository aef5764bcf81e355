import { FetchedFiles } from "#store/files/fetched-files";
import type { Store } from "#store/store";
import type { FetchedFile } from "../api/reports.ts";
import { resolveLimit } from "./select.ts";

export async function listFetchedFiles(
  store: Store,
  id: string,
  limit: string | undefined,
): Promise<FetchedFile[]> {
  const run = store.getRun(id);
  await run.read();
  const names = limit === undefined ? undefined : await resolveLimit(run, limit);
  const files = new FetchedFiles(store.backend, id);
  return (await files.list())
    .filter(({ host }) => names?.has(host) ?? true)
    .map((record) => ({
      host: record.host,
      path: record.path,
      size: record.size,
      read: () => files.read(record),
    }));
}
