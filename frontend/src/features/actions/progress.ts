import type { Run } from "@/shared/api/types";
import { counted, formatCount } from "@/shared/text";

const STAGES = {
  requested: "requested",
  reverting: "reverting faults",
  stopping: "stopping steps",
};

/** How far a run is with ending, or null if it is not at it. */
export function endingProgress({ abort, cleanup, finishedAt, phase }: Run): string | null {
  const left = `${formatCount(cleanup.remaining)} of ${counted(cleanup.total, "object")} left`;
  const cleaning = cleanup.state === "running" || cleanup.state === "blocked";
  if (abort && abort.stage !== "done") {
    return `Aborting, ${abort.stage === "cleaning" ? left : STAGES[abort.stage]}`;
  }
  if (cleaning) return `Cleaning up, ${left}`;
  return phase === "Terminating" && !finishedAt ? "Ending" : null;
}
