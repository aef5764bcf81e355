/** A plain object, as JSON and YAML give for a mapping. */
export type Dict = Record<string, unknown>;

export function isDict(value: unknown): value is Dict {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype;
}

/** Leaves out what is undefined, so that the object equals its own JSON. */
export function dropUndefined<Shape extends object>(shape: Shape): Shape {
  const result: Partial<Shape> = {};
  for (const name in shape) if (shape[name] !== undefined) result[name] = shape[name];
  return result as Shape;
}
