import { statusOf } from "@/shared/api/errors";
import { cursorOf } from "@/shared/api/paging";
import { readEvents, readOverview, readProbes, readSteps } from "@/shared/api/runReads";
import type { RunEvent } from "@/shared/api/types";
import { batching } from "@/shared/live/batching";
import { subscribe } from "@/shared/live/socket";
import { applyEvents, initialState, type RunState, withStepsRead } from "./runState";

export async function loadRun(idOrPrefix: string): Promise<RunState> {
  const { run, nodes, jobs, probes } = await readOverview(idOrPrefix);
  const allProbes = probes.next ? await readProbes(run.id) : probes.results;
  return { ...initialState(run, nodes.results, allProbes), stepsCursor: cursorOf(nodes), firstJobs: jobs };
}

/** Gives the function that stops following. */
export function followRun(loaded: RunState, onChange: (state: RunState) => void, onGone: () => void) {
  const { id } = loaded.run;
  let state = loaded;
  const take = batching<RunEvent>((events) => {
    state = applyEvents(state, events);
    onChange(state);
  });

  let isReadingSteps = false;
  let isEnded = false;

  /** A large run is shown, and can be aborted, before all its steps are there. */
  async function readRemainingSteps() {
    if (isReadingSteps) return;
    isReadingSteps = true;
    try {
      while (state.stepsCursor && !isEnded) {
        const page = await readSteps(id, state.stepsCursor);
        state = withStepsRead(state, page.results, cursorOf(page));
        onChange(state);
      }
    } catch {
      // The next poll, or the next connection, goes on from here.
    } finally {
      isReadingSteps = false;
    }
  }

  async function poll() {
    void readRemainingSteps();
    try {
      for (let after: number | undefined = state.seq; after !== undefined; ) {
        const { results, next } = await readEvents(id, after);
        take(results);
        after = next ? results.at(-1)?.seq : undefined;
      }
    } catch (error) {
      if (statusOf(error) !== 404) throw error;
      onGone();
    }
  }

  void readRemainingSteps();
  const unsubscribe = subscribe<RunEvent[]>({
    path: () => `/ws/v1/runs/${id}?after=${state.seq}&batch=true`,
    onFrame: take,
    onOpen: readRemainingSteps,
    poll,
  });
  return () => {
    isEnded = true;
    unsubscribe();
  };
}
