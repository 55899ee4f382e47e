import { Link } from "wouter";
import { shortId } from "@/shared/text";

export function CompareLink({ chosen }: { chosen: string[] }) {
  if (!chosen.length) return null;
  if (chosen.length === 1) return <span className="muted">Tick another run to compare</span>;
  return (
    <Link className="button" href={`/compare?runs=${chosen.map(shortId).join(",")}`}>
      Compare {chosen.length} runs
    </Link>
  );
}
