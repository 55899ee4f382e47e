import { Inbox, Plus, SearchX } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "wouter";
import { CompareLink } from "@/features/compare/CompareLink";
import { ExploreLink } from "@/features/explorations/ExploreLink";
import { useRights } from "@/shared/access/session";
import type { Run } from "@/shared/api/types";
import { useTitle } from "@/shared/navigation/useTitle";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { MoreButton } from "@/shared/ui/MoreButton";
import { SearchBox } from "@/shared/ui/SearchBox";
import { Empty, Loaded } from "@/shared/ui/states";
import { useDebounced } from "@/shared/useDebounced";
import { filtersFrom, matches, PHASE_FILTERS } from "./filters";
import { RunsTable } from "./RunsTable";
import { useRuns } from "./useRuns";
import "./RunsPage.css";

export function RunsPage() {
  const { query, change } = useUrlState();
  const filters = useMemo(() => filtersFrom(query), [query]);
  const asked = useDebounced(filters, 150);
  const list = useRuns(asked);
  const [chosen, setChosen] = useState<Run[]>([]);
  const namespaces = new Set([filters.namespace, ...(list.data ?? []).map((run) => run.submittedTo)]);
  const isFiltered = Object.values(asked).some(Boolean);
  const mayStart = useRights().operated.length > 0;
  useTitle("Runs");

  const firstSteps = mayStart && (
    <div className="toolbar">
      <ExploreLink />
      <Link className="button" href="/new?example=hello">
        Try an example
      </Link>
    </div>
  );
  const clearFilters = (
    <button type="button" className="button" onClick={() => change({ search: "", phase: "", namespace: "" })}>
      Clear filters
    </button>
  );
  return (
    <div className="page runs-page">
      <div className="toolbar">
        <h1>Runs</h1>
        <SearchBox label="Search runs" value={filters.search} onChange={(search) => change({ search })} />
        <select
          aria-label="Phase"
          value={filters.phase}
          onChange={({ target }) => change({ phase: target.value })}
        >
          <option value="">All phases</option>
          {PHASE_FILTERS.map((phase) => (
            <option key={phase}>{phase}</option>
          ))}
        </select>
        <select
          aria-label="Namespace"
          value={filters.namespace}
          onChange={({ target }) => change({ namespace: target.value })}
        >
          <option value="">All namespaces</option>
          {[...namespaces]
            .filter(Boolean)
            .sort()
            .map((namespace) => (
              <option key={namespace}>{namespace}</option>
            ))}
        </select>
        <span className="inline push">
          <CompareLink chosen={chosen} />
          {mayStart && (
            <Link className="button primary" href="/new">
              <Plus aria-hidden />
              New run
            </Link>
          )}
        </span>
      </div>
      <Loaded query={list} rows={12}>
        {(runs) => {
          const matching = runs.filter((run) => matches(run, asked));
          if (matching.length) {
            return (
              <RunsTable
                question={JSON.stringify([asked, list.isPlaceholderData])}
                all={runs}
                matching={matching}
                chosen={chosen}
                onChoose={setChosen}
              />
            );
          }
          if (list.isPlaceholderData) return null;
          return isFiltered ? (
            <Empty icon={SearchX} title="No run matches" action={clearFilters} />
          ) : (
            <Empty icon={Inbox} title="No runs yet" action={firstSteps}>
              A run appears here as soon as it starts, from this page, the command line or the API. An
              exploration needs no workflow: it finds out by itself how your application fails.
            </Empty>
          );
        }}
      </Loaded>
      <MoreButton of={list}>Show older runs</MoreButton>
    </div>
  );
}
