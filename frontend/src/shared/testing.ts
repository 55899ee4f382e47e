import type { Job, Run, Step } from "./api/types";

/** For unit tests: values with only the fields that the test is about. */
export const aRun = (fields: Partial<Run>) => ({ id: "r", seq: 1, createdAt: "", ...fields }) as Run;

export const aJob = (fields: Partial<Job>) => ({ node: 1, kind: "Pod", name: "p", ...fields }) as Job;

export const aStep = (fields: Partial<Step>) =>
  ({
    id: 1,
    parent: null,
    position: 0,
    template: "main",
    type: "Task",
    phase: "Succeeded",
    attempt: 1,
    items: {},
    metrics: {},
    ...fields,
  }) as Step;

export const second = (count: number) => new Date(count * 1000).toISOString();
