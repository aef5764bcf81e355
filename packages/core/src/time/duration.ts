const SECONDS_PER_UNIT: Record<string, number> = { "": 1, s: 1, m: 60, h: 3600, d: 86_400 };

/** Reads `90`, `0.5`, `10m`, `2h` or `3d`. */
export function parseDuration(text: string): number | undefined {
  const [, number, unit = ""] = /^(\d+\.?\d*|\.\d+)([smhd]?)$/.exec(text) ?? [];
  const value = Number(number) * (SECONDS_PER_UNIT[unit] ?? 1);
  return Number.isFinite(value) ? value : undefined;
}
