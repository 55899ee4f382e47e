import { expect, test } from "vitest";
import { aStep, second } from "@/shared/testing";
import { changeOf, seriesOf } from "./series";

const lasting = (seconds: number, fields = {}) =>
  aStep({ startedAt: second(0), finishedAt: second(seconds), ...fields });

test("steps line up by items and occurrence, and the last attempt counts", () => {
  const series = seriesOf([
    [lasting(1, { items: { index: 0, item: "a", size: "a" } }), lasting(2), lasting(3)],
    [lasting(9), lasting(4, { attempt: 2 }), lasting(5, { items: { index: 1, item: "a", size: "a" } })],
  ]);
  expect(series.map(({ step, values }) => [step, ...values])).toEqual([
    ["main (a)", 1000, 5000],
    ["main", 2000, 4000],
    ["main #2", 3000, undefined],
  ]);
});

test.each([
  [150, 100, "higher", { text: "+50%", verdict: "better" }],
  [105, 100, "lower", { text: "+5.0%", verdict: "worse" }],
  [-150, -100, "lower", { text: "−50%", verdict: "better" }],
  [1, 0, null, { text: "+ from 0", verdict: undefined }],
  [1, undefined, "lower", undefined],
] as const)("%d against %s", (value, baseline, better, change) => {
  expect(changeOf(value, baseline, better)).toEqual(change);
});
