import { tryDecrypt } from "#core/secrets/seal";
import type { Backend } from "../backend/backend.ts";
import { createPayloadMissingError } from "../files/payloads.ts";
import { createRunNotFoundError } from "../redis/errors.ts";
import type { RunPart } from "../schema/keys.ts";
import { Format1Plan } from "./format-1-plan.ts";
import { convertFormat1State } from "./format-1-state.ts";
import {
  BATCH_RENAMES,
  HOST_RENAMES,
  JOURNAL_RENAMES,
  type Json,
  PLAY_STATE_RENAMES,
  RENAMED_PARTS,
  RUN_RENAMES,
  renameFields,
  SPEC_FIELDS,
  SPEC_RENAMES,
  TARGET_RENAMES,
} from "./legacy-names.ts";

const BATCH_PHASES: Record<string, string> = { gate: "waiting", claiming: "locking" };
const DEFAULT_POLL_SECONDS = 15;

/** A decrypted spec in the shape of format 2. */
export interface LegacySpec {
  spec: Json;
  /** Set for a play of format 1. */
  format1Plan?: Format1Plan;
}

/** Reads a run of format 1 or 2, and returns its values as the current format would store them. It writes nothing. */
export class LegacyRun {
  readonly id: string;
  readonly format: number;
  readonly #backend: Backend;
  #encryptedSpec: Promise<string> | undefined;
  #spec: LegacySpec | undefined;

  constructor(backend: Backend, id: string, format: number) {
    this.id = id;
    this.format = format;
    this.#backend = backend;
  }

  /** Returns the old name of `part`'s key, or of the run's own hash. */
  getKey(part?: string): string {
    return this.#backend.keys.run(this.id, part as RunPart);
  }

  readEncryptedSpec(): Promise<string> {
    this.#encryptedSpec ??= this.#backend
      .readHashFields(this.getKey(), [SPEC_FIELDS[this.format] ?? ""])
      .then(([encrypted]) => encrypted ?? Promise.reject(createRunNotFoundError(this.id)));
    return this.#encryptedSpec;
  }

  async readSpec(): Promise<LegacySpec> {
    return this.#decryptSpec(await this.readEncryptedSpec());
  }

  /** `part` and `fields` are current names. */
  async readFields(part: RunPart | undefined, fields: string[]): Promise<(string | null)[]> {
    if (!part) return Promise.all(fields.map((field) => this.#readRunField(field)));
    const isFormat1Journal = part === "journal" && this.format === 1;
    const [oldPart = part] = Object.entries(RENAMED_PARTS).find(([, name]) => name === part) ?? [];
    const values = await this.#backend.readHashFields(
      this.getKey(part === "play-states" || isFormat1Journal ? "memory" : oldPart),
      isFormat1Journal ? fields.map((field) => Number.parseInt(field, 10)) : fields,
    );
    if (oldPart === "journal" || oldPart === "play-states") await this.readSpec();
    return values.map((value, position) => value && this.#convertField(part, fields[position] ?? "", value));
  }

  /** Format 1 stored a run's files with the run, and a play's templates in its plan. */
  async *readPayload(id: string, size: number): AsyncGenerator<Buffer> {
    const { connection, sealer } = this.#backend;
    const template = (await this.readSpec()).format1Plan?.templates.get(id);
    if (template) return yield template;
    for (let number = 0, remaining = size; remaining > 0; number++) {
      const encrypted = await connection.use((client) =>
        client.hgetBuffer(this.getKey("payloads"), `${id}.${number}`),
      );
      if (!encrypted) throw createPayloadMissingError();
      const chunk = sealer.decrypt(encrypted, `${this.id} payload ${id}.${number}`);
      remaining -= chunk.length;
      yield chunk;
    }
  }

  async #readRunField(field: string): Promise<string | null> {
    if (field === "spec")
      return this.#backend.codec.spec.encrypt(convertSpec((await this.readSpec()).spec), this.id);
    const oldField = { metadata: "about", state: "progress" }[field] ?? field;
    const [value = null] = await this.#backend.readHashFields(this.getKey(), [oldField]);
    if (field !== "state" || !value) return value;
    // A reader without the run's secret needs no batch sizes.
    const encrypted = await this.readEncryptedSpec();
    return JSON.stringify(
      convertProgress(JSON.parse(value), tryDecrypt(() => this.#decryptSpec(encrypted))?.spec),
    );
  }

  #decryptSpec(encrypted: string): LegacySpec {
    if (this.#spec) return this.#spec;
    const spec: Json = this.#backend.sealer.decryptJson(
      encrypted,
      `${this.id} orders${this.format === 1 ? "" : " 2"}`,
    );
    const format1Plan = spec.plan.kind === "play" ? new Format1Plan(spec.plan) : undefined;
    for (const [id, { length }] of format1Plan?.templates ?? []) spec.payloads[id] = length;
    this.#spec = { spec: { ...spec, plan: format1Plan?.converted ?? spec.plan }, format1Plan };
    return this.#spec;
  }

  #convertField(part: RunPart, field: string, value: string): string {
    const { codec, sealer } = this.#backend;
    const [index, suffix] = [Number.parseInt(field, 10), field.split(".")[1]];
    const decrypt = (location: string): Json => sealer.decryptJson(value, `${this.id} ${location}`);
    const format1Plan = this.#spec?.format1Plan;
    const convertFormat1 = (): Json =>
      format1Plan && convertFormat1State(format1Plan, index, decrypt(`memory ${index}`));
    switch (part) {
      case "hosts":
        return JSON.stringify(convertHost(JSON.parse(value)));
      case "batches":
        return JSON.stringify(renameFields(JSON.parse(value), BATCH_RENAMES));
      case "targets":
        return codec.target.encrypt(renameFields(decrypt(`target ${index}`), TARGET_RENAMES), this.id, index);
      case "journal": {
        const entry = convertFormat1()?.journalEntry ?? decrypt(`journal ${index} ${suffix}`);
        return codec.journalEntry.encrypt(
          renameFields(entry, JOURNAL_RENAMES),
          this.id,
          index,
          Number(suffix),
        );
      }
      case "play-states": {
        if (suffix === "probe") return value;
        const state = convertFormat1()?.state ?? decrypt(`memory ${index}`);
        return codec.playState.encrypt(convertPlayState(state), this.id, index);
      }
      default:
        return value;
    }
  }
}

function convertHost({ tested, midBatch: _, ...host }: Json): Json {
  return { ...renameFields(host, HOST_RENAMES), batchResult: tested && "passed" };
}

function convertPlayState(old: Json): Json {
  const state = renameFields(old, PLAY_STATE_RENAMES);
  const convertHandle = (json: string): string =>
    JSON.stringify(renameFields(JSON.parse(json), { pin: "launchIdentity" }));
  for (const background of state.background ?? []) background.handle = convertHandle(background.handle);
  if (state.job?.backgroundHandle) state.job.backgroundHandle = convertHandle(state.job.backgroundHandle);
  return state;
}

export function convertSpec({ batches: _, sharedFiles = {}, ...old }: Json): Json {
  const { plan, settings, ...rest } = renameFields(old, SPEC_RENAMES);
  const nodes = plan.nodes?.map((node: Json) =>
    node.call?.kind === "own" ? { ...node, call: { ...node.call, kind: "controller" } } : node,
  );
  const isPollIntervalExact = settings.pollInterval !== DEFAULT_POLL_SECONDS;
  return { ...rest, sharedFiles, plan: { ...plan, nodes }, settings: { ...settings, isPollIntervalExact } };
}

function convertProgress({ format: _, tested, ...old }: Json, spec: Json | undefined): Json {
  const progress = renameFields(old, RUN_RENAMES);
  const stages = progress.policy.stages ?? getStages(spec);
  for (const [stage, rule] of Object.entries<Json>(stages ?? {})) {
    rule.isRollout = !spec?.plan.plays?.[Math.floor(Number(stage) / 2)].failedBatchStops || undefined;
  }
  if (progress.batch) progress.batch.phase = BATCH_PHASES[progress.batch.phase] ?? progress.batch.phase;
  const batchResults = { passed: tested, isRollout: stages?.[progress.stage]?.isRollout };
  return { ...progress, policy: { ...progress.policy, stages }, batchResults };
}

/** Returns the batch sizes of a run whose hosts were assigned to batches when it was submitted. */
function getStages(spec: Json | undefined): Json {
  const plays: Json[] | undefined = spec?.plan.plays;
  if (plays) return Object.fromEntries(plays.map(({ batches }, play) => [2 * play + 1, { sizes: batches }]));
  return spec?.batches && { 0: { sizes: spec.batches } };
}
