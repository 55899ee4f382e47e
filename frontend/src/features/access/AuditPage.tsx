import { Ban, ScrollText, SearchX } from "lucide-react";
import { Link } from "wouter";
import { api } from "@/shared/api/client";
import type { Schemas } from "@/shared/api/types";
import { usePages } from "@/shared/api/usePages";
import { useTitle } from "@/shared/navigation/useTitle";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { shortId } from "@/shared/text";
import { formatExact } from "@/shared/time/format";
import { MoreButton } from "@/shared/ui/MoreButton";
import { type Look, PHASE_LOOKS } from "@/shared/ui/phases";
import { SearchBox } from "@/shared/ui/SearchBox";
import { Status } from "@/shared/ui/Status";
import { Empty, Loaded } from "@/shared/ui/states";
import { type Column, Table } from "@/shared/ui/Table";
import { useDebounced } from "@/shared/useDebounced";

type Entry = Schemas["AuditView"];

const LOOKS: Record<Entry["outcome"], Look> = {
  done: PHASE_LOOKS.Succeeded,
  denied: { icon: Ban, tone: "stopped" },
  failed: PHASE_LOOKS.Failed,
};
const OUTCOMES = Object.keys(LOOKS) as Entry["outcome"][];
const FILTERS = {
  search: "Search, such as role",
  actor: "Who, exactly",
  target: "Target",
  namespace: "Namespace, exactly",
};
const RUN_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

const Target = ({ target }: Entry) =>
  RUN_ID.test(target) ? (
    <Link href={`/runs/${target}`} data-row-link>
      run <code>{shortId(target)}</code>
    </Link>
  ) : (
    target
  );

const COLUMNS: Column<Entry>[] = [
  { title: "When", width: 264, className: "wide-only muted digits wraps", cell: ({ at }) => formatExact(at) },
  {
    title: "Who",
    width: "16%",
    className: "wide-only wraps",
    cell: ({ actor, via, address }) => (
      <>
        {actor || "Nobody signed in"}{" "}
        <span className="muted">{[via, address].filter(Boolean).join(", ")}</span>
      </>
    ),
  },
  { title: "Outcome", width: 92, cell: ({ outcome }) => <Status look={LOOKS[outcome]}>{outcome}</Status> },
  {
    title: "Action",
    className: "wraps",
    cell: (entry) => (
      <>
        {entry.summary}
        {entry.target && ":"}{" "}
        <strong>
          <Target {...entry} />
        </strong>{" "}
        {entry.namespace && <span className="muted">in {entry.namespace}</span>}
        {entry.detail && <span className="muted"> · {entry.detail}</span>}
        <p className="muted narrow-only">
          {entry.actor || entry.address}, {formatExact(entry.at)}
        </p>
      </>
    ),
  },
  {
    title: "Request",
    width: "20%",
    className: "roomy-only muted wraps",
    cell: ({ action }) => <code>{action}</code>,
  },
];

export function AuditPage() {
  const { query, change } = useUrlState();
  const settled = useDebounced(query, 200);
  const filters = {
    ...Object.fromEntries(Object.keys(FILTERS).map((name) => [name, settled.get(name)?.trim() || undefined])),
    // It has no box, but links may have it.
    action: settled.get("action") ?? undefined,
    outcome: OUTCOMES.find((outcome) => outcome === settled.get("outcome")),
  };
  const list = usePages(["audit", filters], (cursor) =>
    api.GET("/api/v1/audit", { params: { query: { ...filters, cursor } } }),
  );
  useTitle("Audit log");
  const clear = (
    <Link replace className="button" href="/audit">
      Clear filters
    </Link>
  );
  return (
    <div className="page">
      <div className="toolbar">
        <h1>Audit log</h1>
        {Object.entries(FILTERS).map(([name, label]) => (
          <SearchBox
            key={name}
            label={label}
            value={query.get(name) ?? ""}
            onChange={(text) => change({ [name]: text })}
          />
        ))}
        <select
          aria-label="Outcome"
          value={query.get("outcome") ?? ""}
          onChange={({ target }) => change({ outcome: target.value })}
        >
          <option value="">All outcomes</option>
          {OUTCOMES.map((outcome) => (
            <option key={outcome}>{outcome}</option>
          ))}
        </select>
      </div>
      <Loaded query={list} rows={12}>
        {(entries) => {
          if (entries.length)
            return <Table label="Audit log" columns={COLUMNS} rows={entries} keyOf={(entry) => entry.id} />;
          if (Object.values(filters).some(Boolean))
            return <Empty icon={SearchX} title="No entry matches" action={clear} />;
          return <Empty icon={ScrollText} title="Nothing has been recorded yet" />;
        }}
      </Loaded>
      <MoreButton of={list}>Show older entries</MoreButton>
    </div>
  );
}
