import { CircleAlert, CloudOff, Lock, type LucideIcon, SearchX, Unplug } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { isOutage, statusOf } from "@/shared/api/errors";
import "./states.css";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, title, children, action }: EmptyProps) {
  return (
    <div className="empty">
      <Icon aria-hidden />
      <h2>{title}</h2>
      {children && <p className="muted prose">{children}</p>}
      {action}
    </div>
  );
}

export const BackToRuns = () => (
  <Link className="button" href="/">
    Show the runs
  </Link>
);

const NO_SERVER: [LucideIcon, string] = [Unplug, "The server cannot be reached"];
const FAILURES: Record<number, [LucideIcon, string]> = {
  0: NO_SERVER,
  403: [Lock, "You have no permission for this"],
  404: [SearchX, "Not found"],
  502: NO_SERVER,
  503: [CloudOff, "The cluster or the database cannot be reached"],
  504: NO_SERVER,
};

export function Failure({ error, retry }: { error: Error; retry: () => unknown }) {
  const [icon, title] = FAILURES[statusOf(error) ?? -1] ?? [CircleAlert, "This could not be loaded"];
  const action = (
    <button type="button" className="button" onClick={() => retry()}>
      Try again
    </button>
  );
  return (
    <div role="alert">
      <Empty icon={icon} title={title} action={action}>
        {error.message}
      </Empty>
    </div>
  );
}

export function Loading({ rows = 6 }: { rows?: number }) {
  return <div className="loading" role="status" aria-label="Loading" style={{ height: rows * 32 }} />;
}

interface Query<Data> {
  data: Data | undefined;
  error: Error | null;
  refetch: () => unknown;
}

/** Data that was once loaded stays on screen when a refresh fails. */
export function Loaded<Data>(props: {
  query: Query<Data>;
  rows?: number;
  children: (data: Data) => ReactNode;
}) {
  const { data, error, refetch } = props.query;
  // Each new try clears the error, and an outage would flicker.
  const [outage, setOutage] = useState<Error | null>(null);
  const lasting = data !== undefined ? null : error ? (isOutage(error) ? error : null) : outage;
  if (lasting !== outage) setOutage(lasting);
  if (data !== undefined) return props.children(data);
  const failure = error ?? outage;
  return failure ? <Failure error={failure} retry={refetch} /> : <Loading rows={props.rows} />;
}

/** Beside a list of which only a part has arrived. */
export const StillLoading = ({ what }: { what: string }) => (
  <span className="still-loading muted" role="status">
    Loading the remaining {what}…
  </span>
);
