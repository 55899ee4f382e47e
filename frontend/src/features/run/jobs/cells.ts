import type { Job, JobClass } from "@/shared/api/types";

const MOST_TELLING: JobClass[] = ["failed", "terminating", "running", "pending", "stopped", "successful"];

export interface Cell {
  first: Job;
  count: number;
  jobClass: JobClass;
}

/** A cell for each job, or for several neighbours if they are too many. No failure is averaged away. */
export function cellsOf(jobs: readonly Job[], most: number): Cell[] {
  const size = Math.ceil(jobs.length / most);
  const cells: Cell[] = [];
  for (let start = 0; start < jobs.length; start += size) {
    const group = jobs.slice(start, start + size);
    const jobClass = MOST_TELLING.find((name) => group.some((job) => job.class === name)) ?? "pending";
    cells.push({ first: group[0] as Job, count: group.length, jobClass });
  }
  return cells;
}
