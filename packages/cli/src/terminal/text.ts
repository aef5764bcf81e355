export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Two units at most: `0.4s`, `12s`, `3m05s`, `2h10m`, `3d04h`. */
export function formatDuration(seconds: number): string {
  if (seconds < 9.95) return `${Math.max(seconds, 0).toFixed(1)}s`;
  const rounded = Math.round(seconds);
  const formatUnits = (count: number, per: number, large: string, small: string): string =>
    `${Math.floor(count / per)}${large}${String(Math.floor(count % per)).padStart(2, "0")}${small}`;
  if (rounded < 60) return `${rounded}s`;
  if (rounded < 3600) return formatUnits(rounded, 60, "m", "s");
  return rounded < 86_400
    ? formatUnits(rounded / 60, 60, "h", "m")
    : formatUnits(rounded / 3600, 24, "d", "h");
}

/** From one ISO time to another, or to now. */
export function formatElapsed(from: string, to?: string): string {
  return formatDuration(((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000);
}

export function truncateText(text: string, length: number): string {
  const characters = [...text.slice(0, 2 * length + 2)];
  return characters.length <= length ? text : `${characters.slice(0, length - 3).join("")}...`;
}
