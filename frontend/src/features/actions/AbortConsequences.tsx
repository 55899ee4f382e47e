import { useQuery } from "@tanstack/react-query";
import { readReceipt } from "@/shared/api/runReads";
import type { ReceiptEntry, Run } from "@/shared/api/types";
import { formatCount } from "@/shared/text";

function countByKind(entries: ReceiptEntry[]): string {
  const counts = new Map<string, number>();
  for (const { kind } of entries) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  return [...counts].map(([kind, count]) => `${kind} × ${formatCount(count)}`).join(", ");
}

/** The list is a courtesy: the abort never waits for it. */
export function AbortConsequences({ run }: { run: Run }) {
  const receipt = useQuery({
    queryKey: ["to remove", run.id],
    queryFn: () => readReceipt(run.id),
    gcTime: 0,
  });
  const held = run.cleanup.state === "held";
  const open = receipt.data?.entries.filter(({ outcome }) => outcome === (held ? "kept" : "pending"));
  const unknown = receipt.error ? "whatever the run has created" : "looking…";
  return (
    <>
      <p>
        {held
          ? "This ends the hold: the objects kept for debugging are removed."
          : "Faults are reverted, running steps are stopped, and what the run created is removed."}
      </p>
      <p>
        <strong>To remove or restore:</strong> {open ? countByKind(open) || "nothing so far" : unknown}
      </p>
    </>
  );
}
