import type { LookupAddress } from "node:dns";

export interface LookupRequest {
  id: number;
  host: string;
  /** 4, 6, or 0 for both. */
  family: number;
}

export type LookupResponse = { id: number } & (
  | { addresses: LookupAddress[] }
  | { code?: string; message: string }
);
