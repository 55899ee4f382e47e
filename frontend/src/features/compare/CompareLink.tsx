import { Link } from "wouter";
import type { Run } from "@/shared/api/types";
import { shortId } from "@/shared/text";

/** The first is the baseline. */
export const compareHref = (runs: Run[]) => `/compare?runs=${runs.map(({ id }) => shortId(id)).join(",")}`;

export function CompareLink({ chosen }: { chosen: Run[] }) {
  if (!chosen.length) return null;
  if (chosen.length === 1) return <span className="muted">Tick another run to compare</span>;
  const oldestFirst = chosen.toSorted((one, other) => one.createdAt.localeCompare(other.createdAt));
  return (
    <Link className="button" href={compareHref(oldestFirst)}>
      Compare {chosen.length} runs
    </Link>
  );
}
