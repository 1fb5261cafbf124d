import { describe, expect, test } from "vitest";
import { seeded } from "../testing/fixtures";
import type { ChangeRecord } from "./protocol";
import { rowsOf } from "./rows";

type Model = Map<number, number>;

const sorted = (model: Model) => [...model].sort(([a, x], [b, y]) => x - y || a - b);

/** The records that turn one model into another, worked out from the whole of both. */
function difference(before: Model, after: Model, ordered: boolean): ChangeRecord[] {
  const records: ChangeRecord[] = [...before.keys()].filter((id) => !after.has(id)).map((id) => ["delete", id]);
  for (const [position, [id, value]] of sorted(after).entries()) {
    const action = before.has(id) ? "update" : "insert";
    if (before.get(id) !== value) records.push(ordered ? [action, id, [value], position] : [action, id, [value]]);
  }
  return records;
}

describe.each([true, false])("with ordered %s", (ordered) => {
  test.each([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12])("random change lists equal a plain model, seed %i", (seed) => {
    const random = seeded(seed);
    const ids = [4, 60, 1500][seed % 3] as number;
    let model: Model = new Map(Array.from({ length: random(ids) }, (_, id) => [id, random(100)]));
    const head = {
      type: "snapshot",
      viewset: "v",
      index: 0,
      commit: 1,
      total: model.size,
      offset: 0,
      ordered,
    } as const;
    const rows = rowsOf({ ...head, columns: [], rows: sorted(model).map(([id, value]) => [id, [value]]) });

    for (let step = 0; step < 60; step++) {
      const next: Model = random(25) === 0 ? new Map() : new Map(model);
      const values = random(2) ? 3 : 100;
      for (let left = random(random(4) ? 5 : ids); left >= 0; left--) {
        if (random(4)) next.set(random(ids), random(values));
        else next.delete(random(ids));
      }
      const shuffled = difference(model, next, ordered).map((record) => ({ record, rank: random(1000) }));
      rows.apply(shuffled.sort((a, b) => a.rank - b.rank).map(({ record }) => record));
      model = next;

      const held = rows.list().map(({ id, values }): [number, number] => [id, values[0] as number]);
      expect(held).toHaveLength(model.size);
      expect(String(held)).toBe(String(ordered ? sorted(model) : [...model].sort(([a], [b]) => a - b)));
    }
  });
});
