import { expect, test } from "vitest";
import { concerns, subjectOf } from "./exploration";

test.each([
  ["", true],
  ["catalog", true],
  ["db", true],
  ["catalog>cache", true],
  ["cache>catalog", false],
  ["portal", false],
])("whether %j is concerned by a finding about two edges", (key, expected) => {
  expect(concerns(key, subjectOf({ workload: "catalog", dependency: "cache+db" }))).toBe(expected);
});
