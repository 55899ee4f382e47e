import { useMutation } from "@tanstack/react-query";
import { ArrowRightLeft } from "lucide-react";
import { api, bodyOf } from "@/shared/api/client";
import { Notice } from "@/shared/ui/Notice";

interface Props {
  tool: string;
  source: string;
  onConverted: (text: string) => void;
}

export function ConversionOffer({ tool, source, onConverted }: Props) {
  const conversion = useMutation({
    mutationFn: () => bodyOf(api.POST("/api/v1/convert", { body: { source } })),
    onSuccess({ workflows: [first, ...others] }) {
      if (first && !others.length) onConverted(first.source);
    },
  });
  const choices = conversion.data?.workflows ?? [];
  return (
    <Notice tone="running" icon={ArrowRightLeft} title={`This is a ${tool} file`}>
      <span>
        As it is, a run only applies its objects. Converted, pullcord runs the experiment itself, and lists
        what differs at the top.
      </span>
      {conversion.error && <span role="alert">{conversion.error.message}</span>}
      {choices.length > 1 ? (
        choices.map((workflow) => (
          <button
            key={workflow.source}
            type="button"
            className="button"
            onClick={() => onConverted(workflow.source)}
          >
            Open {workflow.name}
          </button>
        ))
      ) : (
        <button type="button" className="button" onClick={() => conversion.mutate()}>
          {conversion.isPending ? "Converting…" : "Convert to a workflow"}
        </button>
      )}
    </Notice>
  );
}
