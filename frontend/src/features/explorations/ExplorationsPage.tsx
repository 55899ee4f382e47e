import { Radar } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api } from "@/shared/api/client";
import { usePages } from "@/shared/api/usePages";
import { useTitle } from "@/shared/navigation/useTitle";
import { shortId } from "@/shared/text";
import { Age, Elapsed } from "@/shared/time/Time";
import { MoreButton } from "@/shared/ui/MoreButton";
import { PhaseStatus } from "@/shared/ui/Status";
import { Empty, Loaded } from "@/shared/ui/states";
import { type Column, Table } from "@/shared/ui/Table";
import { AbortButton, AbortDialog } from "./actions";
import { ExploreLink } from "./ExploreLink";
import type { Summary } from "./exploration";

const REFRESH_MS = 3_000;

const COLUMNS: Column<Summary>[] = [
  { title: "Phase", width: 124, cell: ({ phase }) => <PhaseStatus phase={phase} /> },
  {
    title: "Exploration",
    className: "wraps",
    cell: ({ id, name }) => (
      <>
        <Link href={`/explorations/${id}`} data-row-link>
          <strong>{name}</strong>
        </Link>{" "}
        <code className="muted wide-only">{shortId(id)}</code>
      </>
    ),
  },
  {
    title: "On",
    width: "12%",
    className: "wide-only wraps",
    cell: ({ live, namespace }) => (live ? <code>{namespace}</code> : "a copy"),
  },
  { title: "Weaknesses", width: 96, className: "wide-only digits", cell: (each) => each.weaknesses },
  {
    title: "Latest",
    width: "28%",
    className: "roomy-only muted wraps",
    cell: ({ message }) => message,
  },
  { title: "Started", width: 88, className: "wide-only muted", cell: (each) => <Age of={each.createdAt} /> },
  {
    title: "Duration",
    width: 88,
    className: "wide-only muted",
    cell: (each) => <Elapsed from={each.createdAt} to={each.finishedAt} />,
  },
];

export function ExplorationsPage() {
  const list = usePages(
    ["explorations"],
    (cursor) => api.GET("/api/v1/explorations", { params: { query: { cursor } } }),
    REFRESH_MS,
  );
  const [aborted, setAborted] = useState<Summary>();
  useTitle("Explorations");
  const abort: Column<Summary> = {
    title: "Actions",
    titleHidden: true,
    width: 96,
    className: "right",
    cell: (each) => <AbortButton of={each} inRow onClick={() => setAborted(each)} />,
  };
  return (
    <div className="page">
      <div className="toolbar">
        <h1>Explorations</h1>
        <span className="push">{!!list.data?.length && <ExploreLink />}</span>
      </div>
      <Loaded query={list} rows={12}>
        {(rows) =>
          rows.length ? (
            <Table label="Explorations" columns={[...COLUMNS, abort]} rows={rows} keyOf={({ id }) => id} />
          ) : (
            <Empty icon={Radar} title="No explorations yet" action={<ExploreLink />}>
              An exploration takes an application and a URL, sees who calls whom, breaks one thing at a time,
              and says what to change for each failure.
            </Empty>
          )
        }
      </Loaded>
      <MoreButton of={list}>Show older explorations</MoreButton>
      {aborted && <AbortDialog of={aborted} onClose={() => setAborted(undefined)} />}
    </div>
  );
}
