import { expect, test } from "vitest";
import { headlineOf } from "./reasons";

test.each([
  ["ExactlyOneJobIsFailed", "Its pod failed"],
  ["TooManyJobsHaveFailed", "Too many jobs have failed"],
  ["InvalidTFJobSpec", "Invalid TF job spec"],
  ["constructor", "constructor"],
  ["", ""],
])("%s reads as %s", (reason, headline) => expect(headlineOf(reason)).toBe(headline));
