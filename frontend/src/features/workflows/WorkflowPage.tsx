import { useQuery } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { Link } from "wouter";
import { api, bodyOf } from "@/shared/api/client";
import { statusOf } from "@/shared/api/errors";
import { useTitle } from "@/shared/navigation/useTitle";
import { counted } from "@/shared/text";
import { Facts } from "@/shared/ui/Facts";
import { Empty, Loaded } from "@/shared/ui/states";
import { Tabs } from "@/shared/ui/Tabs";
import { DriftTab } from "./DriftTab";
import { HistoryTab } from "./HistoryTab";
import { KeptTab } from "./KeptTab";
import { LastRun } from "./LastRun";
import { RevisionsTab } from "./RevisionsTab";
import { Schedule } from "./Schedule";
import { WorkflowActions } from "./WorkflowActions";
import { REFRESH_MS } from "./workflow";
import "./WorkflowPage.css";

const TABS = [
  { name: "history", title: "History", Content: HistoryTab },
  { name: "revisions", title: "Revisions", Content: RevisionsTab },
  { name: "kept", title: "Kept objects", Content: KeptTab },
  { name: "drift", title: "Drift", Content: DriftTab },
] as const;

export function WorkflowPage(path: { namespace: string; name: string }) {
  const query = useQuery({
    queryKey: ["workflow", path],
    queryFn: () => bodyOf(api.GET("/api/v1/workflows/{namespace}/{name}", { params: { path } })),
    refetchInterval: ({ state }) => statusOf(state.error) !== 404 && REFRESH_MS,
    gcTime: 0,
  });
  useTitle(path.name);
  if (statusOf(query.error) === 404) {
    const action = (
      <Link className="button" href="/workflows">
        Show the workflows
      </Link>
    );
    return (
      <Empty icon={SearchX} title="There is no such workflow" action={action}>
        It has been deleted, or is in a namespace that you may not see.
      </Empty>
    );
  }
  return (
    <div className="page">
      <div className="toolbar">
        <h1 className="clip">{path.name}</h1>
        {query.data && <WorkflowActions workflow={query.data} />}
      </div>
      <Loaded query={query}>
        {(workflow) => (
          <>
            <div className="stack">
              <Facts
                layout="line"
                facts={[
                  ["Namespace", <code key="namespace">{workflow.namespace}</code>],
                  ["Revision", workflow.revision],
                  ["Keeps", workflow.kept ? counted(workflow.kept, "object") : "nothing"],
                  ["Last run", <LastRun key="last" run={workflow.lastRun} />],
                ]}
              />
              <Schedule workflow={workflow} />
            </div>
            <Tabs label="Views of the workflow" tabs={TABS} view={workflow} />
          </>
        )}
      </Loaded>
    </div>
  );
}
