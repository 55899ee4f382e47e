import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { readEvents } from "@/shared/api/runReads";
import type { RunEvent } from "@/shared/api/types";
import { RunLink } from "@/shared/navigation/RunLink";
import { formatExact } from "@/shared/time/format";
import { Loaded } from "@/shared/ui/states";
import { type Column, Table } from "@/shared/ui/Table";
import { isByAStep } from "../cause";
import type { RunView } from "../view";

interface Order {
  action: string;
  by: string;
  reason?: string;
  node?: number;
  object?: string;
  run?: string;
}

interface Entry {
  at: string;
  what: string;
  by: string;
  why?: string;
  /** The id of another run, with which `what` ends. */
  other?: string | null;
}

const DEEDS: Record<string, string> = {
  abort: "Aborted",
  force: "Forced the abort",
  pause: "Paused",
  resume: "Resumed",
  approve: "Approved",
  reject: "Rejected",
  abandon: "Abandoned",
  retry: "Retried the cleanup",
  rerun: "Started it again as",
};

const COLUMNS: Column<Entry>[] = [
  { title: "When", width: 264, className: "wide-only muted digits wraps", cell: ({ at }) => formatExact(at) },
  { title: "Who", width: "24%", className: "wraps", cell: ({ by }) => by },
  {
    title: "What",
    className: "wraps",
    cell: ({ at, what, why, other }) => (
      <>
        <strong>{what}</strong> {other && <RunLink id={other} />} {why && <p>{why}</p>}
        <p className="muted narrow-only">{formatExact(at)}</p>
      </>
    ),
  },
];

async function readOrders(id: string): Promise<RunEvent[]> {
  const orders: RunEvent[] = [];
  for (let after: number | undefined = 0; after !== undefined; ) {
    const { results, next } = await readEvents(id, after, "order");
    orders.push(...results);
    after = next ? results.at(-1)?.seq : undefined;
  }
  return orders;
}

function entriesOf({ run, steps }: RunView, orders: RunEvent[]): Entry[] {
  const { abort } = run;
  const halt = abort?.source === "halt" && orders.find(({ data }) => data.action === "abort");
  const deeds = orders.map((order): Entry => {
    const { action, by, reason, node, object, run: other } = order.data as unknown as Order;
    const deed = order === halt ? "Halted all runs" : (DEEDS[action] ?? action);
    const what = [deed, object ?? (node && steps.get(node)?.template)].filter(Boolean).join(" ");
    return { at: order.at, what, by, why: reason, other };
  });
  // A step gives no order.
  if (abort && isByAStep(abort))
    deeds.push({
      at: abort.requestedAt,
      what: "Aborted",
      by: run.cause?.step ?? abort.by,
      why: abort.reason,
    });
  const start = {
    at: run.createdAt,
    what: `Started revision ${run.revision}${run.rerunOf ? " as a rerun of" : ""}`,
    by: run.submittedBy,
    other: run.rerunOf,
  };
  const end = run.finishedAt && {
    at: run.finishedAt,
    what: `Ended as ${run.phase}`,
    by: "pullcord",
    why: run.message,
  };
  return [start, ...deeds, ...(end ? [end] : [])].sort((one, other) => one.at.localeCompare(other.at));
}

/** Who did what to the run, and why. */
export function HistoryTab({ view }: { view: RunView }) {
  const query = useQuery({
    queryKey: ["orders", view.run.id, view.lastOrder],
    queryFn: () => readOrders(view.run.id),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    <Loaded query={query} rows={3}>
      {(orders) => (
        <Table label="History" columns={COLUMNS} rows={entriesOf(view, orders)} keyOf={(_, index) => index} />
      )}
    </Loaded>
  );
}
