import { statusOf } from "@/shared/api/errors";
import { readEvents, readProbes, readRun, readSteps } from "@/shared/api/runReads";
import type { RunEvent } from "@/shared/api/types";
import { batching } from "@/shared/live/batching";
import { subscribe } from "@/shared/live/socket";
import { applyEvents, initialState, type RunState } from "./runState";

/** The run comes first: whatever changes while the rest is read then arrives again as an event. */
export async function loadRun(idOrPrefix: string): Promise<RunState> {
  const run = await readRun(idOrPrefix);
  const [steps, probes] = await Promise.all([readSteps(run.id), readProbes(run.id)]);
  return initialState(run, steps, probes);
}

/** Gives the function that stops following. */
export function followRun(loaded: RunState, onChange: (state: RunState) => void, onGone: () => void) {
  const { id } = loaded.run;
  let state = loaded;
  const take = batching<RunEvent>((events) => {
    state = applyEvents(state, events);
    onChange(state);
  });

  async function poll() {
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

  return subscribe<RunEvent[]>({
    path: () => `/ws/v1/runs/${id}?after=${state.seq}&batch=true`,
    onFrame: take,
    poll,
  });
}
