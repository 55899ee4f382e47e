import { expect, test } from "vitest";
import { buildTree } from "@/shared/steps/tree";
import { aStep, second } from "@/shared/testing";
import { axisFor, extent } from "./axis";
import { rowsOf } from "./rows";
import { faultWindows } from "./windows";

test("the axis of a live run keeps its scale between ticks", () => {
  expect(axisFor(0, 41_000, true, 6)).toEqual({
    start: 0,
    span: 50_000,
    ticks: [0, 10_000, 20_000, 30_000, 40_000],
  });
  expect(axisFor(0, 47_000, true, 6).span).toBe(50_000);
});

test.each([0, 1, 999, 3_600_000, 4e9])(
  "a run of %d ms fits, with no more ticks than there is room for",
  (end) => {
    const { span, ticks } = axisFor(0, end, false, 4);
    expect(span).toBeGreaterThan(end);
    expect(ticks.length).toBeLessThanOrEqual(4);
  },
);

test("a bar never leaves the axis", () => {
  expect(extent({ start: 100, span: 100, ticks: [] }, 50, 400)).toEqual({ left: "0%", width: "100%" });
});

const children = Array.from({ length: 100 }, (_, position) =>
  aStep({ id: position + 2, parent: 1, position, phase: position === 70 ? "Failed" : "Succeeded" }),
);
const tree = buildTree([...children.toReversed(), aStep({ id: 1 })]);

test("a wide fan-out is folded, in plan order, around its failure", () => {
  const rows = rowsOf(tree, new Map()).map((row) =>
    row.kind === "step" ? row.step.id : `${row.count} more`,
  );
  expect(rows).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 72, "91 more"]);
});

test("a person's choice overrides the folding", () => {
  expect(rowsOf(tree, new Map([[1, "all"]]))).toHaveLength(101);
  expect(rowsOf(tree, new Map([[1, "closed"]]))).toHaveLength(1);
});

test("overlapping faults make one window, and one that never took makes none", () => {
  const steps = [
    aStep({ injectedAt: second(9), finishedAt: null }),
    aStep({ injectedAt: second(1), finishedAt: second(4) }),
    aStep({ injectedAt: second(2), finishedAt: second(3) }),
    aStep({ type: "PodChaos", startedAt: second(5), finishedAt: second(6) }),
  ];
  expect(faultWindows(steps)).toEqual([
    { from: 1000, to: 4000 },
    { from: 9000, to: Infinity },
  ]);
});
