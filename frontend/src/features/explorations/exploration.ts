import type { Schemas } from "@/shared/api/types";

/** The server sends every field, also those that its schema gives a default. */
type Whole<Part> = Part extends object ? { [Name in keyof Part]-?: Whole<Part[Name]> } : Part;

export type Summary = Schemas["ExplorationSummary"];
export type Exploration = Whole<Schemas["ExplorationView"]>;
export type Plan = Whole<Schemas["ExplorationPlanView"]>;
export type Graph = Exploration["graph"];
export type Workload = Graph["workloads"][number];
export type Standing = Workload["result"];
export type Experiment = Exploration["experiments"][number];
export type Finding = Exploration["findings"][number];

export const edgeKey = (from: string, to: string) => `${from}>${to}`;

export const nameOfKey = (key: string) => key.replace(">", " → ");

/** The workload that it hits, or else the edges. */
export const targetsOf = ({ workload, dependencies }: Pick<Experiment, "workload" | "dependencies">) =>
  dependencies.length ? dependencies.map((each) => edgeKey(workload, each)) : [workload];

/** A workload is also concerned by what happens on its edges. An empty key selects all. */
export const concerns = (key: string, about: Pick<Experiment, "workload" | "dependencies">) =>
  !key || [about.workload, ...about.dependencies, ...targetsOf(about)].includes(key);

export const subjectOf = ({ workload, dependency }: Pick<Finding, "workload" | "dependency">) => ({
  workload,
  dependencies: dependency?.split("+") ?? [],
});
