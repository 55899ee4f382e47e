import { expect, test } from "vitest";
import { formatAge, formatDuration } from "./format";

test.each([
  [-5, "0s"],
  [340, "340ms"],
  [999.7, "1s"],
  [4290, "4.2s"],
  [59_999, "59s"],
  [60_000, "1m"],
  [185_000, "3m 5s"],
  [7_205_000, "2h"],
  [90_000_000, "1d 1h"],
])("%d ms is %s", (milliseconds, text) => {
  expect(formatDuration(milliseconds)).toBe(text);
});

test("an age has one unit", () => {
  expect([2000, 185_000].map(formatAge)).toEqual(["just now", "3m ago"]);
});
