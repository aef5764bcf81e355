import type { JobAddress } from "#core/model/job";

export const DEFAULT_JOB_DIR = "~/.hostwave/jobs";

/** Returns whether `dir` is one of the directories that are used while a job directory's disk is full. */
export function isFallbackDirectory(dir: string): boolean {
  return /^\/(var\/tmp|tmp|dev\/shm)\/hostwave-\d+$/.test(dir);
}

export const NAME_PATTERN = /^[\w-]+$/;

function validateName(name: string, pattern: RegExp): string {
  if (!pattern.test(name)) throw new TypeError(`${JSON.stringify(name)} cannot be part of a file name`);
  return name;
}

/** Returns the common prefix of the paths of a job's files. */
export function getJobPath({ dir, jid }: JobAddress): string {
  return `${dir}/${validateName(jid, /^[\w-][\w.-]*$/)}`;
}

export function getRunPath(dir: string, run: string): string {
  return `${dir}/${validateName(run, NAME_PATTERN)}`;
}

/** Returns the path of the marker file of `run`, or without `run` the common prefix of the store's markers. */
export function getMarkerPath(dir: string, store: string, run?: string): string {
  return `${dir}/run+${validateName(store, NAME_PATTERN)}+${run === undefined ? "" : validateName(run, NAME_PATTERN)}`;
}

/** The host counts time in hundredths of a second. */
export const TICKS_PER_SECOND = 100;

/** The placeholder for a system that has no boot id. */
export const NO_BOOT_ID = "-";
