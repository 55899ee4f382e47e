import { expect, test } from "vitest";
import { edgesOf } from "./edges";

test("calls on several ports are one edge, and only one that no socket showed is a guess", () => {
  const edge = (to: string, port: number, callsPerSecond: number | null) =>
    ({ from: "web", to, port, callsPerSecond, result: "untried" }) as const;
  const edges = [edge("db", 1, 2), edge("db", 2, 3), edge("idle", 1, 0), edge("cache", 1, null)];
  expect(
    edgesOf({ workloads: [], edges }).map(({ key, ports, callsPerSecond }) => [key, ports, callsPerSecond]),
  ).toEqual([
    ["web>db", [1, 2], 5],
    ["web>idle", [1], 0],
    ["web>cache", [1], null],
  ]);
});
