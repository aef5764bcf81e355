export function computeMedian(numbers: number[]): number {
  const sorted = numbers.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** Three significant digits at most. */
export function formatNumber(number: number): string {
  return String(Number(number.toPrecision(3)));
}

/** Formats the median, the minimum and the maximum. */
export function formatSpread(numbers: number[]): string {
  return `${formatNumber(computeMedian(numbers))} (${formatNumber(Math.min(...numbers))} to ${formatNumber(Math.max(...numbers))})`;
}

export function reportFigure(label: string, value: number, unit = ""): void {
  console.log(`${label}: ${formatNumber(value)} ${unit}`.trimEnd());
}

/** Prints a figure beside its goal. A miss fails the benchmark. */
export function checkGoal(
  label: string,
  value: number,
  unit: string,
  goal: { atMost: number } | { atLeast: number },
): void {
  const [met, goalText] =
    "atMost" in goal
      ? [value <= goal.atMost, `at most ${goal.atMost}`]
      : [value >= goal.atLeast, `at least ${goal.atLeast}`];
  reportFigure(label, value, `${unit} (${met ? "goal" : "MISSED"}: ${goalText})`.trimStart());
  if (!met) process.exitCode = 1;
}
