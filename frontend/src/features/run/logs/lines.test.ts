import { expect, test } from "vitest";
import type { Log } from "@/shared/api/types";
import { linesOf, matching } from "./lines";

const log = (pod: string, text: string) => ({ pod, container: "main", text }) as Log;

test("a search keeps line numbers, and only the headings of containers that match", () => {
  const lines = linesOf([
    log("a", "fine\n"),
    log("b", "fine\r\n\u001b[31mERROR (1)\u001b[0m\n"),
    log("c", ""),
  ]);
  expect(matching(lines, "error (")).toEqual([
    { number: 0, text: "b · main" },
    { number: 2, text: "ERROR (1)" },
  ]);
});
