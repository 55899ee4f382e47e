import { Zap } from "lucide-react";
import type { Run } from "@/shared/api/types";
import { counted } from "@/shared/text";
import { useFaults } from "./faults";

export function FaultMark({ run }: { run: Run }) {
  const faults = useFaults().data?.filter((fault) => fault.run === run.id);
  if (!faults?.length || run.finishedAt) return null;
  return (
    <span className="tag" data-tone="failed" title={faults.map((fault) => fault.type).join(", ")}>
      <Zap aria-hidden />
      {counted(faults.length, "fault")}
    </span>
  );
}
