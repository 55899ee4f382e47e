import { expect, test } from "vitest";
import { aStep } from "@/shared/testing";
import { layersOf } from "./layers";

const laidOut = (needs: Record<number, number[]>) =>
  layersOf(Object.entries(needs).map(([id, dependsOn]) => aStep({ id: Number(id), dependsOn }))).map(
    (layer) => layer.map(({ step, from }) => `${step?.id ?? "lane"}<${from}`),
  );

test("a task stands under what it depends on, in whatever order they are listed", () => {
  expect(laidOut({ 1: [4], 2: [3], 3: [], 4: [] })).toEqual([
    ["3<", "4<"],
    ["2<3@0", "1<4@0"],
  ]);
});

test("edges that skip a layer share one lane through it", () => {
  expect(laidOut({ 1: [], 2: [1], 3: [1, 2], 4: [2, 1, 1] })).toEqual([
    ["1<"],
    ["2<1@0", "lane<1@0"],
    ["3<1@1,2@1", "4<2@1,1@1"],
  ]);
});
