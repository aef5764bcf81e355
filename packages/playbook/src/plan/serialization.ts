// Plans, play states and journals are stored as encrypted JSON. These functions tag the values that JSON would lose:
// vault values, which must stay masked, and integral floats such as `3.0`.
import { getErrorMessage, HostwaveError } from "#core/errors";
import { IntegralFloat, isDict, mapLeaves, mapValues } from "#jinja/values/conversion";
import { Secret } from "#jinja/values/variables";

interface PackedSecret {
  __hostwave_secret: ({ text: string } | { error: string }) & {
    inline: boolean;
    number?: number | IntegralFloat;
  };
}

/** A value that cannot be decrypted fails only the step that reads it. */
export function packSecrets<Value>(value: Value): Value {
  return mapLeaves(packFloats(value), (leaf) => (leaf instanceof Secret ? packSecret(leaf) : leaf)) as Value;
}

export function unpackSecrets<Value>(value: Value): Value {
  return unpackFloats(value, reviveSecret);
}

function reviveSecret({ __hostwave_secret: packed }: Partial<PackedSecret>): Secret | undefined {
  if (!packed) return undefined;
  if (packed.number !== undefined) return Secret.fromNumber(unpackFloats(packed.number));
  const decrypt = (): string => {
    if ("error" in packed) throw new HostwaveError("vault_closed", packed.error);
    return packed.text;
  };
  // A secret with a ciphertext is never rendered as a template. The ciphertext's content is no longer needed.
  return new Secret(decrypt, packed.inline ? "" : undefined);
}

function packSecret(secret: Secret): Partial<PackedSecret> {
  const inline = secret.ciphertext !== undefined;
  try {
    return { __hostwave_secret: { text: secret.reveal(), inline, number: packFloats(secret.number) } };
  } catch (error) {
    return { __hostwave_secret: { error: getErrorMessage(error), inline } };
  }
}

export function packFloats<Value>(value: Value): Value {
  return mapLeaves(value, (leaf) =>
    leaf instanceof IntegralFloat ? { __hostwave_float: leaf.value } : leaf,
  ) as Value;
}

/** Returns a deep copy of `value` with its floats restored. `revive` may return a replacement for a dict. */
export function unpackFloats<Value>(value: Value, revive?: (dict: object) => unknown): Value {
  const unpackItem = (item: unknown): unknown => {
    if (Array.isArray(item)) return item.map(unpackItem);
    if (!isDict(item)) return item;
    const { __hostwave_float: float } = item;
    return typeof float === "number"
      ? new IntegralFloat(float)
      : (revive?.(item) ?? mapValues(item, unpackItem));
  };
  return unpackItem(value) as Value;
}
