import { expect, test } from "vitest";
import { PackedList } from "./packed-list.ts";

test.for([0, 1, 200, 201, 1000, 1234])(
  "%i items are returned unchanged and in order, on every iteration",
  (length) => {
    const items = Array.from({ length }, (_, index) => ({
      name: `wëb${index}\ud83d`,
      groups: [index, null],
    }));
    const list = new PackedList();
    for (const item of items) list.push(item);
    expect(list.length).toBe(length);
    expect([[...list], [...list]]).toEqual([items, items]);
  },
);
