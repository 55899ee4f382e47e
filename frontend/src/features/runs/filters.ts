import type { Phase, Run } from "@/shared/api/types";

export const PHASE_FILTERS = [
  "Active",
  "Pending",
  "Running",
  "Terminating",
  "Succeeded",
  "Failed",
  "Aborted",
];

const FEWEST_ID_DIGITS = 4;

export interface Filters {
  search: string;
  phase: string;
  namespace: string;
  /** Of the workflow, exactly. */
  name?: string;
}

export function filtersFrom(query: URLSearchParams): Filters {
  const phase = query.get("phase") ?? "";
  return {
    search: query.get("search") ?? "",
    phase: PHASE_FILTERS.includes(phase) ? phase : "",
    namespace: query.get("namespace") ?? "",
  };
}

export const asApiQuery = ({ search, phase, namespace, name }: Filters) => ({
  name,
  search: search.trim() || undefined,
  namespace: namespace || undefined,
  ...(phase === "Active" ? { active: true } : { phase: (phase as Phase) || undefined }),
});

const isActive = (run: Run) => !run.finishedAt || run.cleanup.state !== "complete";

function startsId(needle: string, id: string): boolean {
  const digits = needle.replaceAll("-", "");
  return digits.length >= FEWEST_ID_DIGITS && id.replaceAll("-", "").startsWith(digits);
}

/** The server's rules again, for the runs that the socket brings. */
export function matches(run: Run, { search, phase, namespace }: Filters): boolean {
  const needle = search.trim().toLowerCase();
  return (
    ([run.name, run.namespace].some((text) => text.toLowerCase().includes(needle)) ||
      startsId(needle, run.id)) &&
    [run.namespace, run.submittedTo, ""].includes(namespace) &&
    (phase === "Active" ? isActive(run) : !phase || phase === run.phase)
  );
}
