import type { Sealer } from "#core/secrets/seal";

export interface EncryptedField<Location extends unknown[]> {
  encrypt(value: unknown, ...location: Location): string;
  decrypt<Value>(encrypted: string, ...location: Location): Value;
}

export type Codec = ReturnType<typeof createCodec>;

/**
 * Returns a codec for each encrypted JSON value. The associated data names a value's location, so that a value
 * cannot be decrypted elsewhere. It is part of the stored format, and changes whenever the value's shape does.
 */
export function createCodec(sealer: Sealer) {
  const define = <Location extends unknown[]>(
    getAssociatedData: (...location: Location) => string,
  ): EncryptedField<Location> => ({
    encrypt: (value, ...location) => sealer.encryptJson(value, getAssociatedData(...location)),
    decrypt: (encrypted, ...location) => sealer.decryptJson(encrypted, getAssociatedData(...location)),
  });
  return {
    spec: define((run: string) => `${run} 3 spec`),
    target: define((run: string, index: number) => `${run} 3 target ${index}`),
    playState: define((run: string, index: number) => `${run} 3 play state ${index}`),
    journalEntry: define(
      (run: string, index: number, number: number) => `${run} 3 journal ${index} ${number}`,
    ),
    task: define((run: string) => `${run} task`),
    approval: define((run: string) => `${run} approval`),
    loopItem: define((run: string) => `${run} item`),
    sharedValue: define((run: string, key: string) => `${run} agreed ${key}`),
    probe: define((run: string, index: number) => `${run} probe ${index}`),
    destination: define((jid: string) => `${jid} destination`),
    hostQuery: define((worker: string, replyTo: string) => `${worker} host query ${replyTo}`),
    dashboardUrl: define(() => "dashboard url"),
    jobAlert: define(() => "job alert"),
  };
}

/** The associated data of encrypted binary values. */
export const binaryAssociatedData = {
  sharedFile: (name: string, chunk: number): string => `file ${name} ${chunk}`,
  fetchedFile: (run: string, field: string): string => `${run} ${field}`,
};
