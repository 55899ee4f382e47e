import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, bodyOf } from "@/shared/api/client";
import type { Run, Step } from "@/shared/api/types";
import { Code } from "@/shared/ui/Code";
import { Loaded } from "@/shared/ui/states";
import { asYaml } from "@/shared/yaml";

const NOTES: Record<string, string> = {
  Group: "Each job is made from this, with its own name and index.",
  QueueJob: "One for each pod set.",
};

function Rendered({ run, step }: { run: Run; step: Step }) {
  const query = useQuery({
    queryKey: ["manifest", run.id, step.id, step.startedAt],
    async queryFn() {
      const params = { path: { id: run.id, node: step.id } };
      const { rendered, template, manifests } = await bodyOf(
        api.GET("/api/v1/runs/{id}/nodes/{node}/manifest", { params }),
      );
      const note = rendered
        ? manifests.length > 0 && NOTES[step.type]
        : "As written: the step has not started.";
      return { note, text: await asYaml(manifests.length ? manifests : [template]) };
    },
    staleTime: Infinity,
  });
  return (
    <Loaded query={query} rows={3}>
      {({ note, text }) => (
        <div className="stack">
          {note && <p className="muted">{note}</p>}
          <Code label="Manifest">{text}</Code>
        </div>
      )}
    </Loaded>
  );
}

/** It may be long, so it is read only when opened. */
export function Manifest({ run, step }: { run: Run; step: Step }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className="step-section" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Manifest</summary>
      {isOpen && <Rendered run={run} step={step} />}
    </details>
  );
}
