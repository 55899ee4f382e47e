import { ShieldCheck, Swords, Undo2 } from "lucide-react";
import { api } from "@/shared/api/client";
import type { Schemas } from "@/shared/api/types";
import { usePages } from "@/shared/api/usePages";
import { Age } from "@/shared/time/Time";
import { MoreButton } from "@/shared/ui/MoreButton";
import { type Look, PHASE_LOOKS } from "@/shared/ui/phases";
import { Status } from "@/shared/ui/Status";
import { Empty, Loaded } from "@/shared/ui/states";
import { type Column, Table } from "@/shared/ui/Table";
import { pathOf, REFRESH_MS, type Workflow } from "./workflow";

type Drift = Schemas["DriftView"];

const LOOKS: Record<Drift["action"], Look> = {
  repaired: { icon: Undo2, tone: "succeeded" },
  recreated: { icon: Undo2, tone: "succeeded" },
  fight: { icon: Swords, tone: "terminating" },
  failed: PHASE_LOOKS.Failed,
};

const Value = ({ of }: { of: unknown }) => (of == null ? "nothing" : <code>{JSON.stringify(of)}</code>);

const COLUMNS: Column<Drift>[] = [
  { title: "Outcome", width: 116, cell: ({ action }) => <Status look={LOOKS[action]}>{action}</Status> },
  {
    title: "Object",
    className: "wraps",
    cell: ({ kind, name, message, diff }) => (
      <>
        <code>
          {kind}/{name}
        </code>{" "}
        <span className="muted">{message}</span>
        {diff.map(({ path, found, wanted }) => (
          <p key={path}>
            <code className="muted">{path}</code> was <Value of={found} />, and should be{" "}
            <Value of={wanted} />
          </p>
        ))}
      </>
    ),
  },
  { title: "When", width: 96, className: "wide-only right muted", cell: ({ at }) => <Age of={at} /> },
];

export function DriftTab({ view: workflow }: { view: Workflow }) {
  const path = pathOf(workflow);
  const list = usePages(
    ["drift", path],
    (cursor) =>
      api.GET("/api/v1/workflows/{namespace}/{name}/drift", { params: { path, query: { cursor } } }),
    REFRESH_MS,
  );
  return (
    <Loaded query={list}>
      {(drifts) =>
        drifts.length ? (
          <>
            <Table label="Drift" columns={COLUMNS} rows={drifts} keyOf={(_, index) => index} />
            <MoreButton of={list}>Show older repairs</MoreButton>
          </>
        ) : (
          <Empty icon={ShieldCheck} title="No drift so far">
            When someone changes or deletes an object that this workflow applied, the repair is listed here.
          </Empty>
        )
      }
    </Loaded>
  );
}
