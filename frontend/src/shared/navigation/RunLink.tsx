import { Link } from "wouter";
import { shortId } from "@/shared/text";

export const RunLink = ({ id }: { id: string }) => (
  <Link className="mono" href={`/runs/${id}`} aria-label={`Run ${shortId(id)}`}>
    {shortId(id)}
  </Link>
);
