import { SearchX } from "lucide-react";
import { Link } from "wouter";
import { useTitle } from "@/shared/navigation/useTitle";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { Empty, Loaded } from "@/shared/ui/states";
import { Tabs } from "@/shared/ui/Tabs";
import { Coverage } from "./Coverage";
import { Experiments } from "./Experiments";
import { ExplorationBar, ExplorationFacts, ExplorationNotices } from "./ExplorationHeader";
import { concerns, type Exploration, subjectOf, targetsOf } from "./exploration";
import { Findings } from "./Findings";
import { ServiceMap } from "./map/ServiceMap";
import { useExploration } from "./useExploration";
import "./ExplorationPage.css";

function LoadedExploration({ exploration }: { exploration: Exploration }) {
  const { query, change } = useUrlState();
  const selected = query.get("on") ?? "";
  const view = {
    ...exploration,
    findings: exploration.findings.filter((each) => concerns(selected, subjectOf(each))),
    experiments: exploration.experiments.filter((each) => concerns(selected, each)),
  };
  const running = exploration.experiments.filter(({ outcome }) => outcome === "running");
  useTitle(`Exploration of ${exploration.name}: ${exploration.phase}`);
  return (
    <div className="run-page">
      <ExplorationBar of={exploration} />
      <div className="page exploration stack">
        <ExplorationFacts of={exploration} />
        <ExplorationNotices of={exploration} />
        <div className="exploration-columns">
          <ServiceMap
            graph={exploration.graph}
            underTest={running.flatMap(targetsOf)}
            selected={selected}
            onSelect={(key) => change({ on: key === selected ? null : key })}
          />
          <div className="stack">
            <Tabs
              label="Results"
              view={view}
              tabs={[
                { name: "findings", title: `Findings (${view.findings.length})`, Content: Findings },
                {
                  name: "experiments",
                  title: `Experiments (${view.experiments.length})`,
                  Content: Experiments,
                },
                { name: "coverage", title: "Coverage", Content: Coverage },
              ]}
            />
          </div>
        </div>
      </div>
    </div>
  );
}

export function ExplorationPage({ id }: { id: string }) {
  const query = useExploration(id);
  if (query.isGone) {
    const back = (
      <Link className="button" href="/explorations">
        Show the explorations
      </Link>
    );
    return (
      <Empty icon={SearchX} title="There is no such exploration" action={back}>
        It has been deleted, or the link is incomplete.
      </Empty>
    );
  }
  return (
    <div className={query.data ? undefined : "page run-loading"}>
      <Loaded query={query} rows={10}>
        {(exploration) => <LoadedExploration exploration={exploration} />}
      </Loaded>
    </div>
  );
}
