import { Link } from "wouter";
import { shortId } from "@/shared/text";

export const RunLinks = ({ ids }: { ids: string[] }) => (
  <span className="run-links">
    {ids.map((id) => (
      <Link key={id} className="mono" href={`/runs/${id}`} aria-label={`Run ${shortId(id)}`}>
        {shortId(id)}
      </Link>
    ))}
  </span>
);
