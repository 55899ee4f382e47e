import { useQuery } from "@tanstack/react-query";
import { Library, SearchX } from "lucide-react";
import { Link } from "wouter";
import { api } from "@/shared/api/client";
import { allPages } from "@/shared/api/paging";
import { useTitle } from "@/shared/navigation/useTitle";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { workflowHref } from "@/shared/navigation/workflowHref";
import { counted } from "@/shared/text";
import { formatExact } from "@/shared/time/format";
import { SearchBox } from "@/shared/ui/SearchBox";
import { Empty, Loaded } from "@/shared/ui/states";
import { type Column, Table } from "@/shared/ui/Table";
import { LastRun } from "./LastRun";
import type { Workflow } from "./workflow";

// Reading all of them is too much work for the server to do every few seconds.
const REFRESH_MS = 30_000;

const COLUMNS: Column<Workflow>[] = [
  {
    title: "Workflow",
    className: "wraps",
    cell: ({ namespace, name }) => (
      <>
        <Link href={workflowHref(namespace, name)} data-row-link>
          <strong>{name}</strong>
        </Link>
        <p className="mono muted clip narrow-only">{namespace}</p>
      </>
    ),
  },
  {
    title: "Namespace",
    width: "16%",
    className: "wide-only wraps",
    cell: (each) => <code>{each.namespace}</code>,
  },
  { title: "Revision", width: 88, className: "wide-only digits", cell: (each) => each.revision },
  {
    title: "Keeps",
    width: 112,
    className: "wide-only digits",
    cell: ({ kept }) => (kept ? counted(kept, "object") : <span className="muted">nothing</span>),
  },
  {
    title: "Next run",
    width: 264,
    className: "roomy-only wraps muted digits",
    cell: ({ cron }) => cron && <span title={cron.schedule}>{formatExact(cron.nextAt)}</span>,
  },
  { title: "Last run", cell: (each) => <LastRun run={each.lastRun} /> },
];

const byName = (one: Workflow, other: Workflow) =>
  one.name.localeCompare(other.name) || one.namespace.localeCompare(other.namespace);

export function WorkflowsPage() {
  const { query, change } = useUrlState();
  const search = query.get("search") ?? "";
  const list = useQuery({
    queryKey: ["workflows"],
    queryFn: () => allPages((page) => api.GET("/api/v1/workflows", { params: { query: page } })),
    refetchInterval: REFRESH_MS,
    gcTime: 0,
  });
  useTitle("Workflows");
  const isWanted = ({ namespace, name }: Workflow) =>
    `${namespace}/${name}`.toLowerCase().includes(search.trim().toLowerCase());
  const clear = (
    <button type="button" className="button" onClick={() => change({ search: null })}>
      Clear the search
    </button>
  );
  return (
    <div className="page">
      <div className="toolbar">
        <h1>Workflows</h1>
        <SearchBox label="Search workflows" value={search} onChange={(text) => change({ search: text })} />
      </div>
      <Loaded query={list} rows={12}>
        {(workflows) => {
          if (!workflows.length) {
            return (
              <Empty icon={Library} title="No workflows yet">
                Every run stores its workflow. Save in the editor, or{" "}
                <code>pullcord workflow apply FILE</code>, stores one without running it.
              </Empty>
            );
          }
          const rows = workflows.filter(isWanted).sort(byName);
          if (!rows.length) return <Empty icon={SearchX} title="No workflow matches" action={clear} />;
          return (
            <Table
              label="Workflows"
              columns={COLUMNS}
              rows={rows}
              keyOf={(each) => `${each.namespace}/${each.name}`}
            />
          );
        }}
      </Loaded>
    </div>
  );
}
