import { useQuery } from "@tanstack/react-query";
import { BadgeCheck, ChevronRight, X } from "lucide-react";
import { useState } from "react";
import { Status } from "@/shared/ui/Status";
import { Loaded } from "@/shared/ui/states";
import { asYaml } from "@/shared/yaml";
import { type Exploration, type Finding, subjectOf } from "./exploration";
import { FindingCharts } from "./FindingCharts";
import { KINDS, STANDINGS } from "./looks";
import { RunLinks } from "./RunLinks";
import { Selection } from "./Selection";
import { YamlFile } from "./YamlFile";

// An open finding reads its runs' loads.
const OPEN_AT_FIRST = 2;

function ObjectsFile({ title, name, objects }: { title: string; name: string; objects: unknown[] }) {
  const yaml = useQuery({ queryKey: ["yaml", objects], queryFn: () => asYaml(objects) });
  return (
    <Loaded query={yaml} rows={1}>
      {(text) => <YamlFile title={title} name={name} text={text} />}
    </Loaded>
  );
}

function Proof({ fix: { proven, run } }: Pick<Finding, "fix">) {
  if (!run) return null;
  return (
    <span className="tag" data-tone={proven ? "succeeded" : "failed"}>
      {proven ? <BadgeCheck aria-hidden /> : <X aria-hidden />}
      {proven ? "Fix proven" : "The patch was not enough"}
    </span>
  );
}

function Details({ finding }: { finding: Finding }) {
  const { id, fix, evidence, replay } = finding;
  return (
    <div className="stack">
      <FindingCharts finding={finding} />
      <p className="prose">
        <strong>Fix:</strong> {fix.advice}
      </p>
      <div>
        {fix.patch && <ObjectsFile title="Patch" name={`${id}.patch.yaml`} objects={[fix.patch]} />}
        {fix.objects.length > 0 && (
          <ObjectsFile title="Objects to add" name={`${id}.objects.yaml`} objects={fix.objects} />
        )}
        <YamlFile title="Replay" name={`${id}.yaml`} text={replay} />
      </div>
      <p className="muted">
        Met in <RunLinks ids={evidence.runs} />
        {fix.run && (
          <>
            ; the fix was tried in <RunLinks ids={[fix.run]} />
          </>
        )}
      </p>
    </div>
  );
}

function FindingCard({ finding, startsOpen }: { finding: Finding; startsOpen: boolean }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const look = STANDINGS[finding.severity];
  const { workload, dependencies } = subjectOf(finding);
  return (
    <li className="finding" data-tone={look.tone}>
      <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary data-row-link>
          <span className="finding-title">
            <Status look={look}>{look.word}</Status>
            <strong>{KINDS[finding.kind]}</strong>
            <code>
              {workload}
              {finding.dependency && ` → ${dependencies.join(" and ")}`}
            </code>
            <Proof fix={finding.fix} />
            {!finding.new && <span className="tag">also in the baseline</span>}
          </span>
          <ChevronRight className="disclosure" aria-hidden />
          <span className="prose">{finding.summary}</span>
        </summary>
        {isOpen && <Details finding={finding} />}
      </details>
    </li>
  );
}

export function Findings({ view: { findings, finishedAt } }: { view: Exploration }) {
  return (
    <>
      <Selection />
      {!findings.length && (
        <p className="muted">
          {finishedAt
            ? "None. The coverage says what was tried."
            : "None so far. A failure becomes a finding once it has repeated."}
        </p>
      )}
      <ol className="findings" aria-label="Findings">
        {findings.map((finding, rank) => (
          <FindingCard
            key={finding.id}
            finding={finding}
            startsOpen={rank < OPEN_AT_FIRST && finding.severity !== "note"}
          />
        ))}
      </ol>
    </>
  );
}
