import { expect, test } from "vitest";
import { linesOf, matching, updated } from "./lines";

const update = (pod: string, text: string, more = {}) => ({
  ...{ node: 1, template: "main", namespace: "test", pod, container: "main" },
  ...{ text, continues: false, unfinished: "", ...more },
});

test("a search keeps line numbers, and only the headings of containers that match", () => {
  const logs = updated(
    [],
    [update("a", "fine\n"), update("b", "fine\r\n\u001b[31mERROR (1)\u001b[0m\n"), update("c", "")],
  );
  expect(matching(linesOf(logs), "error (")).toEqual([
    { number: 0, text: "b · main" },
    { number: 2, text: "ERROR (1)" },
  ]);
});

test("an update continues a log, ends its unfinished line, or replaces it", () => {
  const texts = (logs: Parameters<typeof linesOf>[0]) => linesOf(logs).map((line) => line.text);
  const first = updated([], [update("a", "one\n", { unfinished: "tw" })]);
  expect(texts(first)).toEqual(["a · main", "one", "tw"]);
  expect(updated(first, [update("a", "", { continues: true, unfinished: "tw" })])).toBe(first);

  const second = updated(first, [update("a", "two\n", { continues: true })]);
  expect(linesOf(second).at(-1)).toEqual({ number: 2, text: "two" });
  expect(texts(updated(second, [update("a", "restarted\n")]))).toEqual(["a · main", "restarted"]);
});
