import { expect, test } from "vitest";
import { describeCounts } from "./counts";

test("counts have words and units", () => {
  const counts = { packetsDropped: 12345, memoryBytes: 2 ** 28, cpuSeconds: 3.25, "10.0.0.1>10.0.0.2:80": 0 };
  expect(describeCounts(counts)).toEqual([
    ["Packets dropped", "12,345"],
    ["Memory held", "256 MiB"],
    ["CPU time", "3.2s"],
    ["10.0.0.1 → 10.0.0.2:80", "0"],
  ]);
});
