import { Link } from "wouter";
import { api } from "@/shared/api/client";
import type { Schemas } from "@/shared/api/types";
import { usePages } from "@/shared/api/usePages";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { Age } from "@/shared/time/Time";
import { MoreButton } from "@/shared/ui/MoreButton";
import { PhaseStatus } from "@/shared/ui/Status";
import { Loaded } from "@/shared/ui/states";
import { type Column, Table } from "@/shared/ui/Table";
import { Revision } from "./Revision";
import { pathOf, type Workflow } from "./workflow";

export function RevisionsTab({ view: workflow }: { view: Workflow }) {
  const { query, hrefWith } = useUrlState();
  const path = pathOf(workflow);
  const chosen = Number(query.get("revision")) || workflow.revision;
  const list = usePages(["revisions", path, workflow.revision, workflow.lastRun?.seq], (cursor) =>
    api.GET("/api/v1/workflows/{namespace}/{name}/revisions", {
      params: { path, query: { cursor, limit: 25 } },
    }),
  );
  const columns: Column<Schemas["RevisionView"]>[] = [
    {
      title: "Revision",
      cell: ({ number }) => (
        <span className="inline">
          <Link
            replace
            href={hrefWith({ revision: number, against: null })}
            aria-current={number === chosen || undefined}
            data-row-link
          >
            <strong>Revision {number}</strong>
          </Link>
          {number === workflow.revision && <span className="tag">head</span>}
        </span>
      ),
    },
    { title: "Stored", width: 88, className: "muted", cell: ({ createdAt }) => <Age of={createdAt} /> },
    {
      title: "Last run",
      width: 120,
      cell: ({ lastRun }) =>
        lastRun ? (
          <Link href={`/runs/${lastRun.id}`}>
            <PhaseStatus phase={lastRun.phase} />
          </Link>
        ) : (
          <span className="muted">Never run</span>
        ),
    },
  ];
  return (
    <div className="workflow-tab">
      <Loaded query={list}>
        {(revisions) => (
          <div className="revisions">
            <div>
              <Table label="Revisions" columns={columns} rows={revisions} keyOf={(each) => each.number} />
              <MoreButton of={list}>Show older revisions</MoreButton>
            </div>
            <Revision
              key={chosen}
              workflow={workflow}
              number={chosen}
              others={revisions.map((each) => each.number).filter((number) => number !== chosen)}
            />
          </div>
        )}
      </Loaded>
    </div>
  );
}
