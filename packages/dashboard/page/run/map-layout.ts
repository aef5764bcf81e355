export interface Layout {
  hosts: number;
  columns: number;
  rows: number;
  /** Pixels from one cell to the next. */
  pitch: number;
}

const MAX_PITCH = 44;
const MIN_PITCH = 2;

/**
 * Returns the layout with the largest cells that fit. If even the smallest do not fit, the map exceeds
 * `height`.
 */
export function computeLayout(hosts: number, width: number, height: number): Layout {
  for (let pitch = MAX_PITCH; ; pitch--) {
    const columns = Math.max(1, Math.floor(width / pitch));
    const rows = Math.ceil(hosts / columns);
    if (rows * pitch <= height || pitch === MIN_PITCH) return { hosts, columns, rows, pitch };
  }
}

export function getCellOrigin({ columns, pitch }: Layout, index: number): [x: number, y: number] {
  return [(index % columns) * pitch, Math.floor(index / columns) * pitch];
}

export function findHostIndex({ hosts, columns, pitch }: Layout, x: number, y: number): number | undefined {
  const column = Math.floor(x / pitch);
  const index = Math.floor(y / pitch) * columns + column;
  return column >= 0 && column < columns && index >= 0 && index < hosts ? index : undefined;
}

/** Returns the cursor's index after `key` is pressed, or undefined if `key` is not a navigation key. */
export function moveCursor({ hosts, columns }: Layout, index: number, key: string): number | undefined {
  const targets: Record<string, number> = {
    ArrowLeft: index - 1,
    ArrowRight: index + 1,
    ArrowUp: index - columns,
    ArrowDown: index + columns,
    Home: 0,
    End: hosts - 1,
  };
  const target = targets[key];
  return target === undefined || (target >= 0 && target < hosts) ? target : index;
}
