const numbers = new Intl.NumberFormat("en");

export function formatNumber(value: number): string {
  return numbers.format(value);
}

export function formatCount(value: number, noun: string): string {
  return `${formatNumber(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function formatDuration(seconds: number): string {
  if (seconds === 0) return "0s";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))}s`;
  const rounded = Math.round(seconds);
  if (rounded < 60) return `${rounded}s`;
  if (rounded < 3600) return formatTwoUnits(rounded, 60, "m", "s");
  if (rounded < 86_400) return formatTwoUnits(Math.floor(rounded / 60), 60, "h", "m");
  return formatTwoUnits(Math.floor(rounded / 3600), 24, "d", "h");
}

function formatTwoUnits(amount: number, perLarge: number, large: string, small: string): string {
  const rest = amount % perLarge;
  return `${Math.floor(amount / perLarge)}${large}${rest === 0 ? "" : ` ${rest}${small}`}`;
}

export function formatAge(seconds: number): string {
  return seconds < 1 ? "just now" : `${formatDuration(Math.floor(seconds)).split(" ")[0]} ago`;
}

export function formatClockTime(time: string): string {
  return new Date(time).toLocaleTimeString("en-GB");
}
