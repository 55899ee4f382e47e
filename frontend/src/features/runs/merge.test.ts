import { expect, test } from "vitest";
import { aRun, second } from "@/shared/testing";
import { mergeRuns } from "./merge";

const listed = aRun({ id: "listed", seq: 5, createdAt: second(10) });
const listing = { runs: [listed], askedAt: 100, hasMore: true };
const heard = (id: string, seq: number, createdAt: number, at: number) => ({
  run: aRun({ id, seq, createdAt: second(createdAt) }),
  at,
});

test.each([
  ["a later state wins", heard("listed", 6, 10, 50), ["listed 6"]],
  ["an earlier state loses", heard("listed", 4, 10, 150), ["listed 5"]],
  ["a new run comes first", heard("new", 1, 20, 150), ["new 1", "listed 5"]],
  ["a run that is no longer listed stays away", heard("deleted", 1, 20, 50), ["listed 5"]],
  ["a run from a later page waits for that page", heard("old", 1, 5, 150), ["listed 5"]],
])("%s", (_, news, expected) => {
  expect(mergeRuns(listing, [news]).map(({ id, seq }) => `${id} ${seq}`)).toEqual(expected);
});
