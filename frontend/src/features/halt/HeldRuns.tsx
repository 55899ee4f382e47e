import { useQuery } from "@tanstack/react-query";
import { Archive } from "lucide-react";
import { Link } from "wouter";
import { api, bodyOf } from "@/shared/api/client";
import { counted, formatCount, shortId } from "@/shared/text";
import { formatExact } from "@/shared/time/format";
import { Notice } from "@/shared/ui/Notice";

const MOST_SHOWN = 5;

async function readHeld() {
  const pages = await Promise.all(
    (["Failed", "Aborted"] as const).map((phase) =>
      bodyOf(api.GET("/api/v1/runs", { params: { query: { active: true, phase, limit: 1000 } } })),
    ),
  );
  return pages.flatMap(({ results }) => results).filter(({ cleanup }) => cleanup.state === "held");
}

/** What a halt leaves in the cluster. The list is a courtesy: the halt never waits for it. */
export function HeldRuns({ onLeave }: { onLeave: () => void }) {
  const held = useQuery({ queryKey: ["held runs"], queryFn: readHeld, gcTime: 0 }).data;
  if (!held?.length) return null;
  return (
    <Notice tone="terminating" icon={Archive} title={`Held for debugging: ${counted(held.length, "run")}`}>
      {held.slice(0, MOST_SHOWN).map(({ id, name, cleanup: { heldUntil } }) => (
        <p key={id} className="prose">
          <Link href={`/runs/${id}`} onClick={onLeave}>
            {name} {shortId(id)}
          </Link>
          {heldUntil && `, until ${formatExact(heldUntil)}`}
        </p>
      ))}
      {held.length > MOST_SHOWN && <p>and {formatCount(held.length - MOST_SHOWN)} more</p>}
      <p>Abort such a run to remove its objects now.</p>
    </Notice>
  );
}
