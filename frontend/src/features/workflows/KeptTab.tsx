import { useQuery } from "@tanstack/react-query";
import { Archive } from "lucide-react";
import { api, bodyOf } from "@/shared/api/client";
import type { Schemas } from "@/shared/api/types";
import { Empty, Loaded } from "@/shared/ui/states";
import { type Column, Table } from "@/shared/ui/Table";
import { pathOf, REFRESH_MS, type Workflow } from "./workflow";

type Tracker = Schemas["TrackerView"];

const COLUMNS: Column<Schemas["KeptObject"]>[] = [
  {
    title: "Object",
    className: "wraps",
    cell: ({ kind, name }) => (
      <code>
        {kind}/{name}
      </code>
    ),
  },
  { title: "Namespace", width: "28%", className: "wide-only", cell: (each) => <code>{each.namespace}</code> },
  {
    title: "If it drifts",
    width: 128,
    cell: ({ repaired }) => (repaired ? "will be repaired" : <span className="muted">will be left</span>),
  },
];

function TrackerSection({ tracker: { lifetime, revision, outdated, resources } }: { tracker: Tracker }) {
  const title =
    lifetime === "revision" ? `Kept for revision ${revision}` : "Kept until the workflow is deleted";
  return (
    <section aria-label={title}>
      <div className="toolbar">
        <h2>{title}</h2>
        {outdated && (
          <span className="tag" data-tone="terminating">
            outdated, waiting for collection
          </span>
        )}
      </div>
      <Table label={title} columns={COLUMNS} rows={resources} keyOf={(_, index) => index} />
    </section>
  );
}

/** The workflow's trackers: each lists the objects that share a lifetime. */
export function KeptTab({ view: workflow }: { view: Workflow }) {
  const params = { path: pathOf(workflow) };
  const query = useQuery({
    queryKey: ["trackers", params],
    queryFn: () => bodyOf(api.GET("/api/v1/workflows/{namespace}/{name}/trackers", { params })),
    select: ({ results }) => results.filter((tracker) => tracker.resources.length),
    refetchInterval: REFRESH_MS,
  });
  return (
    <Loaded query={query}>
      {(trackers) =>
        trackers.length ? (
          trackers.map((tracker) => <TrackerSection key={tracker.id} tracker={tracker} />)
        ) : (
          <Empty icon={Archive} title="It keeps nothing">
            Objects outlast their run when an Apply step says <code>keep: revision</code> or{" "}
            <code>keep: workflow</code>.
          </Empty>
        )
      }
    </Loaded>
  );
}
