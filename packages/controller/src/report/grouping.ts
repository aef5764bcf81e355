import { hash } from "node:crypto";
import type { HostError, HostState, ModuleResult } from "#core/model/outcome";
import type { NamedHostResult } from "../api/reports.ts";
import { formatResultDiff } from "./diff.ts";
import { maskHostName } from "./mask-host-name.ts";

/** What the hosts of a group have in common. */
export interface SharedOutcome {
  state: HostState;
  started: boolean | null;
  result?: ModuleResult;
  error?: HostError;
}

export interface OutcomeGroup extends SharedOutcome {
  /** The same for the same outcome, in any process. Safe in a URL. */
  id: string;
  hosts: string[];
}

interface Bucket {
  id: string;
  hosts: Set<string>;
  firstHost: string;
  /** As the first host reported it. */
  literal: SharedOutcome;
  masked: SharedOutcome;
}

/** Keys of a result that differ from job to job without the outcome being different. */
const VOLATILE_KEYS =
  /^(start|end|delta|elapsed|duration|cmd|invocation|ansible_job_id|results_file|backup_file|std(out|err)_.*)$/;

/** The number of largest groups that a single-host group may be merged into. */
const MAX_MERGE_CANDIDATES = 8;

/** Groups hosts by outcome incrementally, retaining one copy of each distinct outcome. */
export class OutcomeGrouper {
  readonly #buckets = new Map<string, Bucket>();
  readonly #bucketsByHost = new Map<string, Bucket>();

  /** A host that is added again moves to the group of its new outcome. */
  add(result: Pick<NamedHostResult, "host" | keyof SharedOutcome>): void {
    const { host } = result;
    this.#remove(host);
    const literal = removeVolatileKeys(result);
    const masked = maskOutcome(literal, host);
    const id = hashOutcome(masked);
    const bucket = this.#buckets.getOrInsertComputed(id, () => ({
      id,
      hosts: new Set(),
      firstHost: host,
      literal,
      masked,
    }));
    this.#bucketsByHost.set(host, bucket);
    bucket.hosts.add(host);
  }

  /** The largest first. Where hosts printed their own names, the shared output has `<host>`. */
  getGroups(): OutcomeGroup[] {
    const buckets = [...this.#buckets.values()].sort((a, b) => b.hosts.size - a.hosts.size);
    const largest = buckets.slice(0, MAX_MERGE_CANDIDATES);
    const members = new Map(buckets.map((bucket) => [bucket, [...bucket.hosts]]));
    for (const [bucket, hosts] of members) {
      const [host] = hosts;
      if (host === undefined || hosts.length > 1) continue;
      const joined = largest.find((other) => members.has(other) && canJoin(other, bucket, host));
      if (!joined) continue;
      members.get(joined)?.push(host);
      members.delete(bucket);
    }
    return Array.from(members, ([bucket, hosts]) => toGroup(bucket, hosts)).sort(
      (a, b) => b.hosts.length - a.hosts.length,
    );
  }

  #remove(host: string): void {
    const bucket = this.#bucketsByHost.get(host);
    if (bucket?.hosts.delete(host) && bucket.hosts.size === 0) this.#buckets.delete(bucket.id);
  }
}

/**
 * Whether `host` belongs in `group`. If every host prints "the primary is db1", masking must not separate db1 from
 * the rest.
 */
function canJoin(group: Bucket, singleton: Bucket, host: string): boolean {
  if (group === singleton || singleton.masked === singleton.literal) return false;
  const outcome = maskOutcome(group.masked, host);
  return outcome !== group.masked && hashOutcome(outcome) === singleton.id;
}

function toGroup({ id, firstHost, literal, masked }: Bucket, hosts: string[]): OutcomeGroup {
  if (hosts.length === 1 && hosts[0] === firstHost) return { id, ...literal, hosts };
  if (!literal.error || shouldCompareMessage(literal)) return { id, ...masked, hosts };
  const error = { ...literal.error, message: `${firstHost}, for example: ${literal.error.message}` };
  return { id, ...masked, error, hosts };
}

function removeVolatileKeys({ state, started, result, error }: SharedOutcome): SharedOutcome {
  const stableEntries = Object.entries(result ?? {}).filter(([key]) => !VOLATILE_KEYS.test(key));
  // Hosts whose files differ may still have had the same change made to them.
  for (const entry of stableEntries)
    if (entry[0] === "diff") entry[1] = { prepared: formatResultDiff(result) };
  return {
    state,
    started,
    ...(result && { result: Object.fromEntries(stableEntries) }),
    ...(error && { error }),
  };
}

/** Masks the name `host` in `outcome`. Returns the same object if the name does not occur, to avoid a copy. */
function maskOutcome(outcome: SharedOutcome, host: string): SharedOutcome {
  const result = maskHostName(outcome.result, host);
  const message = maskHostName(outcome.error?.message ?? "", host);
  if (result === outcome.result && message === (outcome.error?.message ?? "")) return outcome;
  return {
    ...outcome,
    ...(result && { result }),
    ...(outcome.error && { error: { ...outcome.error, message } }),
  };
}

/** An unreachable host's error message contains its address or key, so only the error code is compared. */
function shouldCompareMessage({ state }: SharedOutcome): boolean {
  return state !== "unreachable" && state !== "unknown";
}

function hashOutcome(outcome: SharedOutcome): string {
  const { state, started, result = {}, error } = outcome;
  let identity = JSON.stringify([
    state,
    started,
    error?.code,
    shouldCompareMessage(outcome) && error?.message,
  ]);
  for (const key of Object.keys(result).sort()) {
    const value = result[key];
    // JSON-escaping long output would dominate the cost. The length prefix makes the encoding unambiguous without
    // it.
    const text = typeof value === "string" ? `'${value}` : JSON.stringify(value);
    if (text !== undefined) identity += `${key.length} ${text.length} ${key}${text}`;
  }
  return hash("sha256", identity, "base64url").slice(0, 22);
}
