import { useQuery } from "@tanstack/react-query";
import { Undo2 } from "lucide-react";
import { useState } from "react";
import { RevisionDialog } from "@/features/plan/RevisionDialog";
import { useRights } from "@/shared/access/session";
import { api } from "@/shared/api/client";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { formatParameters } from "@/shared/text";
import { Code } from "@/shared/ui/Code";
import { Facts } from "@/shared/ui/Facts";
import { Loaded } from "@/shared/ui/states";
import { asYaml } from "@/shared/yaml";
import { Changes } from "./Changes";
import { pathOf, readRevision, showRun, type Workflow } from "./workflow";

interface Props {
  workflow: Workflow;
  number: number;
}

function WholeFile({ workflow, number }: Props) {
  const query = useQuery({
    queryKey: ["revision", pathOf(workflow), number],
    async queryFn() {
      const { document, parameters } = await readRevision(workflow, number);
      return { text: await asYaml([document]), parameters: formatParameters(parameters) };
    },
    staleTime: Infinity,
  });
  return (
    <Loaded query={query}>
      {({ text, parameters }) => (
        <>
          {parameters && (
            <Facts layout="line" facts={[["Parameters", <code key="all">{parameters}</code>]]} />
          )}
          <Code label={`File of revision ${number}`}>{text}</Code>
        </>
      )}
    </Loaded>
  );
}

function RollBack({ workflow, number }: Props) {
  const [asked, setAsked] = useState(false);
  const request = { params: { path: pathOf(workflow) }, body: { revision: number } };
  return (
    <>
      <button type="button" className="button" onClick={() => setAsked(true)}>
        <Undo2 aria-hidden />
        Roll back to this
      </button>
      {asked && (
        <RevisionDialog
          of={{ workflow: workflow.name, namespace: workflow.namespace, revision: number }}
          title={`Roll ${workflow.name} back to revision ${number}?`}
          intent="rollback"
          confirmLabel="Roll back"
          onConfirm={() => showRun(api.POST("/api/v1/workflows/{namespace}/{name}/rollback", request))}
          onClose={() => setAsked(false)}
        >
          <p>
            It runs in <code>{workflow.namespace}</code> with its stored parameters, and becomes the head in
            place of revision {workflow.revision}.
          </p>
          <Changes workflow={workflow} from={workflow.revision} to={number} />
        </RevisionDialog>
      )}
    </>
  );
}

/** `others` is newest first. By default it is shown as its changes to the one before it. */
export function Revision({ workflow, number, others }: Props & { others: number[] }) {
  const { query, change } = useUrlState();
  const mayRollBack = useRights().mayOperate(workflow.namespace) && number !== workflow.revision;
  const against = Number(query.get("against") ?? others.find((other) => other < number)) || 0;
  return (
    <section className="revision stack" aria-label={`Revision ${number}`}>
      <div className="toolbar">
        <h2>Revision {number}</h2>
        <select
          className="push"
          aria-label="Show"
          value={against}
          onChange={({ target }) => change({ against: target.value })}
        >
          <option value={0}>The whole file</option>
          {others.map((other) => (
            <option key={other} value={other}>
              Changes from revision {other}
            </option>
          ))}
        </select>
        {mayRollBack && <RollBack workflow={workflow} number={number} />}
      </div>
      {against ? (
        <Changes workflow={workflow} from={against} to={number} />
      ) : (
        <WholeFile workflow={workflow} number={number} />
      )}
    </section>
  );
}
