import { Inbox } from "lucide-react";
import { useMemo, useState } from "react";
import { CompareLink } from "@/features/compare/CompareLink";
import { RunsTable } from "@/features/runs/RunsTable";
import { useRuns } from "@/features/runs/useRuns";
import type { Run } from "@/shared/api/types";
import { MoreButton } from "@/shared/ui/MoreButton";
import { Empty, Loaded } from "@/shared/ui/states";
import type { Workflow } from "./workflow";

export function HistoryTab({ view: { namespace, name } }: { view: Workflow }) {
  const list = useRuns(useMemo(() => ({ search: "", phase: "", namespace, name }), [namespace, name]));
  const [chosen, setChosen] = useState<Run[]>([]);
  return (
    <div className="runs-page">
      <Loaded query={list}>
        {(runs) => {
          const own = runs.filter((run) => run.name === name && run.submittedTo === namespace);
          if (!own.length) return <Empty icon={Inbox} title="It has no runs" />;
          return <RunsTable all={runs} matching={own} chosen={chosen} onChoose={setChosen} showsRevision />;
        }}
      </Loaded>
      <div className="toolbar">
        <CompareLink chosen={chosen} />
      </div>
      <MoreButton of={list}>Show older runs</MoreButton>
    </div>
  );
}
