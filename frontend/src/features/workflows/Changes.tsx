import { useQuery } from "@tanstack/react-query";
import { api, bodyOf } from "@/shared/api/client";
import { Code } from "@/shared/ui/Code";
import { Loaded } from "@/shared/ui/states";
import { pathOf, type Workflow } from "./workflow";

/** Neighbouring lines of one kind are one element, so that a very long diff stays cheap. */
const RUNS_OF_LINES = /(?:^\+.*\n?)+|(?:^-.*\n?)+|(?:^@.*\n?)+|(?:^[^+\-@\n].*\n?)+/gm;
const FILE_HEADINGS = /^--- .*\n\+\+\+ .*\n/;

function Lines({ text }: { text: string }) {
  if (text.startsWith("+")) return <ins data-tone="succeeded">{text}</ins>;
  if (text.startsWith("-")) return <del data-tone="failed">{text}</del>;
  return <span className={text.startsWith("@") ? "muted" : undefined}>{text}</span>;
}

export function Changes({ workflow, from, to }: { workflow: Workflow; from: number; to: number }) {
  const params = { path: pathOf(workflow), query: { from, to } };
  const query = useQuery({
    queryKey: ["diff", params],
    queryFn: () => bodyOf(api.GET("/api/v1/workflows/{namespace}/{name}/diff", { params })),
    staleTime: Infinity,
  });
  return (
    <Loaded query={query} rows={4}>
      {({ diff }) =>
        diff ? (
          <Code label={`Changes from revision ${from} to ${to}`}>
            {[...diff.replace(FILE_HEADINGS, "").matchAll(RUNS_OF_LINES)].map(({ 0: text, index }) => (
              <Lines key={index} text={text} />
            ))}
          </Code>
        ) : (
          <p className="muted">
            No difference can be shown. Secret values are masked before they are compared.
          </p>
        )
      }
    </Loaded>
  );
}
