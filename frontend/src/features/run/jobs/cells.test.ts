import { expect, test } from "vitest";
import { aJob } from "@/shared/testing";
import { cellsOf } from "./cells";

test("one failure among many jobs still has a cell", () => {
  const jobs = Array.from({ length: 10_000 }, (_, index) =>
    aJob({ class: index === 4321 ? "failed" : "successful" }),
  );
  const cells = cellsOf(jobs, 500);
  expect(cells).toHaveLength(500);
  expect(cells.filter((cell) => cell.jobClass === "failed")).toHaveLength(1);
});
