import { expect, test } from "vitest";
import type { Probe } from "@/shared/api/types";
import { aRun, aStep, second } from "@/shared/testing";
import { applyEvents, initialState, withStepsRead } from "./runState";

const event = (seq: number, type: string, data: object) => ({ seq, type, at: "", data: { ...data } });
const probe = (at: number, passed = true): Probe => ({
  node: 1,
  at: second(at),
  passed,
  value: null,
  message: "",
});
const start = initialState(aRun({ seq: 5 }), [aStep({ phase: "Pending" })], [probe(1), probe(2)]);

test("an event that comes twice cannot undo a later one", () => {
  const [running, failed] = [
    event(6, "node", aStep({ phase: "Running" })),
    event(7, "node", aStep({ phase: "Failed" })),
  ];
  const state = applyEvents(applyEvents(start, [running, failed, running]), [running]);
  expect([state.seq, state.steps.get(1)?.phase]).toEqual([7, "Failed"]);
});

test("an event after a gap waits to be sent again", () => {
  expect(applyEvents(start, [event(7, "node", aStep({ phase: "Failed" }))])).toBe(start);
});

test("a probe that was already read is not counted again", () => {
  const state = applyEvents(start, [event(6, "probe", probe(2)), event(7, "probe", probe(3))]);
  expect(state.probes.get(1)).toEqual([probe(1), probe(2), probe(3)]);
});

test("a long record of probes is thinned around its failures", () => {
  const probes = Array.from({ length: 3000 }, (_, at) => probe(at, at !== 101));
  const kept = initialState(aRun({}), [], probes).probes.get(1);
  expect(kept?.length).toBeLessThan(2000);
  expect(kept).toContainEqual(probe(101, false));
});

test("a page of steps that arrives late adds to the run, and undoes no event", () => {
  const heard = applyEvents(start, [event(6, "node", aStep({ id: 2, phase: "Failed" }))]);
  const page = [2, 3].map((id) => aStep({ id, phase: "Running" }));
  const { steps } = withStepsRead(heard, page, undefined);
  expect([...steps.values()].map((step) => step.phase)).toEqual(["Pending", "Failed", "Running"]);
});
