// Reads the state of other hosts. When a round opens, everything from earlier rounds is stored and final, so all
// workers that use only that state reach the same decision.
import { Pending } from "#jinja/environment/pending";
import { EMPTY_HOST_VARIABLES, type HostVariables, type SharedChange } from "../../plan/host-variables.ts";
import { unpackFloats } from "../../plan/serialization.ts";
import { PlayInventory } from "./inventory.ts";
import type { HostPlayState } from "./play-state.ts";
import type { PlaybookRun } from "./playbook-run.ts";

/** After this many hosts have been read individually, the template is assumed to iterate over all hosts. */
const MAX_INDIVIDUAL_READS = 8;

export interface Peer {
  index: number;
  /** Undefined before the host's first transition. */
  playState: HostPlayState | undefined;
}

/** The other hosts, as seen in one round. Each read goes to Redis once, and throws `Pending` until it completes. */
export class Peers {
  readonly round: number;
  readonly readAt = performance.now();
  readonly #run: PlaybookRun;
  readonly #cache = new Map<string, { value: unknown } | Pending>();
  readonly #individuallyRead = new Set<string>();

  constructor(run: PlaybookRun, round: number) {
    this.#run = run;
    this.round = round;
  }

  /** The hosts of a batch, in order. */
  getBatchMembers(ordinal: number): Peer[] {
    return this.#fetchOnce(`batch ${ordinal}`, async () =>
      this.#readPeers((await this.#run.reader.readBatch(ordinal))?.hosts ?? []),
    );
  }

  /** Returns every host of the run whose name is known, by name. */
  getAllHosts(): Map<string, Peer> {
    return this.#fetchOnce("everyone", async () => {
      const { hosts, settings } = this.#run.plan;
      const peers = await this.#readPeers([...hosts.keys()]);
      // Added hosts take the next indexes, and each has a play state by the time that a play begins.
      for (let hasMore = settings.lateHosts; hasMore;) {
        const page = await this.#readPeers(Array.from({ length: 100 }, (_, offset) => peers.length + offset));
        peers.push(...page);
        hasMore = page.some(({ playState }) => playState);
      }
      const named = peers.map((peer) => [hosts[peer.index] ?? peer.playState?.name, peer] as const);
      return new Map(named.filter((entry): entry is [string, Peer] => entry[0] !== undefined));
    });
  }

  getHostVariables(name: string): HostVariables {
    const index = this.#run.getHostIndex(name);
    if (index !== undefined && this.#individuallyRead.size < MAX_INDIVIDUAL_READS)
      this.#individuallyRead.add(name);
    if (index !== undefined && this.#individuallyRead.has(name)) {
      return this.#fetchOnce(
        `variables ${name}`,
        async () => (await this.#readVariables(await this.#readPeers([index])))[0] as HostVariables,
      );
    }
    const allHosts = this.getAllHosts();
    if (!allHosts.has(name)) return this.#run.plan.excludedHostVariables?.[name] ?? EMPTY_HOST_VARIABLES;
    return this.#fetchOnce("variables", () => this.#readVariablesByName([...allHosts])).get(
      name,
    ) as HostVariables;
  }

  /** By the host that made them, the changes to the inventory and to other hosts' facts. */
  getSharedChanges(): Map<string, SharedChange[]> {
    if (!this.#run.plan.settings.sharesChanges) return new Map();
    const allHosts = this.getAllHosts();
    return this.#fetchOnce("shared", async () => {
      const hostVariables = await this.#readVariablesByName(
        [...allHosts].filter(([, { playState }]) => playState?.hasSharedChanges),
      );
      const all = [...Object.entries(this.#run.plan.excludedHostVariables ?? {}), ...hostVariables];
      return new Map(all.flatMap(([name, { shared }]) => (shared.length > 0 ? [[name, shared]] : [])));
    });
  }

  /** By the host that made them, the facts that were set for this one with `delegate_facts`. */
  getDelegatedFacts(name: string): Map<string, SharedChange[]> | undefined {
    const all = this.memoize("given", () => {
      const byHost = new Map<string, Map<string, SharedChange[]>>();
      for (const [sourceHost, changes] of this.getSharedChanges()) {
        for (const change of changes.filter((it) => it.kind === "facts")) {
          byHost.getOrInsert(change.host, new Map()).getOrInsert(sourceHost, []).push(change);
        }
      }
      return byHost;
    });
    return all.get(name);
  }

  /** `localChanges` are one host's current changes, which may be newer than those stored when the round opened. */
  getInventory(
    inventoryIndex: number,
    localChanges?: [name: string, changes: SharedChange[]],
  ): PlayInventory {
    const { plan, inventories } = this.#run;
    if (!plan.settings.sharesChanges) return inventories[inventoryIndex] as PlayInventory;
    const shared = this.getSharedChanges();
    const isAhead = localChanges && localChanges[1].length > (shared.get(localChanges[0])?.length ?? 0);
    return this.memoize(
      `inventory ${inventoryIndex} ${isAhead ? `${localChanges[0]} ${localChanges[1].length}` : ""}`,
      () => {
        const changes = [...(isAhead ? new Map([...shared, localChanges]) : shared).values()].flat();
        return new PlayInventory(
          plan.inventories[inventoryIndex] as (typeof plan.inventories)[number],
          changes,
        );
      },
    );
  }

  /** Calls `compute` once per `cacheKey` for all hosts of this round. */
  memoize<Value>(cacheKey: string, compute: () => Value): Value {
    const cached = this.#cache.getOrInsertComputed(cacheKey, () => ({ value: compute() }));
    if (cached instanceof Pending) throw cached;
    return cached.value as Value;
  }

  #fetchOnce<Value>(cacheKey: string, fetch: () => Promise<Value>): Value {
    if (!this.#cache.has(cacheKey)) {
      const fetching = fetch().then((value) => this.#cache.set(cacheKey, { value }));
      fetching.catch(() => this.#cache.delete(cacheKey));
      this.#cache.set(cacheKey, new Pending(fetching));
    }
    return this.memoize(cacheKey, () => undefined as Value);
  }

  async #readPeers(indexes: number[]): Promise<Peer[]> {
    const playStates = (await this.#run.reader.readPlayStates(indexes)) as (HostPlayState | undefined)[];
    return indexes.map((index, offset) => ({
      index,
      playState: unpackFloats(playStates[offset] ?? undefined),
    }));
  }

  #readVariables(peers: Peer[]): Promise<HostVariables[]> {
    const heads = peers.map(({ index, playState }) => ({
      index,
      head: playState?.journal ?? { length: 0, tag: "" },
    }));
    return this.#run.journals.read(heads);
  }

  async #readVariablesByName(peers: [string, Peer][]): Promise<Map<string, HostVariables>> {
    const hostVariables = await this.#readVariables(peers.map(([, peer]) => peer));
    return new Map(peers.map(([name], offset) => [name, hostVariables[offset] as HostVariables]));
  }
}
