import type { Page } from "@/shared/api/paging";
import type { Job, Probe, Run, RunEvent, Step } from "@/shared/api/types";

export interface RunState {
  run: Run;
  /** The last event before the page opened. */
  openedAt: number;
  /** The last event that has been applied. */
  seq: number;
  steps: ReadonlyMap<number, Step>;
  /** Where the steps go on that have not been read yet. */
  stepsCursor?: string;
  probes: ReadonlyMap<number, readonly Probe[]>;
  firstJobs?: Page<Job>;
  /** Only those that changed since the page opened: the rest are fetched by whoever shows them. */
  changedJobs: ReadonlyMap<string, Job>;
  /** The `seq` of the last thing that a person did. */
  lastOrder: number;
}

const PROBES_KEPT = 2000;

export const jobKey = (job: Job) => `${job.node}/${job.kind}/${job.namespace}/${job.name}`;

/** Halves a long record, keeping every change of outcome if that is enough. */
function thinned(probes: Probe[]): Probe[] {
  if (probes.length <= PROBES_KEPT) return probes;
  const turns = (probe: Probe, index: number) =>
    probe.passed !== probes[index - 1]?.passed || probe.passed !== probes[index + 1]?.passed;
  const kept = probes.filter((probe, index) => index % 2 === 0 || turns(probe, index));
  return kept.slice(-PROBES_KEPT);
}

function withProbes(known: RunState["probes"], fresh: Probe[]): RunState["probes"] {
  if (!fresh.length) return known;
  const grown = new Map<number, Probe[]>();
  for (const probe of fresh) {
    const probes = grown.get(probe.node) ?? [...(known.get(probe.node) ?? [])];
    // The stored probes are read after the run, so the first events may repeat them.
    if (probe.at > (probes.at(-1)?.at ?? "")) probes.push(probe);
    grown.set(probe.node, probes);
  }
  return new Map([...known, ...[...grown].map(([node, probes]) => [node, thinned(probes)] as const)]);
}

function updated<Key, Item>(known: ReadonlyMap<Key, Item>, fresh: Item[], keyOf: (item: Item) => Key) {
  if (!fresh.length) return known;
  const all = new Map(known);
  for (const item of fresh) all.set(keyOf(item), item);
  return all;
}

export const initialState = (run: Run, steps: Step[], probes: Probe[]): RunState => ({
  run,
  openedAt: run.seq,
  seq: run.seq,
  steps: new Map(steps.map((step) => [step.id, step])),
  probes: withProbes(new Map(), probes),
  changedJobs: new Map(),
  lastOrder: 0,
});

/** An event that came while the page was on its way may be newer than the page, so what is known stays. */
export function withStepsRead(state: RunState, page: Step[], stepsCursor: string | undefined): RunState {
  const unknown = page.filter((step) => !state.steps.has(step.id));
  return { ...state, stepsCursor, steps: updated(state.steps, unknown, (step) => step.id) };
}

/** The socket and a poll may both bring an event: each is applied once, in order. */
export function applyEvents(state: RunState, events: RunEvent[]): RunState {
  const fresh: RunEvent[] = [];
  for (const event of events) if (event.seq === state.seq + fresh.length + 1) fresh.push(event);
  if (!fresh.length) return state;
  const dataOf = <Data>(type: string) =>
    fresh.filter((event) => event.type === type).map((event) => event.data as Data);
  const jobs = dataOf<{ jobs: Job[] }>("jobs").flatMap((data) => data.jobs);
  return {
    ...state,
    run: dataOf<Run>("run").at(-1) ?? state.run,
    seq: state.seq + fresh.length,
    steps: updated(state.steps, dataOf<Step>("node"), (step) => step.id),
    probes: withProbes(state.probes, dataOf<Probe>("probe")),
    changedJobs: updated(state.changedJobs, jobs, jobKey),
    lastOrder: fresh.findLast((event) => event.type === "order")?.seq ?? state.lastOrder,
  };
}
