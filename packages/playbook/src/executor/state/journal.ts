import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import { HostwaveError } from "#core/errors";
import {
  applyChange,
  EMPTY_HOST_VARIABLES,
  type HostVariables,
  type JournalChange,
} from "../../plan/host-variables.ts";
import type { RunReader } from "../../plan/program.ts";
import { packSecrets, unpackSecrets } from "../../plan/serialization.ts";
import { omitOutputLines, restoreOutputLines } from "./output-lines.ts";

const CACHE_BYTES = 64 * 1024 * 1024;

/** The end of a host's journal. `tag` distinguishes it from a journal of the same length that Redis has lost. */
export interface JournalHead {
  length: number;
  tag: string;
}

interface JournalEntry {
  /** The tag of the journal as it was before this entry. */
  previousTag: string;
  change: JournalChange;
}

interface ReplayedJournal extends JournalHead {
  hostVariables: HostVariables;
  bytes: number;
}

export const EMPTY_JOURNAL: JournalHead = { length: 0, tag: "" };
const EMPTY_REPLAY: ReplayedJournal = { ...EMPTY_JOURNAL, hostVariables: EMPTY_HOST_VARIABLES, bytes: 0 };

export function createJournalEntry(
  head: JournalHead,
  change: JournalChange,
): { head: JournalHead; entry: unknown } {
  const entry: JournalEntry = { previousTag: head.tag, change: packSecrets(omitOutputLines(change)) };
  return { head: { length: head.length + 1, tag: randomUUID().slice(0, 13) }, entry };
}

/** Replays the journals of a run's hosts. It caches the replayed state, so each entry is read once. */
export class JournalReader {
  readonly #reader: Pick<RunReader, "readJournalEntries">;
  readonly #cache = new LRUCache<number, ReplayedJournal>({
    maxSize: CACHE_BYTES,
    // A larger journal would never be cached, and every transition of its host would read all of it again.
    sizeCalculation: ({ bytes }) => Math.min(bytes + 1, CACHE_BYTES),
  });

  constructor(reader: Pick<RunReader, "readJournalEntries">) {
    this.#reader = reader;
  }

  /** Returns the variables of `hosts`, in the same order. */
  async read(hosts: { index: number; head: JournalHead }[]): Promise<HostVariables[]> {
    const starts = hosts.map(({ index, head }) => {
      const cached = this.#cache.get(index);
      return cached && (cached.length < head.length || cached.tag === head.tag) ? cached : EMPTY_REPLAY;
    });
    const entryIds = hosts.flatMap(({ index, head }, listIndex) => {
      const from = (starts[listIndex] as ReplayedJournal).length;
      return Array.from({ length: head.length - from }, (_, offset) => ({ index, number: from + offset }));
    });
    const entries = (entryIds.length > 0 ? await this.#reader.readJournalEntries(entryIds) : []) as (
      | JournalEntry
      | undefined
    )[];
    let consumedCount = 0;
    return Promise.all(
      hosts.map(({ index, head }, listIndex) => {
        const start = starts[listIndex] as ReplayedJournal;
        const hostEntries = entries.slice(consumedCount, consumedCount + head.length - start.length);
        consumedCount += hostEntries.length;
        return this.#replay(index, head, start, hostEntries);
      }),
    );
  }

  /** Caches the `entry` that this worker is about to store, to avoid reading it back. */
  cacheEntry(index: number, head: JournalHead, hostVariables: HostVariables, entry: unknown): void {
    const bytes = (this.#cache.peek(index)?.bytes ?? 0) + JSON.stringify(entry).length;
    this.#cache.set(index, { ...head, hostVariables, bytes });
  }

  async #replay(
    index: number,
    head: JournalHead,
    start: ReplayedJournal,
    entries: (JournalEntry | undefined)[],
  ): Promise<HostVariables> {
    if (entries.length === 0) return start.hostVariables;
    if (start.length > 0 && entries[0]?.previousTag !== start.tag) {
      this.#cache.delete(index);
      return (await this.read([{ index, head }]))[0] as HostVariables;
    }
    let { hostVariables } = start;
    for (const entry of entries) {
      if (!entry)
        throw new HostwaveError("journal_missing", "some of the host's variables are no longer in Redis.");
      const change = unpackSecrets(entry.change);
      restoreOutputLines(change);
      hostVariables = applyChange(hostVariables, change);
    }
    this.#cache.set(index, { ...head, hostVariables, bytes: start.bytes + JSON.stringify(entries).length });
    return hostVariables;
  }
}
